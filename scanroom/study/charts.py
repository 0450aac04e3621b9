"""The numbers behind each chart. The page and the PDF each draw them in their own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scanroom.study.analysis import MODEL
from scanroom.study.bootstrap import Estimate
from scanroom.study.results import Accuracy, Analysis, PhaseResult
from scanroom.study.summary import counted


@dataclass(frozen=True)
class Bars:
    """Figures with their 95% intervals. `high` ends the axis where the figure has a bound."""

    title: str
    labels: Sequence[str]
    values: Sequence[float]
    intervals: Sequence[tuple[float | None, float | None]]
    digits: int
    high: float | None


@dataclass(frozen=True)
class Heatmap:
    title: str
    note: str
    labels: Sequence[str]
    values: Sequence[Sequence[float | None]]
    digits: int
    low: float
    high: float


def overview(analysis: Analysis) -> list[Bars]:
    accuracies = [(p.phase, p.accuracy) for p in analysis.phases] + [(MODEL, analysis.model)]
    return [
        *_bars("QWK against the consensus", ((name, a.qwk) for name, a in accuracies if a)),
        *_bars(
            "Seconds per slide, geometric mean",
            ((p.phase, p.times.geometric_mean_s) for p in analysis.phases if p.times),
            digits=0,
            high=None,
        ),
    ]


def by_reader(phase: PhaseResult) -> list[Bars]:
    kappas = ((reader.reader, reader.accuracy.qwk) for reader in phase.readers if reader.accuracy)
    return _bars("QWK against the consensus, with 95% intervals", kappas)


def confusions(analysis: Analysis) -> list[Heatmap]:
    accuracies = [(p.phase, p.accuracy) for p in analysis.phases] + [(MODEL, analysis.model)]
    return [confusion(name, a, analysis.levels) for name, a in accuracies if a and a.exact.n]


def confusion(title: str, accuracy: Accuracy, levels: Sequence[str]) -> Heatmap:
    note = f"{counted(accuracy.exact.n, 'read')}; consensus down, grade given across."
    return Heatmap(title, note, levels, accuracy.confusion, 0, 0, max(map(max, accuracy.confusion)))


def agreement(phase: PhaseResult) -> Heatmap:
    grid = phase.grid
    shared = [n for at, row in enumerate(grid.n) for n in row[:at] if n] or [0]
    slides = " to ".join(map(str, sorted({min(shared), max(shared)})))
    title = f"{phase.phase}: QWK of everyone against everyone"
    # Pathologists seldom agree below 0.4, so the shades are spent above it.
    return Heatmap(title, f"Slides behind each figure: {slides}.", grid.raters, grid.qwk, 2, 0.4, 1)


def _bars(
    title: str, found: Iterable[tuple[str, Estimate]], digits: int = 2, high: float | None = 1
) -> list[Bars]:
    """No chart at all where nothing is defined."""
    rows = [(name, e.value, (e.low, e.high)) for name, e in found if e.value is not None]
    if not rows:
        return []
    labels, values, intervals = zip(*rows, strict=True)
    return [Bars(title, labels, values, intervals, digits, high)]
