"""A Gleason score from a pathologist's regions, by the rules that score the model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shapely.geometry.base import BaseGeometry

from scanroom.annotations.geometry import areas_by_label
from scanroom.annotations.labels import MEANINGS, SUSPICIOUS
from scanroom.annotations.region import UNKNOWN, Region
from scanroom.config import RuleSet, Specimen
from scanroom.grading.classes import TissueClass
from scanroom.grading.rules import BENIGN, LabelledArea, score_areas

BENIGN_COVERAGE = 0.9
"""The share of the tissue that must be labelled before a slide without tumour reads benign."""

SPECK_MM2 = 25e-6
"""Less than one nucleus. What an eraser leaves of a pattern must not keep it in the score."""

EASILY_MISSED_MM2 = 0.002
"""About one small gland: enough to change a biopsy's score, yet not seen at low power."""

_CLASSES = {one.key: one for one in TissueClass} | {"benign": TissueClass.NORMAL}


@dataclass(frozen=True)
class RegionScore:
    grade: dict[str, Any] | None
    """As in result.json. None where the regions do not justify a score."""
    notes: list[str]
    """What the score leaves out, or why there is none."""


def score_regions(
    regions: Sequence[Region],
    *,
    mpp: float | None,
    tissue_mm2: float | None,
    specimen: Specimen,
    rule_set: RuleSet,
    tissue: BaseGeometry | None = None,
) -> RegionScore:
    """Score regions whose labels are MEANINGS. Other labels, such as notes, hide nothing.

    Glass within a loose outline does not count, where `tissue` says what is glass.
    """
    mm2_per_px = ((mpp or 1) / 1000) ** 2
    areas = areas_by_label(region for region in regions if region.label in MEANINGS)
    areas = {key: shape for key, shape in areas.items() if shape.area * mm2_per_px >= SPECK_MM2}
    counted = [
        LabelledArea(_CLASSES[label], _on_tissue(shape, tissue) * mm2_per_px)
        for label, shape in areas.items()
        if label in _CLASSES
    ]
    scoring = score_areas(counted, specimen, rule_set, tissue_mm2 or 0)
    notes = _left_out(regions, set(areas))
    if scoring.score == BENIGN:
        labelled_mm2 = sum(area.area_mm2 for area in counted)
        if not counted or {"tumour", SUSPICIOUS} & set(areas):
            return RegionScore(None, notes or ["Label a region with a pattern to get a score."])
        if not tissue_mm2 or labelled_mm2 < BENIGN_COVERAGE * tissue_mm2:
            return RegionScore(None, ["No tumour so far, but some tissue is unlabelled.", *notes])
    notes += [
        f"Pattern {pattern} covers under {EASILY_MISSED_MM2} mm². Filter the list to find it."
        for pattern, area_mm2 in scoring.areas.mm2.items()
        if mpp and 0 < area_mm2 < EASILY_MISSED_MM2
    ]
    if any(region.suggested and region.label in _CLASSES for region in regions):
        notes.append("Some of it rests on model regions, not checked.")
    grade = scoring.summary()
    if not tissue_mm2:
        grade["tumour_percent"] = None
        notes.append("Tumour percent needs the tissue area, which comes with the slide's result.")
    return RegionScore(grade, notes)


def _on_tissue(shape: BaseGeometry, tissue: BaseGeometry | None) -> float:
    """A label wholly on what was taken for glass counts as drawn: the pathologist saw tissue."""
    return (tissue is not None and shape.intersection(tissue).area) or shape.area


def _left_out(regions: Sequence[Region], on_top: set[str]) -> list[str]:
    notes = []
    if SUSPICIOUS in on_top:
        notes.append("Suspicious foci are not in the score until you label them.")
    if "tumour" in on_top:
        notes.append("Tumour without a pattern is not in the score.")
    if any(region.label == UNKNOWN and region.geometry.area for region in regions):
        notes.append("Regions labelled unknown are not in the score.")
    return notes
