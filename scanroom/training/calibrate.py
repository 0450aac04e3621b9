"""Set a model's temperature, threshold, floors and familiarity on patches it did not train on."""

import numpy as np

from scanroom.grading.classes import TUMOUR_CLASSES
from scanroom.grading.spec import Floor, Floors, ModelSpec
from scanroom.grading.windows import call, probabilities, tumour_probability
from scanroom.training.batches import allowed_classes
from scanroom.training.evaluate import Judged
from scanroom.training.labels import BENIGN, TUMOUR

MIN_PATCHES = 20
"""Of benign tissue and of tumour. With fewer, the defaults are a better guess than a fit."""

FALSE_TUMOUR_SHARE = 0.05
"""Of benign patches, at the tumour threshold."""

OVERGRADED_SHARE = 0.005
"""Of the patches below a pattern, at that pattern's confidence floor."""

LEAST_CONFIDENCE = dict(zip(TUMOUR_CLASSES, (0.6, 0.6, 0.8), strict=True))
"""A model errs more in other labs than on validation patches, and any pattern 5 sets the grade."""

FLOOR_BOXES = 5
"""One false window can win the four boxes under it, so a floor asks for more than that."""

UNFAMILIAR_MARGIN = 1.5
"""Over the 95th percentile of novelty, since validation patches come from the training labs."""


def can_calibrate(judged: Judged) -> bool:
    counts = (sum(patch.label <= side for patch, _ in judged) for side in (BENIGN, TUMOUR))
    return min(counts) >= MIN_PATCHES


def with_familiarity(spec: ModelSpec, judged: Judged) -> ModelSpec:
    if not (spec.familiarity and judged):
        return spec
    usual = UNFAMILIAR_MARGIN * float(np.quantile([seen.novelty for _, seen in judged], 0.95))
    update = {"threshold": round(max(usual, spec.familiarity.threshold), 3)}
    return spec.model_copy(update={"familiarity": spec.familiarity.model_copy(update=update)})


def calibrate(spec: ModelSpec, judged: Judged) -> ModelSpec:
    logits = np.array([seen.logits for _, seen in judged])
    allowed = allowed_classes([patch for patch, _ in judged])
    benign = np.array([patch.label <= BENIGN for patch, _ in judged])
    # Benign and tumour count alike, so that the fit does not learn this set's share of cancer.
    weights = np.where(benign, 1 / benign.sum(), 1 / (~benign).sum())

    # Taken as true, wrong labels would flatten every probability until no floor could be cleared.
    doubts = np.array([[patch.doubt] for patch, _ in judged])

    def at(temperature: float) -> ModelSpec:
        return spec.model_copy(update={"temperature": round(float(temperature), 2)})

    def surprise(candidate: ModelSpec) -> float:
        right = (probabilities(logits, candidate) * np.maximum(allowed, doubts)).sum(axis=1)
        return float(-weights @ np.log(right + 1e-9))

    spec = min(map(at, np.geomspace(0.5, 4, 43)), key=surprise)
    probable = probabilities(logits, spec)
    threshold = np.quantile(tumour_probability(probable)[benign], 1 - FALSE_TUMOUR_SHARE)
    spec = spec.model_copy(update={"tumour_threshold": round(float(threshold.clip(0.45, 0.7)), 2)})

    called, confidence = call(probable, spec)
    area_mm2 = round(FLOOR_BOXES * (spec.box_cells * spec.cell_um / 1000) ** 2, 3)
    floors = {}
    for pattern in TUMOUR_CLASSES:
        lower = ~allowed[:, pattern:].any(axis=1)
        floor = np.quantile(np.where(called == pattern, confidence, 0)[lower], 1 - OVERGRADED_SHARE)
        sure = round(float(floor.clip(LEAST_CONFIDENCE[pattern], 0.9)), 2)
        floors[pattern.key.lower()] = Floor(area_mm2=area_mm2, confidence=sure)
    return spec.model_copy(update={"floors": Floors(**floors)})
