"""Erasing a slide on request: all that any part of Scanroom stored about it."""

from contextlib import suppress

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.names import printable
from scanroom.config.settings import Settings
from scanroom.store import artifacts, audit, manifest, studies
from scanroom.store.database import locked
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import File, Scan


def erase(session: Session, settings: Settings, scan: Scan) -> None:
    """A scanner's file is left alone. An uploaded one is Scanroom's own copy, and goes."""
    locked(session, Scan, scan.id)
    studies.release_scan(session, scan.id)
    files = session.scalars(select(File).filter_by(scan_id=scan.id)).all()
    uploaded = {f: f.path for f in files if f.path and f.path.is_relative_to(settings.uploads)}
    # A file that was renamed or copied may be in a manifest under any of its names.
    for name in {scan.name, *(printable(f.path.name) for f in files if f.path)}:
        manifest.forget(session, name)
    audit.forget_details(session, scan.id)
    _leave_tombstone(session, settings, scan)
    # The scan's row stays as a tombstone, so nothing cascades by itself. Going by the keys covers
    # tables that are added later. `files` holds the hashes that keep the file from coming back.
    for table in reversed(Base.metadata.sorted_tables):
        for key in table.foreign_keys:
            owned = key.column.table is Scan.__table__ and key.ondelete == "CASCADE"
            if owned and table is not File.__table__:
                session.execute(delete(table).where(key.parent == scan.id))
    session.flush()
    for file, path in uploaded.items():
        file.gone = True
        path.unlink(missing_ok=True)
        if path.parent != settings.uploads:
            with suppress(OSError):
                path.parent.rmdir()


def _leave_tombstone(session: Session, settings: Settings, scan: Scan) -> None:
    """Remove a scan's results, artifacts and names, and keep only its row."""
    for job_id in session.scalars(select(Job.id).filter_by(scan_id=scan.id)).all():
        artifacts.remove_job(settings, job_id)
    scan.results.clear()
    session.flush()
    session.execute(delete(Job).filter_by(scan_id=scan.id))
    session.execute(update(File).filter_by(scan_id=scan.id).values(path=None))
    scan.name, scan.state, scan.reason = f"Erased slide {scan.id}", State.DONE, "Erased on request."
    scan.path = scan.case_name = scan.block = scan.stage = None
    scan.score = scan.grade_group = scan.tumour_percent = scan.qc_verdict = None
    scan.needs_review = scan.signed_off = scan.urgent = False
    scan.erased_at = scan.archived_at = utcnow()


def namesakes(session: Session, scan: Scan, visible: ColumnElement[bool]) -> int:
    """Other scans with this file name, which may be of the same glass."""
    others = select(func.count()).where(Scan.name == scan.name, Scan.id != scan.id, visible)
    return session.execute(others).scalar_one()


def flush_log(session: Session) -> None:
    """After the commit: SQLite's write-ahead log would keep the old pages for a while."""
    connection = session.connection()
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
