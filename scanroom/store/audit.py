"""The log of who saw and changed what."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from scanroom.store import queries
from scanroom.store.tables.accounts import AuditEntry

COMMAND_LINE = "(command line)"
MAX_DETAIL_LENGTH = 1000


def record(
    session: Session,
    action: str,
    scan_id: int | None = None,
    detail: str = "",
    *,
    username: str = COMMAND_LINE,
    address: str = "",
) -> None:
    """Part of the caller's transaction, so that a change and its entry stand or fall together."""
    detail = detail[:MAX_DETAIL_LENGTH]
    session.add(
        AuditEntry(
            username=username, address=address, action=action, scan_id=scan_id, detail=detail
        )
    )


def entries(
    session: Session, conditions: Sequence[ColumnElement[bool]], limit: int
) -> Sequence[AuditEntry]:
    """Newest first."""
    newest = select(AuditEntry).where(*conditions).order_by(AuditEntry.id.desc())
    return session.scalars(newest.limit(limit)).all()


def actions(session: Session) -> list[str]:
    return queries.distinct(session, AuditEntry.action)


def forget_details(session: Session, scan_id: int) -> None:
    """For erasure: who did what and when stays, what they wrote goes."""
    session.execute(update(AuditEntry).filter_by(scan_id=scan_id).values(detail=""))
