"""Whether the stored rows agree with each other, and with the files that they name."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, exists, func, select, text

from scanroom.config import State
from scanroom.config.paths import is_file
from scanroom.config.settings import Settings
from scanroom.store import artifacts, ledger
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Result, Scan


def committed_files(connection: Connection) -> Iterator[tuple[str, str]]:
    """Every artifact's path and checksum, in the order of their jobs."""
    for checksums in connection.scalars(
        select(Job.checksums).order_by(Job.id).execution_options(yield_per=1000)
    ):
        yield from checksums.items()


def artifact_faults(
    connection: Connection, settings: Settings, progress: Callable[[float], None]
) -> Iterator[str]:
    last_job = connection.scalar(select(func.max(Job.id))) or 1
    for name, expected in committed_files(connection):
        progress(min(1, int(name.split("/")[1]) / last_job))
        path = settings.artifacts / name
        if not is_file(path):
            yield f"{path} is missing"
        elif artifacts.checksum(path) != expected:
            yield f"{path} has changed"


def record_faults(connection: Connection) -> Iterator[str]:
    if connection.dialect.name == "sqlite":
        yield from (line for line in connection.scalars(text("PRAGMA quick_check")) if line != "ok")
    has_result = exists().where(Result.scan_id == Scan.id)
    has_job = exists().where(Job.scan_id == Scan.id, Job.state.in_(ledger.ACTIVE))
    for fault, conditions in {
        "is done but has no result": (
            Scan.state == State.DONE,
            Scan.erased_at.is_(None),
            ~has_result,
        ),
        "is queued but has no job": (Scan.state.in_(ledger.ACTIVE), ~has_job),
    }.items():
        for scan_id in connection.scalars(select(Scan.id).where(*conditions)):
            yield f"slide {scan_id} {fault}"
