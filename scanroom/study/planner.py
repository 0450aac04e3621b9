"""What a study of a given size can be expected to show, by simulating and analysing it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import median

from scanroom.errors import ScanroomError
from scanroom.study import estimates
from scanroom.study.bootstrap import Bootstrap, Estimate
from scanroom.study.readings import Readings
from scanroom.study.simulation import Population, simulate

READERS = (2, 50)
SLIDES = (10, 1000)
QWK = (0.3, 0.95)
GAIN = (0.0, 0.3)
BEST_QWK = 0.98
_RESAMPLES = 200


@dataclass(frozen=True)
class Plan:
    """Median half-widths of the 95% intervals, and how often the gain's interval lay above 0."""

    readers: int
    slides: int
    studies: int
    qwk_margin: float
    gain_margin: float
    time_ratio_margin: float
    """As a share of the ratio."""
    power: float


def nearest_size(readers: int, slides: int) -> dict[str, int]:
    """Of those that the planner takes."""
    return {
        "readers": min(max(readers, READERS[0]), READERS[1]),
        "slides": min(max(slides, SLIDES[0]), SLIDES[1]),
    }


def plans(readers: int, slides: int, qwk: float, gain: float) -> list[Plan]:
    """The size asked for, then with twice the readers, twice the slides, and both."""
    for name, value, (low, high) in (
        ("readers", readers, READERS),
        ("slides", slides, SLIDES),
        ("kappa", qwk, QWK),
        ("gain", gain, GAIN),
    ):
        if not low <= value <= high:
            raise ScanroomError(f"The planner takes {name} from {low} to {high}, not {value}.")
    if qwk + gain > BEST_QWK:
        raise ScanroomError(f"Kappa and its gain come to more than {BEST_QWK}. Lower one of them.")
    return [_plan(readers * a, slides * b, qwk, gain) for b in (1, 2) for a in (1, 2)]


@lru_cache(maxsize=256)
def _plan(readers: int, slides: int, qwk: float, gain: float) -> Plan:
    population = fitted_population(qwk, gain)
    bootstrap = Bootstrap(slides, _RESAMPLES)
    # Large studies vary little, so fewer of them need simulating.
    studies = min(max(600_000 // (readers * slides), 25), 300)
    kappas, gains, ratios = [], [], []
    for seed in range(studies):
        study = simulate(population, readers, slides, seed, references=0)
        kappas.append(_kappa(bootstrap, study, phase=1))
        assert study.consensus is not None
        gains.append(
            estimates.kappa_difference(
                bootstrap, study.grades[1], study.grades[2], study.consensus[None]
            )
        )
        ratios.append(estimates.geometric_mean(bootstrap, study.seconds[2] / study.seconds[1]))
    power = sum(each.low is not None and each.low > 0 for each in gains) / studies
    relative = _margin(ratios) / median(each.value or 1 for each in ratios)
    return Plan(readers, slides, studies, _margin(kappas), _margin(gains), relative, power)


@lru_cache(maxsize=64)
def fitted_population(qwk: float, gain: float) -> Population:
    """Readers who reach `qwk` alone, and `gain` more with a model that is better than they are."""
    bootstrap = Bootstrap(500, resamples=0)

    def kappa_of(population: Population, phase: int) -> float:
        study = simulate(population, 60, 500, seed=10**6, references=0)
        return _kappa(bootstrap, study, phase).value or 0.0

    noise = _solve(lambda x: qwk - kappa_of(Population(noise=x), phase=1), 0.1, 8)
    alone = Population(noise=noise, trust=0, model_noise=0.25)
    trust = _solve(lambda x: kappa_of(replace(alone, trust=x), phase=2) - qwk - gain, 0, 2)
    return replace(alone, trust=trust if gain else 0)


def _kappa(bootstrap: Bootstrap, study: Readings, phase: int) -> Estimate:
    assert study.consensus is not None
    return estimates.mean_kappa(bootstrap, study.grades[phase], study.consensus[None])


def _solve(rising: Callable[[float], float], low: float, high: float) -> float:
    """Bisection, because rounding to whole grades makes the function a staircase."""
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2


def _margin(found: Sequence[Estimate]) -> float:
    return median((e.high - e.low) / 2 for e in found if e.low is not None and e.high is not None)
