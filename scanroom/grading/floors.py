"""Which patterns enter the score. A model errs on single windows, and a pathologist's rules would
turn three stray ones into a higher grade."""

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass
from scanroom.grading.grid import components
from scanroom.grading.spec import Floors
from scanroom.grading.vote import BoxMap


def above_floor(boxes: BoxMap, floors: Floors) -> set[TissueClass]:
    """The patterns with enough connected area at enough confidence, anywhere on the slide."""
    entering = set()
    for label in TUMOUR_CLASSES:
        floor = floors.of(label)
        sure = (boxes.labels == label) & (boxes.confidence >= floor.confidence)
        if (_areas_mm2(components(sure), boxes.tissue_mm2)[1:] >= floor.area_mm2).any():
            entering.add(label)
    return entering | _leading_patterns(boxes, floors)


def _leading_patterns(boxes: BoxMap, floors: Floors) -> set[TissueClass]:
    """The main pattern of tumour that is certain as tumour, whatever the doubt about its pattern.

    Without this, a cancer that lies between two patterns would clear neither floor.
    """
    every = [floors.of(label) for label in TUMOUR_CLASSES]
    # To be as sure of three classes together as a floor is of one, halve the doubt.
    confidence = (1 + max(floor.confidence for floor in every)) / 2
    numbered = components((boxes.labels >= TissueClass.G3) & (boxes.tumour >= confidence))
    large = _areas_mm2(numbered, boxes.tissue_mm2) >= max(floor.area_mm2 for floor in every)
    large[0] = False
    certain = large[numbered]
    if not certain.any():
        return set()
    by_class = np.bincount(boxes.labels[certain], boxes.tissue_mm2[certain])
    return {TissueClass(int(by_class.argmax()))}


def _areas_mm2(numbered: NDArray[np.int32], tissue_mm2: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.asarray(np.bincount(numbered.ravel(), tissue_mm2.ravel()), np.float64)
