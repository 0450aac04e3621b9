"""How the scanning room is doing: throughput, turnaround, QC and grades."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
from sqlalchemy import ColumnElement, String, cast, func, select
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.store import ledger
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.jobs import Attempt
from scanroom.store.tables.scans import Scan

DAYS = 30
_NEWEST = 1500
"""Medians come from at most this many rows, so that a bulk import cannot slow the page."""


@dataclass(frozen=True)
class Timing:
    """Seconds. None where nothing was timed."""

    median_s: float | None
    p95_s: float | None

    @classmethod
    def of(cls, seconds: list[float]) -> Timing:
        return cls(*map(float, np.percentile(seconds, [50, 95]))) if seconds else cls(None, None)


@dataclass(frozen=True)
class Stage:
    name: str
    finished: int
    waited: Timing
    ran: Timing


@dataclass(frozen=True)
class Month:
    """The slides that were done in the last `DAYS` days."""

    per_day: dict[date, int]
    verdicts: dict[str, Counter[str]]
    """By scanner."""
    grade_groups: Counter[int | None]


def stages(session: Session) -> list[Stage]:
    """Each stage of the chain over the last 24 hours."""
    lately = Attempt.ended_at > utcnow() - timedelta(days=1), Attempt.committed
    totals = session.execute(
        select(Attempt.stage, func.count()).where(*lately).group_by(Attempt.stage)
    )
    finished = dict(totals.all())
    timed = select(Attempt.stage, Attempt.waited_s, Attempt.ran_s).where(*lately)
    rows = session.execute(timed.order_by(Attempt.ended_at.desc()).limit(_NEWEST)).all()
    return [
        Stage(
            name,
            finished.get(name, 0),
            Timing.of([max(waited_s, 0) for stage, waited_s, _ in rows if stage == name]),
            Timing.of([ran_s for stage, _, ran_s in rows if stage == name]),
        )
        for name, _ in ledger.SLIDE_STAGES
    ]


def turnaround(session: Session, visible: ColumnElement[bool]) -> Timing:
    """From arrival to result, for the slides that arrived in the last 24 hours and are done."""
    since = utcnow() - timedelta(days=1)
    lately = select(Scan.created_at, Scan.finished_at, Scan.state).where(
        Scan.created_at > since, Scan.erased_at.is_(None), visible
    )
    rows = session.execute(lately.order_by(Scan.created_at.desc()).limit(_NEWEST))
    return Timing.of(
        [(end - start).total_seconds() for start, end, state in rows if end and state == State.DONE]
    )


def month(session: Session, visible: ColumnElement[bool]) -> Month:
    days = [utcnow().date() - timedelta(days=ago) for ago in reversed(range(DAYS))]
    figures = Month(dict.fromkeys(days, 0), {}, Counter())
    day = cast(func.date(Scan.finished_at), String)
    keys = (day, Scan.scanner, Scan.qc_verdict, Scan.grade_group, Scan.state)
    first, last = (
        datetime.combine(days[0], time.min, UTC),
        datetime.combine(days[-1], time.max, UTC),
    )
    groups = select(*keys, func.count()).where(Scan.finished_at.between(first, last), visible)
    for when, scanner, verdict, group, state, count in session.execute(groups.group_by(*keys)):
        if state == State.DONE and verdict:
            figures.per_day[date.fromisoformat(when)] += count
            figures.verdicts.setdefault(scanner, Counter())[verdict] += count
            figures.grade_groups[group] += count
    return figures


def states(session: Session, visible: ColumnElement[bool]) -> dict[State, int]:
    counted = session.execute(select(Scan.state, func.count()).where(visible).group_by(Scan.state))
    return dict.fromkeys(State, 0) | dict(counted.all())
