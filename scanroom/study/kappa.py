"""Cohen's kappa on a fixed scale.

The scale is given, never inferred from the grades that happen to occur: otherwise a grade that
nobody used would close up the distances, and with them the weights.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = Literal["quadratic", "linear", "none"]

GRADE_GROUP_LEVELS = 6
"""Benign as 0, then Grade Groups 1 to 5."""


def confusion(
    first: ArrayLike, second: ArrayLike, levels: int = GRADE_GROUP_LEVELS
) -> NDArray[np.int64]:
    """Counts with `first` down and `second` across, for grades from 0 to `levels` - 1."""
    rows, columns = np.asarray(first, np.int64), np.asarray(second, np.int64)
    if rows.shape != columns.shape:
        raise ValueError("the two readers must grade the same cases")
    if any(((grades < 0) | (grades >= levels)).any() for grades in (rows, columns)):
        raise ValueError(f"grades must lie between 0 and {levels - 1}")
    return np.bincount(rows * levels + columns, minlength=levels**2).reshape(levels, levels)


def kappa_of_counts(counts: ArrayLike, weights: Weights = "quadratic") -> float | None:
    """Kappa of a square confusion matrix. None where there are no cases or only one grade."""
    table = np.asarray(counts, np.float64)
    steps = np.abs(np.subtract.outer(np.arange(len(table)), np.arange(len(table))))
    penalty = {"quadratic": steps**2, "linear": steps, "none": steps > 0}[weights]
    by_chance = (penalty * np.outer(table.sum(1), table.sum(0))).sum()
    if by_chance == 0:
        return None
    return float(1 - table.sum() * (penalty * table).sum() / by_chance)


def kappa(
    first: ArrayLike,
    second: ArrayLike,
    levels: int = GRADE_GROUP_LEVELS,
    weights: Weights = "quadratic",
) -> float | None:
    """Agreement of two readers beyond chance. None where it is undefined."""
    return kappa_of_counts(confusion(first, second, levels), weights)
