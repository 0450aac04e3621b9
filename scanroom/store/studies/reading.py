"""What a reader does. No message here may name a slide, since a blinded reader sees it."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, contains_eager

from scanroom.errors import ScanroomError
from scanroom.store.database import locked
from scanroom.store.studies import changes, schedule
from scanroom.store.studies.changes import begin, checked, note
from scanroom.store.tables.accounts import User
from scanroom.store.tables.studies import Participant, Read, ReadEvent, Study, StudyState
from scanroom.study import clock
from scanroom.study.clock import Kind
from scanroom.study.design import Phase
from scanroom.study.grades import ANSWERS

MAX_EVENTS_PER_READ = 20_000
MAX_READ_S = 4 * 3600

_IN_FLIGHT = timedelta(seconds=10)
_ON_SCREEN = {Kind.SHOWN, Kind.BEAT, Kind.HIDDEN, Kind.BREAK, Kind.IDLE, Kind.LEFT}
_AT_THE_MICROSCOPE = {Kind.WATCH_STARTED, Kind.WATCH_STOPPED, Kind.LEFT}


class Sent(NamedTuple):
    """An event as a page reports it. It gives the age, since the page's own clock may be wrong."""

    number: int
    kind: Kind
    age_s: float


def enrolments(session: Session, user: User) -> Sequence[Participant]:
    started = select(Participant).join(Study).where(Study.state != StudyState.DRAFT)
    return session.scalars(started.where(Participant.user == user).order_by(Study.id.desc())).all()


def find(session: Session, user: User, token: str) -> Read | None:
    """A read of the user's own that `open_next` has let them reach."""
    return session.scalar(
        select(Read)
        .join(Participant)
        .options(contains_eager(Read.participant).joinedload(Participant.study))
        .where(Read.token == token, Participant.user_id == user.id, Read.opened_at.is_not(None))
    )


def reads_of(person: Participant, phase: Phase) -> Select[Read]:
    return select(Read).filter_by(participant_id=person.id, phase=phase).order_by(Read.position)


def total(session: Session, read: Read) -> int:
    """The number of slides that count in the read's phase."""
    last = select(func.max(Read.position))
    return session.scalar(last.filter_by(participant_id=read.participant_id, phase=read.phase)) or 0


def is_live(read: Read) -> bool:
    """An answered slide is out of sight again: a second look would be untimed, and remembered."""
    return read.answer is None and _is_reading(read.participant)


def is_on_screen(read: Read) -> bool:
    """Images that a page had already asked for when it sent its answer are still served."""
    just_answered = read.answered_at is not None and changes.now() - read.answered_at < _IN_FLIGHT
    return read.phase is not Phase.MICROSCOPE and (is_live(read) or just_answered)


def _is_reading(person: Participant) -> bool:
    return person.study.state is StudyState.RUNNING and person.withdrawn_at is None


def open_next(session: Session, person: Participant, phase: Phase) -> Read | None:
    """The only way to a slide, and so the place where order, dates and washout hold."""
    locked(session, Participant, person.id)
    standing = next((s for s in schedule.standings(session, person) if s.phase is phase), None)
    if standing is None or standing.next_read_id is None:
        return None
    read = session.get_one(Read, standing.next_read_id)
    if read.opened_at is None:
        now = changes.now()
        for before in schedule.seen(session, person, read.slide.scan_id).values():
            read.washout_days = round((now - before) / timedelta(days=1), 3)
        read.opened_at = read.last_seen_at = now
    return read


def open_tab(session: Session, read: Read) -> str:
    """Each load of the reading page has a name of its own for its events."""
    tab = secrets.token_hex(4)
    _keep(session, read, tab, [Sent(0, Kind.OPENED, 0)])
    return tab


def record(session: Session, read: Read, tab: str, sent: Sequence[Sent]) -> None:
    locked(session, Read, read.id)
    allowed = _AT_THE_MICROSCOPE if read.phase is Phase.MICROSCOPE else _ON_SCREEN
    known = session.execute(select(ReadEvent.tab, ReadEvent.number).filter_by(read_id=read.id))
    kept = set(map(tuple, known))
    if (tab, 0) not in kept or any(each.kind not in allowed for each in sent):
        raise ScanroomError("The page sent clock events that do not fit this read. Reload it.")
    fresh = {each.number: each for each in sent if (tab, each.number) not in kept}
    if is_live(read) and len(kept) + len(fresh) <= MAX_EVENTS_PER_READ:
        _keep(session, read, tab, list(fresh.values()))


