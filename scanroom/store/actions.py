"""What a person can ask of a slide. Each refuses with a reason when it does not apply."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config import State, require_pixel_size
from scanroom.config.names import printable
from scanroom.errors import ScanroomError
from scanroom.store import ledger
from scanroom.store.database import locked
from scanroom.store.intake import path_key
from scanroom.store.tables.scans import File, Scan


def find(session: Session, id_or_name: str) -> Scan:
    """A scan by its id, by its file's path, or by its name where that is unambiguous."""
    if id_or_name.isascii() and id_or_name.isdigit() and len(id_or_name) < 10:
        condition = Scan.id == int(id_or_name)
    elif "/" in id_or_name:
        path = Path(id_or_name)
        key = path_key(path.parent.resolve() / path.name)
        condition = Scan.id.in_(select(File.scan_id).filter_by(key=key))
    else:
        condition = Scan.name == printable(id_or_name)
    scans = session.scalars(select(Scan).where(condition).order_by(Scan.id)).all()
    if not scans:
        raise ScanroomError(f"{id_or_name} is no slide's id or name. `scanroom status` lists them.")
    if len(scans) > 1:
        ids = ", ".join(str(scan.id) for scan in scans)
        raise ScanroomError(f"{id_or_name} names several scans. Give one of their ids: {ids}.")
    return scans[0]


def in_states(session: Session, states: Sequence[State]) -> list[int]:
    """The ids of the slides in these states, leaving out the archived."""
    wanted = Scan.state.in_(states), Scan.archived_at.is_(None)
    return list(session.scalars(select(Scan.id).where(*wanted).order_by(Scan.id)))


def retry(session: Session, scan: Scan) -> None:
    """Give a held or failed slide three fresh attempts."""
    _lock_idle(session, scan)
    if scan.state == State.DONE:
        raise ScanroomError(f"{scan.name} is done. Regrade it to run it again.")
    ledger.resubmit_slide(session, scan)


def regrade(session: Session, scan: Scan, model: str | None = None) -> None:
    """Run the slide again, with the active model or a named one. Earlier results are kept."""
    _lock_idle(session, scan)
    ledger.submit_slide(session, scan, model)


def cancel(session: Session, scan: Scan) -> None:
    locked(session, Scan, scan.id)
    job = ledger.last_slide_job(session, scan)
    if job is None or not ledger.cancel(session, job.id, "Cancelled. Retry it to continue."):
        raise ScanroomError(f"{scan.name} is {scan.state}, so there is nothing to cancel.")


def set_urgent(session: Session, scan: Scan, urgent: bool = True) -> None:
    locked(session, Scan, scan.id)
    scan.urgent = urgent
    ledger.rerank(session, scan)


def set_pixel_size(session: Session, scan: Scan, mpp: float) -> None:
    """Give a slide its pixel size in µm, and run it with that."""
    require_pixel_size(mpp)
    _lock_idle(session, scan)
    scan.mpp = mpp
    ledger.resubmit_slide(session, scan)


def _lock_idle(session: Session, scan: Scan) -> None:
    """Lock a scan that can start a job."""
    locked(session, Scan, scan.id)
    if scan.state in ledger.ACTIVE:
        raise ScanroomError(f"{scan.name} is already {scan.state}. Wait for it, or cancel it.")
    if scan.erased_at:
        raise ScanroomError(f"{scan.name} cannot run again: its data was erased.")
    if scan.content_id is None:
        raise ScanroomError(
            f"{scan.name} is not a complete slide. Copy it again; it is picked up by itself."
        )
    if scan.path is None:
        raise ScanroomError(f"The file of {scan.name} is gone. Put it back in a watched folder.")
