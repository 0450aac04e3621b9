"""The figures of a study, each with its interval on a scale that respects the figure's bounds.

Arguments are [reader, case] unless they say otherwise.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.study.bootstrap import (
    Bootstrap,
    Estimate,
    Spread,
    Values,
    divide,
    mean_of_defined,
    spread,
)
from scanroom.study.readings import Levels

Flags = NDArray[np.bool_]
_Z_95 = 1.959964


def _kappas_against(bootstrap: Bootstrap, grades: Levels, standards: Levels) -> Values:
    """[resample, reader]: each reader's mean kappa against the rows of `standards`."""
    return mean_of_defined(np.stack([bootstrap.kappas(grades, row) for row in standards], axis=-1))


def _compared(grades: Levels, standards: Levels) -> Flags:
    """The reads that have a grade, and one to be compared with."""
    return (grades >= 0) & (standards >= 0).any(0)


def _where_defined(used: Flags, kappas: Values) -> Flags:
    """The reads behind a mean, or behind its being undefined where no reader has a kappa."""
    defined = np.isfinite(kappas[0])
    return used & defined[:, None] if defined.any() else used


def mean_kappa(bootstrap: Bootstrap, grades: Levels, standards: Levels) -> Estimate:
    """The readers' mean kappa against the rows of `standards`."""
    kappas = _kappas_against(bootstrap, grades, standards)
    used = _where_defined(_compared(grades, standards), kappas)
    return _as_kappa(bootstrap.mean_over_readers(kappas, _cases(used)), used)


def kappa_difference(
    bootstrap: Bootstrap, before: Levels, after: Levels, standards: Levels
) -> Estimate:
    """The mean change in kappa, on the cases that a reader graded in both phases."""
    used = _compared(before, standards) & (after >= 0)
    old, new = (
        _kappas_against(bootstrap, np.where(used, grades, -1), standards)
        for grades in (before, after)
    )
    used = _where_defined(used, new - old)
    return _as_difference(bootstrap.mean_over_readers(new - old, _cases(used)), used, bound=2)


def mean_pairwise_kappa(bootstrap: Bootstrap, phases: Sequence[Levels]) -> Estimate:
    """The mean over every two readers within a phase. A reader drawn twice is not a pair."""
    reading = np.any([(grades >= 0).any(1) for grades in phases], axis=0)
    drawn = bootstrap.readers(int(reading.sum()))
    sums, sizes = np.zeros((2, 3, len(drawn)))
    used = np.zeros((len(phases), *phases[0][reading].shape), np.bool_)
    for grades, in_a_pair in zip((each[reading] for each in phases), used, strict=True):
        for first in range(len(grades) - 1):
            shared = (grades[first] >= 0) & (grades[first + 1 :] >= 0)
            others = first + 1 + np.flatnonzero(shared.any(1))
            kappas = bootstrap.kappas(grades[first], grades[others])
            shared = _where_defined(shared[others - first - 1], kappas)
            in_a_pair[others] |= shared
            in_a_pair[first] |= shared.any(0)
            weights = drawn[:, [first]] * drawn[:, others]
            for total, terms in (sums, np.nan_to_num(kappas)), (sizes, np.isfinite(kappas)):
                total += [terms.sum(1), weights @ terms[0], (weights * terms).sum(1)]
    by_cases, by_readers, by_both = divide(sums, sizes)
    reads = used.sum(0)
    readers = int(reads.any(1).sum())
    return _as_kappa(spread(by_cases, by_readers, by_both, readers, _cases(reads)), reads)


def share(bootstrap: Bootstrap, hits: Flags, among: Flags) -> Estimate:
    """Wilson's interval, on as many independent reads as would give the bootstrap's variance.

    Where every resample agrees, as at 0 or 100%, each case counts as one read.
    """
    hits = hits & among
    cases = _cases(among)
    value, error, multiple = bootstrap.over_readers(
        bootstrap.totals(hits), bootstrap.totals(among), cases
    )
    if not cases:
        return _estimate(value, math.nan, math.nan, among, count=0)
    if math.isnan(error):
        worth, multiple = float(cases), _Z_95
    else:
        worth = min(value * (1 - value) / error**2, float(among.sum()))
    pull = multiple**2 / worth
    middle = (value + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * (value * (1 - value) + pull / 4)) / (1 + pull)
    low, high = max(middle - reach, 0), min(middle + reach, 1)
    return _estimate(value, min(low, value), max(high, value), among, count=int(hits.sum()))


def share_difference(bootstrap: Bootstrap, before: Flags, after: Flags, among: Flags) -> Estimate:
    changes = bootstrap.totals((after.astype(np.int8) - before) * among)
    found = bootstrap.over_readers(changes, bootstrap.totals(among), _cases(among))
    return _as_difference(found, among, bound=1)


def geometric_mean(bootstrap: Bootstrap, values: Values) -> Estimate:
    """Of times, or of ratios of times, which are skewed. NaN is left out."""
    used = np.isfinite(values)
    logs = np.log(np.where(used, values, 1))
    value, error, multiple = bootstrap.over_readers(
        bootstrap.totals(logs), bootstrap.totals(used), _cases(used)
    )
    middle, low, high = np.exp([value, value - error * multiple, value + error * multiple])
    return _estimate(middle, low, high, used)


def _as_kappa(found: Spread, used: NDArray[Any]) -> Estimate:
    """Symmetric on Fisher's z scale, so the interval reaches further away from 1 than towards.

    The scale's end lies half a case beyond 1. At 1 itself, a kappa of 0.98 on a few slides would
    get an interval that reaches below 0.
    """
    value, error, multiple = found
    end = 1 + 0.5 / max(_cases(used), 1)
    z, reach = math.atanh(value / end), multiple * error / end / (1 - (value / end) ** 2)
    low, high = np.clip(end * np.tanh([z - reach, z + reach]), -1, 1)
    return _estimate(value, low, high, used)


def _as_difference(found: Spread, used: Flags, bound: float) -> Estimate:
    value, error, multiple = found
    low, high = np.clip([value - error * multiple, value + error * multiple], -bound, bound)
    return _estimate(value, low, high, used)


def _cases(used: NDArray[Any]) -> int:
    return int(used.any(0).sum())


def _estimate(
    value: float, low: float, high: float, used: NDArray[Any], count: int | None = None
) -> Estimate:
    figures = (float(each) if math.isfinite(each) else None for each in (value, low, high))
    return Estimate(
        next(figures),
        next(figures),
        next(figures),
        n=int(used.sum()),
        readers=int(used.any(1).sum()),
        cases=int(used.any(0).sum()),
        count=count,
    )