def _keep(session: Session, read: Read, tab: str, sent: Sequence[Sent]) -> None:
    read.last_seen_at = now = changes.now()
    at = session.scalar(select(func.max(ReadEvent.at)).filter_by(read_id=read.id, tab=tab)) or now
    for number, kind, age_s in sorted(sent):
        # However the network delayed them, a tab's events stay in their order.
        at = max(now - timedelta(seconds=age_s), at)
        session.add(
            ReadEvent(read_id=read.id, tab=tab, number=number, kind=kind, at=at, received_at=now)
        )


def _events(session: Session, read: Read) -> list[clock.Event]:
    query = select(ReadEvent.at, ReadEvent.tab, ReadEvent.kind).filter_by(read_id=read.id)
    rows = session.execute(query.order_by(ReadEvent.at, ReadEvent.number))
    return [clock.Event(at.timestamp(), tab, kind) for at, tab, kind in rows]


def stopwatch(session: Session, read: Read) -> tuple[float, bool]:
    """The seconds on the microscope's stopwatch, and whether it is running."""
    events = [*_events(session, read), clock.Event(changes.now().timestamp(), "", Kind.OPENED)]
    return clock.reading_seconds(events) or 0, clock.stopwatch_runs(events)


def answer(
    session: Session,
    read: Read,
    tab: str,
    sent: Sequence[Sent],
    given: str,
    comment: str = "",
    typed_s: float | None = None,
) -> None:
    begin(session, read.participant.study, StudyState.RUNNING)
    record(session, read, tab, sent)
    if not is_live(read):
        raise ScanroomError("This slide has its answer already. Amend it from your list.")
    _check(read, given, typed_s)
    read.comment = checked(comment, "comment", needed=False)
    last = select(ReadEvent.number).filter_by(read_id=read.id, tab=tab)
    _keep(session, read, tab, [Sent(max(session.scalars(last)) + 1, Kind.ANSWERED, 0)])
    clocked = clock.reading_seconds(_events(session, read))
    if clocked and clocked > MAX_READ_S:
        clocked = None  # a forgotten stopwatch
    read.answer = read.first_answer = given
    read.answered_at = read.last_seen_at
    read.seconds, read.typed = typed_s or (clocked and round(clocked, 3)), typed_s is not None


def _check(read: Read, given: str, typed_s: float | None) -> None:
    if given not in ANSWERS:
        raise ScanroomError(f"An answer is one of {', '.join(ANSWERS)}.")
    if typed_s is not None and read.phase is not Phase.MICROSCOPE:
        raise ScanroomError("A time can be typed in for the microscope only.")
    if typed_s is not None and not 1 <= typed_s <= MAX_READ_S:
        raise ScanroomError("A time lies between 1 second and 4 hours. Leave it empty if unknown.")


def can_amend(session: Session, person: Participant, phase: Phase) -> bool:
    """Until a later phase begins: by then the reader may have seen the slide again, or the AI."""
    later = person.phases[person.phases.index(phase) + 1 :]
    begun = select(Read.id).where(
        Read.participant_id == person.id, Read.phase.in_(later), Read.opened_at.is_not(None)
    )
    return _is_reading(person) and not session.scalar(select(begun.exists()))


def amend(
    session: Session, read: Read, given: str, reason: str, typed_s: float | None = None
) -> None:
    person = read.participant
    begin(session, person.study, StudyState.RUNNING)
    locked(session, Read, read.id)
    if read.answer is None or not can_amend(session, person, read.phase):
        raise ScanroomError("An answer can be amended until you begin your next phase.")
    _check(read, given, typed_s)
    changed = [f"from {read.answer} to {given}"] if given != read.answer else []
    if typed_s is not None:
        clocked = "no time" if read.seconds is None else f"{read.seconds:.0f} s"
        changed.append(f"from {clocked} to a typed-in {typed_s:.0f} s")
        read.seconds, read.typed = typed_s, True
    if not changed:
        raise ScanroomError("That is the answer already. Choose another, or go back.")
    read.answer = given
    text = f"{person.code} amended {read.slide.code} in {read.phase.label} {' and '.join(changed)}."
    note(session, person.study, person.code, text, checked(reason, "reason"))
