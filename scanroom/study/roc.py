"""The ROC curve of scores against yes-or-no labels, and the area under it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating[Any]]


def roc(
    positive: NDArray[np.bool_], scores: Numbers, weights: Numbers | float = 1
) -> tuple[Numbers, Numbers]:
    """The weight of negatives, and of positives, at or above each score from the highest down."""
    rank = np.unique(-scores, return_inverse=True)[1] + 1
    false, true = (np.bincount(rank, weights * side, 1).cumsum() for side in (~positive, positive))
    return false, true


def auc(positive: NDArray[np.bool_], scores: Numbers, weights: Numbers | float = 1) -> float | None:
    """The chance that a positive outscores a negative; a tie counts half. None without both."""
    false, true = roc(positive, scores, weights)
    pairs = false[-1] * true[-1]
    return float(np.trapezoid(true, false) / pairs) if pairs else None
