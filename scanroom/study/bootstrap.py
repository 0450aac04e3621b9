"""A seeded bootstrap over readers and cases, as matrix products.

A resample is a row of counts: how often each case, and each reader, was drawn. Every figure is
built from sums over cases, so one product gives it for all resamples at once. A case brings all
its reads with it, and so does a reader, which keeps the reads of two phases paired.

Drawing readers and cases together counts the noise of the single read three times: it is in the
spread of the readers, in that of the cases, and in their crossing. The same resamples measure each
part, so the surplus is taken out. What remains corresponds to the Obuchowski-Rockette variance of
multi-reader studies, and like it is used with Student's t, because readers are few.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.study.design import RESAMPLES
from scanroom.study.readings import Levels

MAX_DRAWS = 200_000_000
"""Cases × resamples. Each takes 4 bytes."""

Values = NDArray[np.float64]
"""Row 0 is the study as it was read and the other rows are resamples. NaN is undefined."""


class Spread(NamedTuple):
    """A figure and its standard error, with the multiple of it that makes a 95% interval."""

    value: float
    error: float = math.nan
    multiple: float = math.nan


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, and how many reads, readers and cases lie behind it."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    readers: int
    cases: int
    count: int | None = None
    """The numerator, where the figure is a share of `n`."""


class Bootstrap:
    def __init__(self, cases: int, resamples: int = RESAMPLES, seed: int = 0) -> None:
        if cases * resamples > MAX_DRAWS:
            raise ScanroomError(
                f"{cases:,} cases allow {MAX_DRAWS // cases:,} resamples at most. Ask for fewer."
            )
        self._seed, self._resamples = seed, resamples
        self._cases = self._counts(cases, stream=0)
        self._readers: dict[int, Values] = {}

    def _counts(self, size: int, stream: int) -> NDArray[np.float32]:
        random = np.random.default_rng([self._seed, stream, size])
        counts = np.ones((self._resamples + 1, size), np.float32)
        rows_at_once = max(1, 2**21 // max(size, 1))
        for start in range(1, self._resamples + 1 if size else 0, rows_at_once):
            rows = counts[start : start + rows_at_once]
            drawn = random.integers(size, size=rows.shape) + np.arange(len(rows))[:, None] * size
            rows[:] = np.bincount(drawn.ravel(), minlength=rows.size).reshape(rows.shape)
        return counts

    def readers(self, count: int) -> Values:
        """How often each of `count` readers is drawn."""
        if count not in self._readers:
            self._readers[count] = self._counts(count, stream=1).astype(np.float64)
        return self._readers[count]

    def totals(self, terms: NDArray[np.generic]) -> Values:
        """Sum [..., case] over the cases of each resample, giving [resample, ...]."""
        *shape, cases = terms.shape
        flat = terms.reshape(math.prod(shape), cases)
        # Single precision is twice as fast, and exact for whole numbers of this size.
        sums = (self._cases @ flat.T.astype(np.float32)).astype(np.float64)
        sums[0] = flat.sum(1)
        return sums.reshape(len(sums), *shape)

    def kappas(self, first: Levels, second: Levels) -> Values:
        """Quadratic kappa of [..., case] against [..., case], on the cases that both graded."""
        both = (first >= 0) & (second >= 0)
        a, b = first * both, second * both
        terms = np.stack([both.astype(np.int8), a, b, a * b, a * a + b * b])
        n, sum_a, sum_b, products, squares = np.moveaxis(self.totals(terms), 1, 0)
        by_chance = sum_a * sum_b
        return divide(2 * (n * products - by_chance), n * squares - 2 * by_chance)

    def over_readers(self, sums: Values, sizes: Values, cases: int) -> Spread:
        """The spread of Σ sums / Σ sizes, where both are [resample, reader]."""
        taking_part = sizes[0] > 0
        sums, sizes = sums[:, taking_part], sizes[:, taking_part]
        drawn = self.readers(sums.shape[1])
        return spread(
            by_cases=divide(sums.sum(1), sizes.sum(1)),
            by_readers=divide(drawn @ sums[0], drawn @ sizes[0]),
            by_both=divide((drawn * sums).sum(1), (drawn * sizes).sum(1)),
            readers=sums.shape[1],
            cases=cases,
        )

    def mean_over_readers(self, values: Values, cases: int) -> Spread:
        """The spread of the mean of [resample, reader], leaving out what is undefined."""
        return self.over_readers(np.nan_to_num(values), np.isfinite(values) * 1.0, cases)


def divide(above: Values, below: Values) -> Values:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(below != 0, above / below, np.nan)


def mean_of_defined(values: Values) -> Values:
    """Along the last axis."""
    return divide(np.nansum(values, axis=-1), np.isfinite(values).sum(-1) * 1.0)


def spread(
    by_cases: Values, by_readers: Values, by_both: Values, readers: int, cases: int
) -> Spread:
    """Combine one figure under resampled cases, resampled readers, and both at once."""
    value = float(by_cases[0])
    if math.isnan(value) or cases < 2:
        return Spread(value)
    # A resample of n things shows (n - 1) / n of their variance.
    for_readers, for_cases = readers / max(readers - 1, 1), cases / (cases - 1)
    of_readers = _variance(by_readers) * for_readers
    of_reads = _variance(by_both - by_cases - by_readers) * for_readers
    of_cases = max(_variance(by_cases) - of_reads, 0) * for_cases
    found = _with_t(value, (of_readers, max(readers - 1, 1)), (of_cases, cases - 1))
    # Two readers' spread is a single difference, which chance often makes small. Readers in
    # general are never known better than these two.
    if readers == 2 or math.isnan(found.error):
        of_these = _with_t(value, (_variance(by_cases) * for_cases, cases - 1))
        return max(found, of_these, key=lambda each: np.nan_to_num(each.error * each.multiple))
    return found


def _with_t(value: float, *parts: tuple[float, int]) -> Spread:
    """From variances and their degrees of freedom, which Satterthwaite's rule combines."""
    from scipy.special import stdtrit

    variance = sum(part for part, _ in parts)
    if not variance > 1e-12:
        return Spread(value)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return Spread(value, math.sqrt(variance), float(stdtrit(freedom, 0.975)))


def _variance(values: Values) -> float:
    defined = values[1:][np.isfinite(values[1:])]
    return float(defined.var()) if len(defined) > 1 else math.nan
