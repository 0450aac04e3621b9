"""Why a pathologist should look before the score is believed. Each reason is a sentence."""

from collections.abc import Iterator, Sequence

import numpy as np

from scanroom.config import Specimen
from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass
from scanroom.grading.foci import Focus
from scanroom.grading.rules import Scoring
from scanroom.grading.spec import ModelSpec
from scanroom.grading.vote import NO_CLASS, BoxMap

_NEAR_TIE_POINTS = 6
_SOFT_SCALE = 1.3
# More than a core's width of tissue could hide a cancer, however large the slide.
_MAX_UNASSESSED_BENIGN_MM2 = 1.0


def confidence(boxes: BoxMap, scoring: Scoring) -> float:
    """The mean calibrated probability of the calls that the score rests on."""
    counted = [TissueClass.of_pattern(p) for p, mm2 in scoring.areas.mm2.items() if mm2]
    if counted:
        return boxes.mean(boxes.confidence, np.isin(boxes.labels, counted))
    return boxes.mean(1 - boxes.tumour, boxes.labels != NO_CLASS)


def unfamiliar_share(boxes: BoxMap, spec: ModelSpec) -> float | None:
    """The share of tissue unlike the training data; None if the model cannot tell."""
    if spec.familiarity is None:
        return None
    return boxes.mean(boxes.novelty > spec.familiarity.threshold, boxes.labels != NO_CLASS)


def about_the_model(
    spec: ModelSpec, boxes: BoxMap, specimen: Specimen, mpp: float
) -> Iterator[str]:
    share = unfamiliar_share(boxes, spec)
    if share is not None and share > spec.review.max_unfamiliar_share:
        yield (
            f"{share:.0%} of the tissue is unlike the model's training data: "
            "check the organ, the stain and the pixel size."
        )
    if specimen not in spec.specimens:
        yield f"The model was not made for a {specimen}."
    if mpp > _SOFT_SCALE * spec.um_per_px:
        yield f"The scan, at {mpp:.2g} µm/px, is coarser than the model's {spec.um_per_px:.2g}."


def about_the_score(
    spec: ModelSpec, boxes: BoxMap, scoring: Scoring, foci: Sequence[Focus], unassessed_mm2: float
) -> Iterator[str]:
    benign = not scoring.score.primary
    for label in reversed(TUMOUR_CLASSES):
        if areas := [f.area_mm2 for f in foci if f.suspicious and f.label == label]:
            count = "1 focus" if len(areas) == 1 else f"{len(areas)} foci"
            yield (
                f"Suspicious for pattern {label.pattern}: {count}, {max(sum(areas), 0.001):.3f} "
                "mm², too small or too uncertain to enter the score."
            )

    share = unassessed_mm2 / (unassessed_mm2 + scoring.assessed_mm2)
    limits = spec.review
    if share > (limits.max_unassessed_share_benign if benign else limits.max_unassessed_share) or (
        benign and unassessed_mm2 > _MAX_UNASSESSED_BENIGN_MM2
    ):
        risk = "cancer" if benign else "a higher grade"
        yield (
            f"{unassessed_mm2:.2f} mm² of tissue ({share:.0%}) was not assessed, "
            f"and may hold {risk}."
        )

    if (sure := confidence(boxes, scoring)) < limits.min_confidence:
        doubt = "that the tissue is benign" if benign else "of the patterns"
        yield f"The model is unsure {doubt}: its mean confidence is {sure:.0%}."

    (most, first), (next_most, second), _ = sorted(
        ((share, pattern) for pattern, share in scoring.areas.percent.items()), reverse=True
    )
    if next_most and most - next_most < _NEAR_TIE_POINTS:
        yield (
            f"Patterns {first} and {second} are nearly equal in extent, "
            "so either may be the primary."
        )
