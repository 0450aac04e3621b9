"""Simulated readers, for the planner, the demo and the check of the intervals. No real person.

A slide has a true level and looks a little better or worse than that to everyone. A reader adds a
habit of grading high or low, an impression of the slide that returns in each phase, and the noise
of the day. With AI, each reader moves towards the model's view by their own degree of trust.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanroom.study.design import TRIAL_PHASES, Phase
from scanroom.study.grades import LEVELS
from scanroom.study.readings import Levels, Readings

PREVALENCE = (0.15, 0.15, 0.27, 0.19, 0.10, 0.14)


@dataclass(frozen=True)
class Population:
    """Spreads are in levels of the scale. `seconds` is the typical time in each phase."""

    noise: float = 1.0
    trust: float = 0.35
    model_noise: float = 0.8
    seconds: tuple[float, float, float] = (110, 140, 85)


def simulate(
    population: Population,
    readers: int,
    cases: int,
    seed: int,
    model: Levels | None = None,
    references: int = 4,
) -> Readings:
    """A full three-phase study whose consensus is the truth. `model` gives the model's grades."""
    random = np.random.default_rng(seed)

    def normal(spread: float, *shape: int) -> NDArray[np.float64]:
        return random.standard_normal(shape) * spread

    if model is None:
        truth = random.choice(LEVELS, cases, p=PREVALENCE).astype(np.int8)
        model_view = truth + normal(population.model_noise, cases)
    else:
        model_view = model.astype(np.float64)
        truth = _levels(model_view + normal(population.model_noise, cases))
    skill = np.exp(normal(0.2, readers, 1))
    error = (
        normal(0.4, cases)
        + normal(0.25, readers, 1)
        + normal(0.1, 3, readers, 1)
        + skill * (normal(0.55, readers, cases) + normal(0.65, 3, readers, cases))
    )
    view = truth + population.noise * error
    trust = np.clip(population.trust * np.exp(normal(0.35, readers, 1)), 0, 1)
    view[2] += trust * (model_view - view[2])
    pace = (
        normal(0.3, readers, 1)
        + normal(0.35, cases)
        + normal(0.12, 3, readers, 1)
        + normal(0.1, 3, 1, cases)
        + normal(0.35, 3, readers, cases)
    )
    return Readings(
        cases=[f"Case {number + 1}" for number in range(cases)],
        readers=[f"Simulated reader {number + 1}" for number in range(readers)],
        phases=[phase.label for phase in TRIAL_PHASES],
        grades=_levels(view),
        seconds=np.reshape(population.seconds, (3, 1, 1)) * np.exp(pace),
        typed=np.zeros(view.shape, np.bool_),
        references={
            f"Simulated reference {number + 1}": _levels(truth + normal(0.5, cases))
            for number in range(references)
        },
        consensus=truth,
        model=_levels(model_view),
        assisted_phase=Phase.AI.label,
    )


def _levels(view: NDArray[np.float64]) -> Levels:
    return np.clip(np.rint(view), 0, LEVELS - 1).astype(np.int8)
