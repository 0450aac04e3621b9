"""A class's share of the tissue, against patients' outcomes and against what was annotated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FEW_EVENTS = 10
"""Below this many, the log-rank test's chi-squared approximation is rough."""


@dataclass(frozen=True)
class Patient:
    percent: float
    time: float
    event: bool


@dataclass(frozen=True)
class Curve:
    """A Kaplan-Meier estimate."""

    patients: Sequence[Patient]
    steps: list[tuple[float, float, float, float]]
    """From each time on: the share without an event, and its 95% interval."""
    censored: list[tuple[float, float]]
    median_time: float | None

    @property
    def events(self) -> int:
        return sum(patient.event for patient in self.patients)

    def at_risk(self, time: float) -> int:
        return sum(patient.time >= time for patient in self.patients)


@dataclass(frozen=True)
class Split:
    rich: Curve
    """Patients above the threshold."""
    poor: Curve
    chi_squared: float | None
    p: float | None
    """Of the log-rank test. None where no event occurs while both groups are at risk."""


@dataclass(frozen=True)
class Correlation:
    pairs: Sequence[tuple[float, float]]
    """Annotated and predicted percentages."""
    pearson: float
    interval: tuple[float, float]
    p: float
    spearman: float
    mean_difference: float
    """Predicted less annotated, in percentage points."""


def split_survival(patients: Sequence[Patient], threshold_percent: float) -> Split | None:
    """None when the threshold leaves one group empty."""
    from lifelines.statistics import logrank_test

    rich = [patient for patient in patients if patient.percent > threshold_percent]
    poor = [patient for patient in patients if patient.percent <= threshold_percent]
    if not rich or not poor:
        return None
    times = [[patient.time for patient in group] for group in (rich, poor)]
    events = [[patient.event for patient in group] for group in (rich, poor)]
    if not any(patient.event and patient.time <= min(map(max, times)) for patient in patients):
        return Split(_curve(rich), _curve(poor), None, None)
    test = logrank_test(*times, *events)
    return Split(_curve(rich), _curve(poor), float(test.test_statistic), float(test.p_value))


def _curve(patients: Sequence[Patient]) -> Curve:
    from lifelines import KaplanMeierFitter

    fit = KaplanMeierFitter().fit([one.time for one in patients], [one.event for one in patients])
    table = np.column_stack([fit.timeline, fit.survival_function_, fit.confidence_interval_])
    steps = [(time, share, low, high) for time, share, low, high in table.tolist()]
    share_at = {time: share for time, share, _, _ in steps}
    censored = sorted({(one.time, share_at[one.time]) for one in patients if not one.event})
    median = float(fit.median_survival_time_)
    return Curve(patients, steps, censored, median if np.isfinite(median) else None)


def correlate(pairs: Sequence[tuple[float, float]]) -> Correlation | None:
    """None with fewer than three pairs, or where either side never varies."""
    if len(pairs) < 3 or np.ptp(pairs, axis=0).min() < 1e-6:
        return None
    from scipy import stats

    annotated, predicted = np.array(pairs, np.float64).T
    pearson = stats.pearsonr(annotated, predicted)
    low, high = pearson.confidence_interval()
    return Correlation(
        pairs,
        float(pearson.statistic),
        (float(low), float(high)),
        float(pearson.pvalue),
        float(stats.spearmanr(annotated, predicted).statistic),
        float((predicted - annotated).mean()),
    )
