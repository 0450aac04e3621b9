"""What every change to a study does: hold its lock, read its clock and write its log."""

from datetime import datetime

from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.store.database import locked
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.studies import LogEntry, Study, StudyState

MAX_REASON_LENGTH = 1000

_REFUSALS = {
    StudyState.DRAFT: "The study has not started yet.",
    StudyState.RUNNING: "The study has started, so its protocol is frozen.",
    StudyState.CLOSED: "The study is closed.",
}


def now() -> datetime:
    """The one clock of washouts, deadlines and reading times."""
    return utcnow()


def begin(session: Session, study: Study, *allowed: StudyState) -> None:
    """Changes to one study queue up here, so an answer cannot slip past a close."""
    if locked(session, Study, study.id) is None:
        raise ScanroomError("The study was deleted meanwhile.")
    if allowed and study.state not in allowed:
        raise ScanroomError(_REFUSALS[study.state])
    study.revision += 1


def note(
    session: Session,
    study: Study,
    author: str,
    text: str,
    reason: str = "",
    *,
    deviation: bool = False,
) -> None:
    session.add(
        LogEntry(
            study_id=study.id,
            at=now(),
            author=author,
            text=text,
            reason=reason,
            deviation=deviation,
        )
    )


def checked(text: str, what: str, limit: int = MAX_REASON_LENGTH, *, needed: bool = True) -> str:
    text = text.strip()
    if needed and not text:
        raise ScanroomError(f"Give a {what}.")
    if len(text) > limit:
        raise ScanroomError(f"Shorten the {what} to {limit:,} characters.")
    return text
