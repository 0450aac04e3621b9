"""What the analysis finds. As a dictionary, `Analysis` is the JSON of `scanroom agreement`."""

from dataclasses import dataclass

from scanroom.study.bootstrap import Estimate
from scanroom.study.grades import Scale

Matrix = list[list[int]]
"""Counts, with the consensus down and the reader across."""


@dataclass(frozen=True)
class Counts:
    """What became of the reads that were assigned. Only `graded` enter any figure."""

    assigned: int
    graded: int
    deferred: int
    ungradable: int
    unread: int


@dataclass(frozen=True)
class Accuracy:
    """Against the consensus, except for `mean_reference_qwk`."""

    qwk: Estimate
    mean_reference_qwk: Estimate
    exact: Estimate
    overgraded: Estimate
    undergraded: Estimate
    cancer_sensitivity: Estimate
    cancer_specificity: Estimate
    gg2_sensitivity: Estimate
    gg2_specificity: Estimate
    confusion: Matrix


@dataclass(frozen=True)
class Times:
    """Seconds per graded slide. `typed` of them were typed in rather than clocked."""

    median_s: float
    lower_quartile_s: float
    upper_quartile_s: float
    mean_s: float
    geometric_mean_s: Estimate
    typed: int


@dataclass(frozen=True)
class ReaderResult:
    reader: str
    counts: Counts
    accuracy: Accuracy | None
    times: Times | None


@dataclass(frozen=True)
class Grid:
    """Kappa of everyone against everyone, and the number of cases that each two share."""

    raters: list[str]
    qwk: list[list[float | None]]
    n: Matrix


@dataclass(frozen=True)
class PhaseResult:
    phase: str
    counts: Counts
    pairwise_qwk: Estimate
    accuracy: Accuracy | None
    times: Times | None
    readers: list[ReaderResult]
    grid: Grid


@dataclass(frozen=True)
class Pair:
    """Two readers in one phase. `agreement` is the raw share of equal grades."""

    phase: str
    first: str
    second: str
    n: int
    qwk: float | None
    linear_kappa: float | None
    unweighted_kappa: float | None
    agreement: float | None
    confusion: Matrix


@dataclass(frozen=True)
class Contrast:
    """`after` minus `before`, or for times their ratio, on reads that were graded in both."""

    before: str
    after: str
    qwk: Estimate | None
    mean_reference_qwk: Estimate | None
    exact: Estimate | None
    cancer_sensitivity: Estimate | None
    gg2_sensitivity: Estimate | None
    time_ratio: Estimate
    clocked_time_ratio: Estimate


@dataclass(frozen=True)
class Influence:
    """What readers did with the AI's grade, compared with their own in the `unassisted` phase."""

    unassisted: str
    followed_wrong_ai: Estimate
    """Took the AI's grade, of the reads that were right alone and where the AI was wrong."""
    followed_right_ai: Estimate
    """Took the AI's grade, of the reads that were wrong alone and where the AI was right."""
    right_to_wrong: Estimate
    wrong_to_right: Estimate


@dataclass(frozen=True)
class ReferenceResult:
    readers: list[str]
    cases_with_consensus: int
    consensus_counts: list[int]
    pairwise_qwk: Estimate


@dataclass(frozen=True)
class Analysis:
    scale: Scale
    levels: list[str]
    cases: int
    readers: list[str]
    resamples: int
    seed: int
    mean_pairwise_qwk: float | None
    mean_pairwise_qwk_interval: Estimate
    pairs: list[Pair]
    phases: list[PhaseResult]
    contrasts: list[Contrast]
    reference: ReferenceResult | None
    model: Accuracy | None
    ai_influence: Influence | None
