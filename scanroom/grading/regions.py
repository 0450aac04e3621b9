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
from scanroom.grading.grid import coverage, measured_components
from scanroom.grading.rules import LabelledArea
from scanroom.grading.vote import BoxMap
from scanroom.slides import Mask

UNASSESSED, GLASS = len(TissueClass), len(TissueClass) + 1
_FINE_UM = 10
_MAX_MAP_PX = 12_000_000
_SPECK_UM2 = 1000
_SIDES = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SMOOTHING_STEPS = (0.6, 0.6, -0.5) * 4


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
    labels = [label for label in reversed(TissueClass) if (boxes.labels == label).any()]
    for label in labels:
        present = (boxes.labels == label) * np.uint8(200)
        share = cv2.resize(present, shape[::-1], interpolation=cv2.INTER_CUBIC)
        codes[share > best] = label
        np.maximum(best, share, out=best)
    codes[coverage(assessed, um_per_px, shape) < 128] = UNASSESSED
    codes[coverage(tissue, um_per_px, shape) < 128] = GLASS
    _absorb_specks(codes, labels, _SPECK_UM2 / um_per_px**2)
    return ClassMap(codes, um_per_px)


def _absorb_specks(codes: NDArray[np.uint8], labels: list[TissueClass], speck_px: float) -> None:
    """Trimming leaves crumbs too small to see, yet one of them would keep its pattern in a score.

    Each goes to the tissue beside it, or else to glass. What was not assessed stays as it is.
    """
    specks = []
    for label in labels:
        numbered, measures = measured_components(codes == label, connectivity=4)
        for number in np.flatnonzero(measures[:, -1] < speck_px) + 1:
            x, y, width, height, _ = measures[number - 1]
            near = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
            specks.append((near, numbered[near] == number))
    for near, speck in specks:
        codes[near][speck] = GLASS
    for near, speck in specks:
        around = codes[near][cv2.dilate(speck.view(np.uint8), _SIDES) > 0]
        if (beside := around[around != GLASS]).size:
            codes[near][speck] = np.bincount(beside).argmax()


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
    faces, codes = faces[codes != GLASS], codes[codes != GLASS]
    if len(faces):
        # Simplified together, neighbours keep their shared border.
        faces = shapely.coverage_simplify(_smoothed(faces), 0.7)
    return shapely.transform(faces, lambda xy: xy * classes.um_per_px), codes


def _smoothed(faces: NDArray[Any]) -> NDArray[Any]:
    """Draw each pixel's corner towards its neighbours along the border, to lose the steps.

    A corner moves as one for all faces that share it, and by under half a pixel, so no border can
    cross another. The backward steps undo the shrinking that smoothing causes.
    """
    faces = shapely.segmentize(faces, 1)
    xy, ring = shapely.get_coordinates(shapely.get_rings(faces), return_index=True)
    xy = xy.round()
    _, first, corner = np.unique(xy @ [1, xy.max() + 1], return_index=True, return_inverse=True)
    joined = ring[1:] == ring[:-1]
    edges = corner[:-1][joined], corner[1:][joined]
    ends, others = np.concatenate(edges), np.concatenate(edges[::-1])
    degree, home = np.bincount(ends), xy[first].T
    moved = home.copy()
    for step in _SMOOTHING_STEPS:
        for axis in moved:
            axis += step * (np.bincount(ends, axis[others]) / degree - axis)
    moved = home + 0.45 * np.tanh((moved - home) / 0.35)
    return np.asarray(shapely.set_coordinates(faces, moved.T[corner]))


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
