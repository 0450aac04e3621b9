"""The places that a pathologist should look at first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from scanroom.grading.classes import TissueClass
from scanroom.grading.regions import GradedRegion
from scanroom.grading.spec import ModelSpec
from scanroom.grading.windows import Windows, probabilities, tumour_probability

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in µm."""

# A window that only grazes the tissue is decided by a cell or two.
_MIN_WINDOW_TISSUE = 0.15


@dataclass(frozen=True)
class Focus:
    label: TissueClass
    suspicious: bool
    confidence: float
    area_mm2: float
    bounds_um: Bounds
    point_um: tuple[float, float]
    """A point inside it, which the middle of its bounds need not be."""
    outvoted: bool = False

    def summary(self, mpp: float) -> dict[str, Any]:
        return {
            "pattern": self.label.pattern,
            "suspicious": self.suspicious,
            "confidence": round(self.confidence, 3),
            "area_mm2": round(self.area_mm2, 6),
            "box_px": box(self.bounds_um, mpp),
            "box_um": box(self.bounds_um),
            "point_um": [round(um) for um in self.point_um],
        }


def box(bounds_um: Bounds, um_per_unit: float = 1.0) -> list[int]:
    """x, y, width and height."""
    left, top, right, bottom = (round(um / um_per_unit) for um in bounds_um)
    return [left, top, right - left, bottom - top]


def region_foci(regions: Sequence[GradedRegion]) -> list[Focus]:
    foci = []
    for r in regions:
        if r.label is not None and r.confidence is not None:
            bounds, inner = r.outline.bounds, r.outline.point_on_surface()
            point = inner.x, inner.y
            foci.append(Focus(r.label, r.suspicious, r.confidence, r.area_mm2, bounds, point))
    return foci


def outvoted_foci(windows: Windows, spec: ModelSpec, known: Sequence[Focus]) -> list[Focus]:
    """Windows sure of tumour that left no region: a small focus can lose every vote."""
    probable = probabilities(windows.logits, spec)
    tumour, tissue = tumour_probability(probable), windows.tissue
    sure = (tumour >= spec.review.focus_confidence) & (tissue >= _MIN_WINDOW_TISSUE)
    box_um = spec.box_cells * spec.cell_um
    for focus in known:
        left, top, right, bottom = (int(um / box_um) for um in focus.bounds_um)
        sure[top : bottom + 2, left : right + 2] = False
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(sure.astype(np.uint8))
    found = []
    for number, (x, y, width, height, _) in enumerate(stats.tolist()[1:], 1):
        near = slice(y, y + height), slice(x, x + width)
        inside = numbered[near] == number
        label = TissueClass.G3 + int(probable[near][inside, TissueClass.G3 :].sum(axis=0).argmax())
        corner = max(x - 1, 0) * box_um, max(y - 1, 0) * box_um
        bounds = *corner, (x + width) * box_um, (y + height) * box_um
        confidence = float(tumour[near][inside].mean())
        area_mm2 = float(tissue[near][inside].sum()) * (box_um / 1000) ** 2
        point = (bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2
        found.append(Focus(TissueClass(label), True, confidence, area_mm2, bounds, point, True))
    return found


def most_suspicious_first(foci: Sequence[Focus]) -> list[Focus]:
    """The best example of each pattern, highest first; then the second best of each, and so on.

    A few jumps then show everything that the score rests on, or that could change it.
    """
    ranked = sorted(foci, key=lambda focus: focus.confidence * focus.area_mm2**0.5, reverse=True)
    seen = dict.fromkeys(TissueClass, 0)
    turns = []
    for focus in ranked:
        turns.append((seen[focus.label], -focus.label, focus))
        seen[focus.label] += 1
    return [focus for *_, focus in sorted(turns, key=lambda turn: turn[:2])]
