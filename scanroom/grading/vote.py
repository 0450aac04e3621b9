"""The four-window vote.

From "A comprehensive AI model development framework for consistent Gleason grading" (2024),
Supplementary Note 2.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TissueClass
from scanroom.grading.runners import Floats
from scanroom.grading.spec import ModelSpec
from scanroom.grading.windows import Windows, call, probabilities, tumour_probability

NO_CLASS = -1


@dataclass(frozen=True)
class BoxMap:
    """The verdict on each box: the square, half a window wide, that four windows share."""

    labels: NDArray[np.int8]
    """A TissueClass, or NO_CLASS where the box holds no assessed tissue."""
    confidence: Floats
    """The vote's score: the mean probability that the winning windows gave their class."""
    tumour: Floats
    """The four windows' mean probability of any pattern."""
    novelty: Floats
    tissue_mm2: Floats
    box_um: float

    def mean(self, values: NDArray[Any], where: NDArray[np.bool_]) -> float:
        """Weighted by tissue area; 0 where there is none."""
        weights = self.tissue_mm2[where]
        return float(np.average(values[where], weights=weights)) if weights.any() else 0.0


def vote(labels: NDArray[np.intp], scores: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The most frequent label along the first axis, and the mean score of those who gave it.

    A tie, be it two against two or four different labels, goes to the higher mean score.
    """
    agree = np.stack([labels == label for label in TissueClass])
    counts = agree.sum(axis=1)
    means = (agree * scores).sum(axis=1) / np.maximum(counts, 1)
    # A score is at most 1, so it can only break a tie between counts.
    winner = (2 * counts + means).argmax(axis=0)
    return winner, np.take_along_axis(means, winner[None], axis=0)[0].astype(np.float32)


def vote_boxes(windows: Windows, spec: ModelSpec) -> BoxMap:
    probable = probabilities(windows.logits, spec)
    labels, scores = call(probable, spec)
    winner, confidence = vote(_four(labels), _four(scores))
    box_um = spec.box_cells * spec.cell_um
    return BoxMap(
        labels=np.where(windows.box_tissue > 0, winner, NO_CLASS).astype(np.int8),
        confidence=confidence,
        tumour=_four(tumour_probability(probable)).mean(axis=0),
        novelty=_four(windows.novelty).mean(axis=0),
        tissue_mm2=windows.box_tissue * np.float32((box_um / 1000) ** 2),
        box_um=box_um,
    )


def _four(windows: NDArray[Any]) -> NDArray[Any]:
    return np.stack([windows[:-1, :-1], windows[:-1, 1:], windows[1:, :-1], windows[1:, 1:]])
