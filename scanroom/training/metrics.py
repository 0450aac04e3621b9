"""Figures for calls against labels, with intervals from resampling whole patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass
from scanroom.study.kappa import kappa_of_counts
from scanroom.study.roc import auc, roc
from scanroom.training.labels import BENIGN, LABELS, TUMOUR, Label
from scanroom.training.patches import Origin

Numbers = NDArray[np.float64]
Figures = dict[str, float | None]

GRADES = ("benign", "G3", "G4", "G5")
"""The scale of QWK and macro F1. Stroma and normal glands are one grade, as in most labels."""

RESAMPLES = 500
MIN_GROUPS = 5
CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Call:
    """What the model made of one labelled piece of tissue."""

    label: Label
    called: TissueClass
    tumour_probability: float
    origin: Origin
    weight: float = 1.0


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _amount(weights: Numbers) -> float:
    """A whole number of patches or annotations, or an area in mm²."""
    total = round(float(weights.sum()), 3)
    return int(total) if total.is_integer() else total


def reliability(
    positive: NDArray[np.bool_], scores: Numbers, weights: Numbers
) -> tuple[Numbers, Numbers, Numbers]:
    """For each band of probability that was used: its weight, mean probability and share true."""
    band = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    weight, said, seen = (np.bincount(band, weights * each) for each in (1, scores, positive))
    used = weight > 0
    return weight[used].astype(float), said[used] / weight[used], seen[used] / weight[used]


def intervals(
    figures: Callable[[Numbers], Figures], groups: Sequence[object]
) -> dict[str, list[float] | None]:
    """95% percentile intervals. `figures` is told how many times each item was drawn."""
    numbers: dict[object, int] = {}
    group = np.array([numbers.setdefault(each, len(numbers)) for each in groups])
    found: dict[str, list[float]] = {name: [] for name in figures(np.ones(len(group)))}
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES if len(numbers) >= MIN_GROUPS else 0):
        draws = np.bincount(rng.integers(len(numbers), size=len(numbers)), minlength=len(numbers))
        for name, value in figures(draws[group].astype(float)).items():
            found[name] += [] if value is None else [value]
    return {
        name: np.percentile(values, (2.5, 97.5)).tolist() if len(values) > RESAMPLES / 2 else None
        for name, values in found.items()
    }


class Scores:
    """A partial label counts wherever it settles the question, and nowhere else."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._weights = np.array([call.weight for call in calls])
        self._probability = np.array([call.tumour_probability for call in calls])
        self._called = np.array([call.called for call in calls])
        self._allowed = np.array([[c in call.label for c in TissueClass] for call in calls])
        self._cancer, benign = self._within(TUMOUR), self._within(BENIGN)
        self._sided = self._cancer | benign
        grades = np.array([benign, *(self._within(frozenset({c})) for c in TUMOUR_CLASSES)])
        self._graded, self._grade = grades.any(axis=0), grades.argmax(axis=0)
        self._called_grade = np.maximum(self._called - TissueClass.NORMAL, 0)

    def _within(self, label: Label) -> NDArray[np.bool_]:
        return np.asarray(~self._allowed[:, [c for c in TissueClass if c not in label]].any(axis=1))

    def _confusion(self, weights: Numbers) -> Numbers:
        cells = self._grade * len(GRADES) + self._called_grade
        counts = np.bincount(cells, weights * self._graded, len(GRADES) ** 2)
        return counts.reshape(len(GRADES), -1).astype(float)

    def _against_the_rest(self, label: Label, weights: Numbers) -> Figures:
        positive = weights * self._within(label)
        negative = weights * self._within(frozenset(TissueClass) - label)
        called = np.isin(self._called, list(label))
        hits, false_alarms = positive[called].sum(), negative[called].sum()
        return {
            "sensitivity": ratio(hits, positive.sum()),
            "specificity": ratio(negative.sum() - false_alarms, negative.sum()),
            "f1": ratio(2 * hits, positive.sum() + hits + false_alarms) if positive.any() else None,
        }

    def _figures(self, draws: Numbers) -> Figures:
        weights = self._weights * draws
        counts = self._confusion(weights)
        present = counts.sum(axis=1) > 0
        f1 = 2 * counts.diagonal()[present] / (counts.sum(axis=0) + counts.sum(axis=1))[present]
        sided = self._cancer, self._probability, weights * self._sided
        weight, said, seen = reliability(*sided)
        cancer = self._against_the_rest(TUMOUR, weights)
        return {
            "qwk": kappa_of_counts(counts) if counts.any() else None,
            "macro_f1": ratio(f1.sum(), len(f1)),
            "cancer_auc": auc(*sided),
            "cancer_sensitivity": cancer["sensitivity"],
            "cancer_specificity": cancer["specificity"],
            "calibration_error": ratio((weight * np.abs(said - seen)).sum(), weight.sum()),
            **{
                f"{name}/{figure}": value
                for name in ("benign", *(each.key for each in TissueClass))
                for figure, value in self._against_the_rest(LABELS[name], weights).items()
            },
        }

    def summary(self) -> dict[str, Any]:
        figures = self._figures(np.ones(len(self._calls)))
        # Tissue that names no patient or slide can only be resampled piece by piece.
        groups = [c.origin.patient or c.origin.slide or n for n, c in enumerate(self._calls)]
        spans = intervals(self._figures, groups)
        classes: dict[str, dict[str, Any]] = {}
        for key in [key for key in figures if "/" in key]:
            name, figure = key.split("/")
            count = _amount(self._weights[self._within(LABELS[name])])
            row = classes.setdefault(name, {"count": count, "intervals": {}})
            row[figure], row["intervals"][figure] = figures.pop(key), spans.pop(key)
        return {
            "count": _amount(self._weights),
            **figures,
            "intervals": spans,
            "classes": {name: row for name, row in classes.items() if row["count"]},
            "confusion": {"labels": GRADES, "counts": self._confusion(self._weights).tolist()},
        }

    def curves(self) -> dict[str, list[list[float]]]:
        """Points for the plots of cancer against benign."""
        sided = self._cancer, self._probability, self._weights * self._sided
        false, true = roc(*sided)
        kept = np.unique(np.linspace(0, len(true) - 1, 200).round().astype(int))
        both = bool(false[-1] and true[-1])
        points = [(each[kept] / each[-1]).round(4).tolist() for each in (false, true) if both]
        return {
            "roc": points,
            "reliability": [e.round(4).tolist() for e in reliability(*sided)[1:]],
        }


def summarise(calls: Sequence[Call]) -> dict[str, Any]:
    """The figures of all the calls together, and under "sites" those of each site."""
    scores = Scores(calls)
    sites = sorted({call.origin.site for call in calls} - {""})
    by_site = {s: Scores([c for c in calls if c.origin.site == s]).summary() for s in sites}
    return scores.summary() | {"sites": by_site, "curves": scores.curves()}
