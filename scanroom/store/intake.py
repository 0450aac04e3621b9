"""What the watcher found: files, and the scans that they hold."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.names import printable
from scanroom.config.settings import Folder
from scanroom.store import ledger, manifest
from scanroom.store.database import locked
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.scans import File, Scan

ARRIVING = "Waiting for the copy to finish."
OVERDUE = "It is overdue; it will still be picked up if it becomes complete."


@dataclass(frozen=True)
class Content:
    """A complete slide."""

    id: str
    files: tuple[Path, ...]
    """The main file, then its companions."""
    size_bytes: int


def path_key(path: str | Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def present_files(session: Session, folder: Folder) -> dict[str, str | None]:
    """The stamp, by path key, of each file that was in the folder when it was last watched."""
    here = select(File.key, File.stamp).filter_by(folder_key=path_key(folder.path), gone=False)
    return dict(session.execute(here).all())


def give_fallback(session: Session, folder: Folder) -> None:
    """A pixel size that was added to a folder since also serves its slides that are not done."""
    if folder.fallback_mpp:
        here = Scan.id.in_(select(File.scan_id).filter_by(folder_key=path_key(folder.path)))
        lacking = update(Scan).where(here, Scan.state != State.DONE, Scan.fallback_mpp.is_(None))
        session.execute(lacking.values(fallback_mpp=folder.fallback_mpp))


def announce(session: Session, folder: Folder, path: Path, stamp: str) -> bool:
    """Note a new or changed file. False if it is a known file that has come back unchanged."""
    file = session.get(File, path_key(path))
    if file is None:
        file = File(key=path_key(path), scan=_waiting_scan(session, folder, path, previous=None))
        session.add(file)
    elif file.stamp == stamp:
        file.gone, file.folder_key = False, path_key(folder.path)
        _relink(session, file.scan_id)
        return False
    elif file.stamp is not None or file.scan.erased_at:
        earlier = file.scan_id
        file.scan, file.stamp = _waiting_scan(session, folder, path, previous=earlier), None
        _relink(session, earlier)
    file.path, file.folder_key, file.gone = path, path_key(folder.path), False
    file.scan.path = path
    return True


def delay(session: Session, path: Path, reason: str, deadline_s: float) -> None:
    """Say why a file is not complete yet. Past the deadline it needs a person."""
    scan = _unadmitted_scan(session, path)
    if scan and (utcnow() - scan.created_at).total_seconds() > deadline_s:
        _explain(scan, State.HELD, f"{reason} {OVERDUE}")
    elif scan:
        _explain(scan, State.WAITING, reason)


def reject(session: Session, path: Path, reason: str) -> None:
    """Say why a file is no slide. It is still admitted if it later becomes one."""
    if scan := _unadmitted_scan(session, path):
        _explain(scan, State.FAILED, reason)


def admit(session: Session, folder: Folder, path: Path, stamp: str, content: Content) -> None:
    """Queue a complete file, or join it to the scan that already has its content."""
    arrived = _unadmitted_scan(session, path)
    if arrived is None:
        return
    file = session.get_one(File, path_key(path))
    file.stamp = stamp
    if known := session.scalar(select(Scan).filter_by(content_id=content.id)):
        written_over = arrived.previous_id == known.id
        file.scan, file.path = known, None if known.erased_at else path
        session.flush()
        session.delete(arrived)
        _rejoin(session, known, file, written_over)
        return
    arrived.content_id, arrived.size_bytes = content.id, content.size_bytes
    if not arrived.erased_at:
        _name(session, arrived, content.files[0], folder)
        arrived.finished_at = arrived.archived_at = None
        ledger.submit_slide(session, arrived)
        _take_over_companions(session, arrived, content)


def vanish(session: Session, key: str) -> None:
    """Note that a file has left a folder which is itself still there."""
    file = session.get(File, key)
    if file is None:
        return
    if file.stamp is None and file.scan.state == State.WAITING:
        # A temporary name, or a copy that was called off before anyone had to look at it.
        scan = file.scan
        session.delete(file)
        session.flush()
        session.delete(scan)
    else:
        file.gone = True
        _relink(session, file.scan_id)


def _explain(scan: Scan, state: State, reason: str) -> None:
    if not scan.erased_at and (scan.state, scan.reason) != (state, printable(reason)):
        scan.state, scan.reason = state, printable(reason)
        scan.finished_at = None if state == State.WAITING else utcnow()


def _rejoin(session: Session, scan: Scan, file: File, written_over: bool) -> None:
    """A known scan has turned up in a file."""
    locked(session, Scan, scan.id)
    holder = session.get(File, path_key(scan.path)) if scan.path else None
    if holder and holder.folder_key != file.folder_key:
        scan.path = file.path  # After a restore or a remount, nobody watches the old one leave.
    _relink(session, scan.id)
    # A large file's identity is sampled, so a good copy over a damaged one may keep it.
    if written_over and scan.path and scan.state not in ledger.ACTIVE and _looked_damaged(scan):
        ledger.submit_slide(session, scan)


def _looked_damaged(scan: Scan) -> bool:
    findings = scan.result.document["qc"].get("findings", []) if scan.result else []
    return scan.state == State.FAILED or any(each["kind"] == "damaged" for each in findings)


def _take_over_companions(session: Session, scan: Scan, content: Content) -> None:
    """A late level makes a DICOM series a new scan, and its earlier files belong to that."""
    keys = [path_key(path) for path in content.files]
    earlier = File.key.in_(keys), File.stamp.is_not(None), File.scan_id != scan.id
    for file in session.scalars(select(File).where(*earlier)).all():
        scan.previous_id, file.scan = file.scan_id, scan
        _relink(session, scan.previous_id)


def _waiting_scan(session: Session, folder: Folder, path: Path, previous: int | None) -> Scan:
    scan = Scan(
        state=State.WAITING,
        reason=ARRIVING,
        previous_id=previous,
        scanner=printable(folder.scanner_name),
        specimen=folder.specimen,
        fallback_mpp=folder.fallback_mpp,
        priority=folder.priority,
    )
    _name(session, scan, path, folder)
    return scan


def _name(session: Session, scan: Scan, path: Path, folder: Folder) -> None:
    scan.path, scan.name = path, printable(path.name)
    match = folder.name_pattern and folder.name_pattern.search(printable(path.stem))
    if match and scan.case_name is None:
        scan.case_name, scan.block = match["case"], match.groupdict().get("block")
    manifest.apply(session, scan)


def _unadmitted_scan(session: Session, path: Path) -> Scan | None:
    scan_id = session.scalar(select(File.scan_id).filter_by(key=path_key(path), stamp=None))
    return None if scan_id is None else locked(session, Scan, scan_id)


def _relink(session: Session, scan_id: int) -> None:
    """Point a scan at a file that holds it now, and resume it if it was held for want of one."""
    scan = locked(session, Scan, scan_id)
    if scan is None or scan.erased_at:
        return
    paths = session.scalars(select(File.path).filter_by(scan_id=scan_id, gone=False)).all()
    if scan.path not in paths:
        scan.path = paths[0] if paths else None
    if scan.path:
        scan.name = printable(scan.path.name)
        if scan.reason == ledger.FILE_GONE:
            ledger.resubmit_slide(session, scan)
