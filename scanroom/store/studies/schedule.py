"""Which slide is open to a reader, given their order of phases, the dates and the washout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Row, func, select, update
from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.store.studies import changes
from scanroom.store.studies.changes import begin, checked, note
from scanroom.store.tables.studies import Participant, Read, StudySlide, StudyState
from scanroom.study.design import Phase
from scanroom.study.summary import counted


@dataclass(frozen=True)
class Standing:
    """How far one reader is in one phase. Practice is in neither count."""

    phase: Phase
    answered: int
    total: int
    after: Phase | None = None
    """The phase that must be finished first."""
    next_read_id: int | None = None
    """The slide to read now, if any is open."""
    waiting: Sequence[int] = ()
    """The reads that a washout or the phase's date still holds back."""
    opens_at: datetime | None = None
    all_open_at: datetime | None = None

    @property
    def done(self) -> bool:
        return self.answered == self.total


def standings(session: Session, person: Participant) -> list[Standing]:
    """In the reader's own order. A phase waits for the whole of the one before it."""
    totals = select(Read.phase, func.count(Read.answer), func.count()).where(
        Read.participant_id == person.id, Read.position.is_(None) | (Read.position > 0)
    )
    counts = {row[0]: (row[1], row[2]) for row in session.execute(totals.group_by(Read.phase))}
    reading = person.study.state is StudyState.RUNNING and not person.withdrawn_at
    found: list[Standing] = []
    for phase in person.phases:
        standing = Standing(phase, *counts.get(phase, (0, 0)))
        if reading and not standing.done:
            if unfinished := [each.phase for each in found if not each.done]:
                standing = replace(standing, after=unfinished[-1])
            else:
                standing = _in_progress(session, person, standing)
        found.append(standing)
    return found


def _in_progress(session: Session, person: Participant, standing: Standing) -> Standing:
    now, study = changes.now(), person.study
    earliest = datetime.fromisoformat(study.earliest.get(standing.phase, "2000-01-01"))
    earliest, washout = earliest.replace(tzinfo=UTC), timedelta(days=study.washout_days)
    last_seen = seen(session, person)

    def opens_at(read: Row[Any, Any, Any, Any, Any]) -> datetime:
        if read.early or read.opened_at:
            return now
        before = last_seen.get(read.scan_id)
        return max(earliest, before + washout) if before else earliest

    left = session.execute(
        select(Read.id, Read.position, Read.early, Read.opened_at, StudySlide.scan_id)
        .join(StudySlide)
        .where(Read.participant_id == person.id, Read.phase == standing.phase)
        .where(Read.answer.is_(None))
        .order_by(Read.opened_at.is_(None), Read.position)
    ).all()
    waiting = {r.id: at for r in left if r.position > 0 and (at := opens_at(r)) > now}
    # Practice has no washout of its own, and opens with the first slide that counts.
    any_open = len(waiting) < standing.total - standing.answered
    return replace(
        standing,
        next_read_id=next(r.id for r in left if r.id not in waiting) if any_open else None,
        waiting=list(waiting),
        opens_at=min(waiting.values(), default=None),
        all_open_at=max(waiting.values(), default=None),
    )


def seen(session: Session, person: Participant, scan_id: int | None = None) -> dict[int, datetime]:
    """When this person last had each scan, or the one scan, before them in any study."""
    query = (
        select(StudySlide.scan_id, func.max(Read.last_seen_at))
        .join(Read)
        .join(Participant)
        .where(Participant.user_id == person.user_id, Read.last_seen_at.is_not(None))
        .where(*([StudySlide.scan_id == scan_id] if scan_id else []))
        .group_by(StudySlide.scan_id)
    )
    return {scan: at for scan, at in session.execute(query) if scan and at}


def open_early(session: Session, person: Participant, reason: str, author: str) -> None:
    """Waive the wait for the rest of the reader's current phase."""
    begin(session, person.study, StudyState.RUNNING)
    held = next((each for each in standings(session, person) if each.waiting), None)
    if held is None or held.all_open_at is None:
        raise ScanroomError(f"No slide is waiting for {person.name}, so there is nothing to waive.")
    session.execute(update(Read).where(Read.id.in_(held.waiting)).values(early=True))
    days = (held.all_open_at - changes.now()) / timedelta(days=1)
    text = (
        f"Washout or opening date overridden: {counted(len(held.waiting), 'slide')} of "
        f"{held.phase.label} opened for {person.code} up to {days:.1f} days early."
    )
    note(session, person.study, author, text, checked(reason, "reason"), deviation=True)
