"""Every grade and time of a study as arrays: what the analysis takes, wherever it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.study.grades import NoGrade, Scale

MAX_READERS = 300
MAX_PHASES = 12
MAX_CASES = 100_000
MAX_SLOTS = 5_000_000
"""Phases × readers × cases."""

Levels = NDArray[np.int8]
"""Each entry is a level on the scale or, below zero, a NoGrade."""


class Reading(NamedTuple):
    case: str
    reader: str
    phase: str
    level: int
    seconds: float | None = None
    typed: bool = False


@dataclass(frozen=True)
class Readings:
    """`grades`, `seconds` and `typed` are [phase, reader, case]. An untimed read has NaN."""

    cases: Sequence[str]
    readers: Sequence[str]
    phases: Sequence[str]
    grades: Levels
    seconds: NDArray[np.float64]
    typed: NDArray[np.bool_]
    scale: Scale = Scale.GRADE_GROUP
    references: Mapping[str, Levels] = field(default_factory=dict)
    consensus: Levels | None = None
    model: Levels | None = None
    assisted_phase: str | None = None

    @classmethod
    def gather(
        cls,
        reads: Sequence[Reading],
        cases: Sequence[str],
        readers: Sequence[str],
        phases: Sequence[str],
    ) -> Readings:
        shape = (len(phases), len(readers), len(cases))
        check_size(*shape)
        grades = np.full(shape, NoGrade.UNASSIGNED, np.int8)
        seconds, typed = np.full(shape, np.nan), np.zeros(shape, np.bool_)
        phase, reader, case = (
            {name: at for at, name in enumerate(names)} for names in (phases, readers, cases)
        )
        where = (
            [phase[read.phase] for read in reads],
            [reader[read.reader] for read in reads],
            [case[read.case] for read in reads],
        )
        grades[where] = [read.level for read in reads]
        seconds[where] = [read.seconds or np.nan for read in reads]
        typed[where] = [read.typed for read in reads]
        return cls(cases, readers, phases, grades, seconds, typed)


def per_case(levels: Mapping[str, int], cases: Sequence[str]) -> Levels:
    return np.array([levels.get(case, NoGrade.UNREAD) for case in cases], np.int8)


def check_size(phases: int, readers: int, cases: int) -> None:
    if (
        phases > MAX_PHASES
        or readers > MAX_READERS
        or cases > MAX_CASES
        or phases * readers * cases > MAX_SLOTS
    ):
        raise ScanroomError(
            f"{readers:,} readers, {cases:,} cases and {phases:,} phases are too many: the limits "
            f"are {MAX_READERS}, {MAX_CASES:,} and {MAX_PHASES}, and {MAX_SLOTS:,} for their "
            "product. Split the study."
        )
