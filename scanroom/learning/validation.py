"""How well a classifier does on labels that it has not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanroom.learning.superpixels import Floats
from scanroom.study.kappa import confusion


@dataclass(frozen=True)
class Scores:
    accuracy: float
    majority_accuracy: float
    """The accuracy of always answering with the commonest class."""
    auc: float | None
    """The mean over classes of each against the rest. None unless two classes are present."""
    confusion: list[list[int]]
    """Rows are the labels, and columns the predictions."""


def score(probabilities: Floats, labels: NDArray[np.integer], classes: int) -> Scores:
    """A class that the classifier does not know has no row of `probabilities`, and counts as 0."""
    chances = np.pad(probabilities, ((0, classes - len(probabilities)), (0, 0)))
    counts = confusion(labels, chances.argmax(axis=0), classes)
    present = np.unique(labels)
    areas = [auc(chances[each], labels == each) for each in present if len(present) > 1]
    return Scores(
        float(counts.trace() / len(labels)),
        float(counts.sum(axis=1).max() / len(labels)),
        float(np.mean(areas)) if areas else None,
        counts.tolist(),
    )


def auc(values: Floats, positive: NDArray[np.bool_]) -> float:
    """The chance that a positive has a higher value than a negative. A tie counts half."""
    negatives, positives = np.sort(values[~positive]), values[positive]
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.mean() / 2 / len(negatives))
