"""The whole analysis of a reader study, the same for the dashboard, the PDF and the command."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from scanroom.study import estimates
from scanroom.study.bootstrap import Bootstrap, Estimate, Values
from scanroom.study.design import RESAMPLES
from scanroom.study.grades import LEVELS, NoGrade
from scanroom.study.kappa import confusion, kappa_of_counts
from scanroom.study.readings import Levels, Readings, per_case
from scanroom.study.results import (
    Accuracy,
    Analysis,
    Contrast,
    Counts,
    Grid,
    Influence,
    Pair,
    PhaseResult,
    ReaderResult,
    ReferenceResult,
    Times,
)

MODEL = "Model"


def analyse(
    readings: Readings,
    resamples: int = RESAMPLES,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Analysis:
    """Reference readers are the fixed standard; readers and cases are the random sample."""
    study = _Study(readings, Bootstrap(len(readings.cases), resamples, seed))
    phases = []
    for index in range(len(readings.phases)):
        phases.append(study.phase(index))
        progress(len(phases) / (len(readings.phases) + 1))
    pairwise = (
        phases[0].pairwise_qwk
        if len(phases) == 1
        else estimates.mean_pairwise_kappa(study.bootstrap, list(readings.grades))
    )
    return Analysis(
        scale=readings.scale,
        levels=list(readings.scale.labels),
        cases=len(readings.cases),
        readers=list(readings.readers),
        resamples=resamples,
        seed=seed,
        mean_pairwise_qwk=pairwise.value,
        mean_pairwise_qwk_interval=pairwise,
        pairs=_pairs(readings),
        phases=phases,
        contrasts=[study.contrast(*two) for two in combinations(range(len(phases)), 2)],
        reference=study.reference(),
        model=None if readings.model is None else study.accuracy(readings.model[None]),
        ai_influence=study.influence(),
    )


class _Study:
    def __init__(self, readings: Readings, bootstrap: Bootstrap) -> None:
        self.readings, self.bootstrap = readings, bootstrap
        self.truth = readings.consensus
        standards = list(readings.references.values())
        self.standards = np.array(standards or [per_case({}, readings.cases)])

    def phase(self, index: int) -> PhaseResult:
        data = self.readings
        grades, seconds, typed = data.grades[index], self._seconds(index), data.typed[index]
        taking_part = np.flatnonzero((grades != NoGrade.UNASSIGNED).any(1)).tolist()
        raters = [(data.readers[at], grades[at]) for at in taking_part]
        raters += data.references.items()
        if data.model is not None:
            raters.append((MODEL, data.model))
        return PhaseResult(
            phase=data.phases[index],
            counts=_counts(grades),
            pairwise_qwk=estimates.mean_pairwise_kappa(self.bootstrap, [grades]),
            accuracy=self.accuracy(grades),
            times=self._times(seconds, typed),
            readers=[
                ReaderResult(
                    reader=data.readers[at],
                    counts=_counts(grades[at]),
                    accuracy=self.accuracy(grades[[at]]),
                    times=self._times(seconds[[at]], typed[[at]]),
                )
                for at in taking_part
            ],
            grid=_grid(raters),
        )

    def accuracy(self, grades: Levels) -> Accuracy | None:
        if (truth := self.truth) is None:
            return None
        used = (grades >= 0) & (truth >= 0)

        def kappa(standards: Levels) -> Estimate:
            return estimates.mean_kappa(self.bootstrap, grades, standards)

        def share(hits: estimates.Flags, among: estimates.Flags | bool = True) -> Estimate:
            return estimates.share(self.bootstrap, hits, used & among)

        return Accuracy(
            qwk=kappa(truth[None]),
            mean_reference_qwk=kappa(self.standards),
            exact=share(grades == truth),
            overgraded=share(grades > truth),
            undergraded=share(grades < truth),
            cancer_sensitivity=share(grades >= 1, truth >= 1),
            cancer_specificity=share(grades < 1, truth < 1),
            gg2_sensitivity=share(grades >= 2, truth >= 2),
            gg2_specificity=share(grades < 2, truth < 2),
            confusion=confusion(np.broadcast_to(truth, used.shape)[used], grades[used]).tolist(),
        )

    def _seconds(self, phase: int) -> Values:
        """A deferred or ungradable slide may take no time at all, so only grades are timed."""
        return np.where(self.readings.grades[phase] >= 0, self.readings.seconds[phase], np.nan)

    def _times(self, seconds: Values, typed: estimates.Flags) -> Times | None:
        timed = np.isfinite(seconds)
        if not timed.any():
            return None
        lower, median, upper = np.percentile(seconds[timed], [25, 50, 75]).tolist()
        return Times(
            median_s=median,
            lower_quartile_s=lower,
            upper_quartile_s=upper,
            mean_s=float(seconds[timed].mean()),
            geometric_mean_s=estimates.geometric_mean(self.bootstrap, seconds),
            typed=int((typed & timed).sum()),
        )

    def contrast(self, first: int, second: int) -> Contrast:
        before, after = self.readings.grades[[first, second]]
        ratios = self._seconds(second) / self._seconds(first)
        typed = self.readings.typed[first] | self.readings.typed[second]
        changes: dict[str, Estimate] = {}
        if (truth := self.truth) is not None:
            used = (before >= 0) & (after >= 0) & (truth >= 0)
            for name, standards in ("qwk", truth[None]), ("mean", self.standards):
                changes[name] = estimates.kappa_difference(self.bootstrap, before, after, standards)
            changes["exact"] = estimates.share_difference(
                self.bootstrap, before == truth, after == truth, used
            )
            for name, least in ("cancer", 1), ("gg2", 2):
                changes[name] = estimates.share_difference(
                    self.bootstrap, before >= least, after >= least, used & (truth >= least)
                )
        return Contrast(
            before=self.readings.phases[first],
            after=self.readings.phases[second],
            qwk=changes.get("qwk"),
            mean_reference_qwk=changes.get("mean"),
            exact=changes.get("exact"),
            cancer_sensitivity=changes.get("cancer"),
            gg2_sensitivity=changes.get("gg2"),
            time_ratio=estimates.geometric_mean(self.bootstrap, ratios),
            clocked_time_ratio=estimates.geometric_mean(
                self.bootstrap, np.where(typed, np.nan, ratios)
            ),
        )

    def reference(self) -> ReferenceResult | None:
        if self.truth is None:
            return None
        agreed = self.truth[self.truth >= 0]
        return ReferenceResult(
            readers=list(self.readings.references),
            cases_with_consensus=len(agreed),
            consensus_counts=np.bincount(agreed, minlength=LEVELS).tolist(),
            pairwise_qwk=estimates.mean_pairwise_kappa(self.bootstrap, [self.standards]),
        )

    def influence(self) -> Influence | None:
        data, truth, model = self.readings, self.truth, self.readings.model
        if truth is None or model is None or data.assisted_phase is None or len(data.phases) < 2:
            return None
        assisted = data.phases.index(data.assisted_phase)
        unassisted = assisted - 1 if assisted else 1
        alone, helped = data.grades[[unassisted, assisted]]
        used = (alone >= 0) & (helped >= 0) & (truth >= 0) & (model >= 0)
        right, wrong = used & (alone == truth), used & (alone != truth)
        followed = helped == model
        return Influence(
            unassisted=data.phases[unassisted],
            followed_wrong_ai=estimates.share(self.bootstrap, followed, right & (model != truth)),
            followed_right_ai=estimates.share(self.bootstrap, followed, wrong & (model == truth)),
            right_to_wrong=estimates.share(self.bootstrap, helped != truth, right),
            wrong_to_right=estimates.share(self.bootstrap, helped == truth, wrong),
        )


def _counts(grades: Levels) -> Counts:
    return Counts(
        assigned=int((grades != NoGrade.UNASSIGNED).sum()),
        graded=int((grades >= 0).sum()),
        deferred=int((grades == NoGrade.DEFERRED).sum()),
        ungradable=int((grades == NoGrade.UNGRADABLE).sum()),
        unread=int((grades == NoGrade.UNREAD).sum()),
    )


def _shared_counts(first: Levels, second: Levels) -> NDArray[np.int64]:
    both = (first >= 0) & (second >= 0)
    return confusion(first[both], second[both])


def _grid(raters: list[tuple[str, Levels]]) -> Grid:
    size = len(raters)
    kappas: list[list[float | None]] = [[None] * size for _ in raters]
    cases = np.diag([(grades >= 0).sum() for _, grades in raters])
    for a, b in combinations(range(size), 2):
        counts = _shared_counts(raters[a][1], raters[b][1])
        kappas[a][b] = kappas[b][a] = kappa_of_counts(counts)
        cases[a, b] = cases[b, a] = counts.sum()
    return Grid([name for name, _ in raters], kappas, cases.tolist())


def _pairs(readings: Readings) -> list[Pair]:
    pairs = []
    for phase, grades in zip(readings.phases, readings.grades, strict=True):
        for a, b in combinations(np.flatnonzero((grades >= 0).any(1)).tolist(), 2):
            counts = _shared_counts(grades[a], grades[b])
            n = int(counts.sum())
            pairs.append(
                Pair(
                    phase=phase,
                    first=readings.readers[a],
                    second=readings.readers[b],
                    n=n,
                    qwk=kappa_of_counts(counts),
                    linear_kappa=kappa_of_counts(counts, "linear"),
                    unweighted_kappa=kappa_of_counts(counts, "none"),
                    agreement=float(counts.trace() / n) if n else None,
                    confusion=counts.tolist(),
                )
            )
    return pairs
