"""Every slide's state for the command line, and finding slides by what a person types."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.errors import ScanroomError
from scanroom.store.intake import printable
from scanroom.store.tables.scans import File, Result, Scan

_ROWS_AT_A_TIME = 500


def statuses(session: Session, states: Sequence[State] = ()) -> Iterator[dict[str, Any]]:
    """Oldest first, and streamed, because an archive's results do not fit in memory."""
    copies = _names_of_copies(session)
    newest = select(func.max(Result.id)).where(Result.scan_id == Scan.id).correlate(Scan)
    rows = session.execute(
        select(Scan.id, Scan.name, Scan.state, Scan.stage, Scan.reason, Result.document)
        .outerjoin(Result, Result.id == newest.scalar_subquery())
        .where(Scan.erased_at.is_(None), Scan.state.in_(states or list(State)))
        .order_by(Scan.id)
        .execution_options(yield_per=_ROWS_AT_A_TIME)
    )
    for scan_id, name, state, stage, reason, document in rows:
        yield {
            "id": scan_id,
            "name": name,
            "also_named": sorted(copies.get(scan_id, set()) - {name}),
            "state": state,
            "stage": stage,
            "reason": reason,
            "result": document,
        }


def find(session: Session, id_or_name: str) -> Scan:
    """A scan by its id, or by its file's name where that is unambiguous."""
    by_id = id_or_name.isascii() and id_or_name.isdigit() and len(id_or_name) < 10
    condition = Scan.id == int(id_or_name) if by_id else Scan.name == printable(id_or_name)
    scans = session.scalars(select(Scan).where(condition).order_by(Scan.id)).all()
    if not scans:
        raise ScanroomError(f"{id_or_name} is no slide's id or name. `scanroom status` lists them.")
    if len(scans) > 1:
        ids = ", ".join(str(scan.id) for scan in scans)
        raise ScanroomError(f"{id_or_name} names several scans. Give one of their ids: {ids}.")
    return scans[0]


def in_states(session: Session, states: Sequence[State]) -> list[int]:
    """The ids of complete slides in these states, leaving out the archived."""
    wanted = Scan.state.in_(states), Scan.content_id.is_not(None), Scan.archived_at.is_(None)
    return list(session.scalars(select(Scan.id).where(*wanted).order_by(Scan.id)))


def _names_of_copies(session: Session) -> dict[int, set[str]]:
    with_several = select(File.scan_id).group_by(File.scan_id).having(func.count() > 1)
    files = select(File.scan_id, File.path).where(File.scan_id.in_(with_several))
    names = defaultdict(set)
    for scan_id, path in session.execute(files):
        if path:
            names[scan_id].add(printable(path.name))
    return names
