"""How well a classifier does on labels that it has not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanroom.learning.superpixels import Floats
from scanroom.study.kappa import confusion
from scanroom.study.roc import auc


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
    each_class = (auc(labels == each, chances[each]) for each in np.unique(labels))
    areas = [area for area in each_class if area is not None]
    return Scores(
        float(counts.trace() / len(labels)),
        float(counts.sum(axis=1).max() / len(labels)),
        float(np.mean(areas)) if areas else None,
        counts.tolist(),
    )
