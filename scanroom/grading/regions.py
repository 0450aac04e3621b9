"""From boxes to smooth regions that follow the tissue's edge, without overlaps or gaps."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from scanroom.grading.classes import TissueClass
from scanroom.grading.grid import coverage
from scanroom.grading.rules import LabelledArea
from scanroom.grading.vote import BoxMap
from scanroom.slides import Mask

UNASSESSED, GLASS = len(TissueClass), len(TissueClass) + 1
_FINE_UM = 10
_MAX_MAP_PX = 12_000_000


@dataclass(frozen=True)
class ClassMap:
    """A TissueClass, UNASSESSED or GLASS for each pixel."""

    codes: NDArray[np.uint8]
    um_per_px: float


@dataclass(frozen=True)
class GradedRegion:
    """One connected area of one class, in µm. No label means tissue that was not assessed."""

    outline: shapely.Polygon
    label: TissueClass | None
    area_mm2: float
    confidence: float | None = None
    """The mean vote score, for tumour."""
    suspicious: bool = False
    """Tumour of a pattern that fell below the floor, and is not in the score."""

    @property
    def pattern(self) -> int | None:
        return None if self.label is None else self.label.pattern


def labelled_areas(regions: Collection[GradedRegion]) -> list[LabelledArea]:
    return [LabelledArea(r.label, r.area_mm2, r.suspicious) for r in regions if r.label is not None]


def class_map(boxes: BoxMap, tissue: Mask, assessed: Mask) -> ClassMap:
    """Round the boxes' corners and trim them to the tissue. A box's centre keeps its class."""
    zoom = round(boxes.box_um / _FINE_UM)
    zoom = max(min(zoom, math.isqrt(_MAX_MAP_PX // boxes.labels.size)), 1)
    um_per_px = boxes.box_um / zoom
    shape = (boxes.labels.shape[0] * zoom, boxes.labels.shape[1] * zoom)
    codes = np.full(shape, UNASSESSED, np.uint8)
    best = np.zeros(shape, np.uint8)
    for label in reversed(TissueClass):
        if (present := boxes.labels == label).any():
            share = cv2.resize(present * np.uint8(200), shape[::-1], interpolation=cv2.INTER_CUBIC)
            codes[share > best] = label
            np.maximum(best, share, out=best)
    codes[coverage(assessed, um_per_px, shape) < 128] = UNASSESSED
    codes[coverage(tissue, um_per_px, shape) < 128] = GLASS
    return ClassMap(codes, um_per_px)


def trace_regions(
    classes: ClassMap, boxes: BoxMap, entering: Collection[TissueClass]
) -> list[GradedRegion]:
    regions = []
    for outline, code in zip(*trace(classes), strict=True):
        label = None if code == UNASSESSED else TissueClass(code)
        area_mm2 = outline.area / 1e6
        if label is not None and label.pattern:
            confidence = _confidence(outline, label, boxes)
            regions.append(
                GradedRegion(outline, label, area_mm2, confidence, label not in entering)
            )
        else:
            regions.append(GradedRegion(outline, label, area_mm2))
    return regions


def trace(classes: ClassMap) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """A valid polygon for each connected area that is not glass, in µm, and its code."""
    padded = np.pad(classes.codes, 1, constant_values=GLASS)
    borders = np.concatenate([_borders(padded), _borders(padded.T)[..., ::-1]])
    faces = shapely.get_parts(shapely.polygonize(np.asarray(shapely.linestrings(borders))))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(int).T
    codes = classes.codes[y, x]
    faces = shapely.transform(faces[codes != GLASS], lambda xy: xy * classes.um_per_px)
    # Simplified together, neighbours keep their shared border and lose the pixels' steps.
    if len(faces):
        faces = shapely.coverage_simplify(faces, 1.5 * classes.um_per_px)
    return faces, codes[codes != GLASS]


def _borders(padded: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Level borders between codes, as segments that end wherever another border meets them."""
    above, below = padded[:-1], padded[1:]
    sides = np.where(above != below, above * np.uint8(GLASS + 1) + below + np.uint8(1), np.uint8(0))
    y, x = np.nonzero(sides[:, 1:] != sides[:, :-1])
    starts = np.flatnonzero(sides[y, x + 1])
    ends = np.stack([x[starts], y[starts], x[starts + 1], y[starts]], axis=1)
    return ends.reshape(-1, 2, 2).astype(np.float64)


def _confidence(outline: shapely.Polygon, label: TissueClass, boxes: BoxMap) -> float:
    left, top, right, bottom = (int(um / boxes.box_um) for um in outline.bounds)
    top, left = max(top - 1, 0), max(left - 1, 0)
    near = slice(top, bottom + 2), slice(left, right + 2)
    rows, columns = np.nonzero(boxes.labels[near] == label)
    scores = boxes.confidence[near][rows, columns]
    centres = (np.array([columns + left, rows + top]) + 0.5) * boxes.box_um
    inside = shapely.contains_xy(outline, *centres)
    # A sliver at the tissue's edge holds no box's centre.
    return float((scores[inside] if inside.any() else scores).mean()) if scores.size else 0.0
