"""Backups that are consistent while Scanroom runs, and that restore onto either database.

A backup is a folder: `scanroom.db`, one snapshot of every table as a SQLite file; `data/`, the
data folder's files; and `backup.json`, written last, with a checksum for each of them.

The snapshot comes first. Files are written before the rows that name them and are not changed
afterwards, so everything that the snapshot names is there to be copied.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Engine, Table, create_engine, delete, func, select, update

from scanroom import __version__
from scanroom.config.paths import is_file
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store import artifacts
from scanroom.store.database import Database, begin_writing
from scanroom.store.migrations import migrate
from scanroom.store.soundness import committed_files
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.jobs import Heartbeat
from scanroom.store.tables.scans import Scan

FORMAT = 1

_ROWS_AT_A_TIME = 1000
_NOT_COPIED = ("scanroom.db", "broker.db", "instance.lock", "secret-key", "artifacts", "incoming")

Progress = Callable[[float], None]


def back_up(settings: Settings, database: Database, target: Path, progress: Progress) -> list[str]:
    """Returns the artifacts that the database names but that are missing or damaged."""
    if target.resolve().is_relative_to(settings.data):
        raise ScanroomError(f"{target} is inside the data folder. Back up to somewhere else.")
    _require_empty(target, "Name a new folder for the backup.")
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    snapshot = _sqlite_engine(target / "scanroom.db")
    migrate(snapshot)
    _copy_tables(database.engine, snapshot)
    with snapshot.connect() as connection:
        expected = {f"artifacts/{name}": sha for name, sha in committed_files(connection)}
    snapshot.dispose()

    names = [*expected, *_other_files(settings)]
    checksums = {"scanroom.db": artifacts.checksum(target / "scanroom.db")}
    for index, name in enumerate(names):
        progress(index / len(names))
        try:
            checksums[f"data/{name}"] = _copy(settings.data / name, target / "data" / name)
        except FileNotFoundError:
            continue
    manifest = {
        "format": FORMAT,
        "scanroom": __version__,
        "created": utcnow().isoformat(),
        "checksums": checksums,
    }
    (target / "backup.json").write_text(json.dumps(manifest, indent=1))
    return [name for name, sha in expected.items() if checksums.get(f"data/{name}") != sha]


def restore(source: Path, settings: Settings, progress: Progress) -> int:
    """Fill an empty data folder and database. Returns the number of scans."""
    checksums = _read_manifest(source)
    _require_empty(settings.data, "Restore into a new data folder, named with --data.")
    for index, (name, expected) in enumerate(checksums.items()):
        progress(index / len(checksums) / 2)
        if not is_file(source / name) or artifacts.checksum(source / name) != expected:
            raise ScanroomError(f"{source / name} is missing or damaged. Use another backup.")
    database = Database.open(settings)
    try:
        with database.engine.connect() as connection:
            if any(connection.execute(select(table).limit(1)).first() for table in _tables()):
                raise ScanroomError(f"{database.engine.url} holds data. Restore into an empty one.")
        names = [name.removeprefix("data/") for name in checksums if name.startswith("data/")]
        for index, name in enumerate(names):
            progress(0.5 + index / len(names) / 2)
            _copy(source / "data" / name, settings.data / name)
        _restore_tables(source / "scanroom.db", settings, database)
        with database.read() as session:
            return session.execute(select(func.count(Scan.id))).scalar_one()
    finally:
        database.close()


def _restore_tables(snapshot_file: Path, settings: Settings, database: Database) -> None:
    """An older release's snapshot is migrated as a copy, so that the backup stays as it was."""
    working_copy = settings.data / "restoring.db"
    shutil.copyfile(snapshot_file, working_copy)
    snapshot = _sqlite_engine(working_copy)
    try:
        migrate(snapshot)
        _copy_tables(snapshot, database.engine)
    finally:
        snapshot.dispose()
        working_copy.unlink()


def _read_manifest(source: Path) -> dict[str, str]:
    try:
        manifest = json.loads((source / "backup.json").read_bytes())
        checksums: dict[str, str] = manifest["checksums"]
    except OSError, ValueError, KeyError:
        raise ScanroomError(
            f"{source} is not a finished backup: it has no whole backup.json."
        ) from None
    if manifest.get("format") != FORMAT:
        raise ScanroomError(f"{source} was made by a newer Scanroom. Upgrade this one.")
    if any(".." in Path(name).parts or "//" in name or name.startswith("/") for name in checksums):
        raise ScanroomError(f"{source}/backup.json names files outside the backup. Use another.")
    return checksums


def _require_empty(folder: Path, remedy: str) -> None:
    if folder.exists() and any(path.name != "lost+found" for path in folder.iterdir()):
        raise ScanroomError(f"{folder} is not empty. {remedy}")


def _other_files(settings: Settings) -> Iterator[str]:
    """All but what is copied another way or is disposable, and the scanners' own folders."""
    for path in sorted(settings.data.iterdir()):
        if not path.name.startswith(_NOT_COPIED):
            for file in [path, *path.rglob("*")]:
                scanners = any(file.is_relative_to(folder.path) for folder in settings.folders)
                if not scanners and is_file(file):
                    yield file.relative_to(settings.data).as_posix()


def _copy(source: Path, target: Path) -> str:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)
    return artifacts.checksum(target)


def _sqlite_engine(file: Path) -> Engine:
    return create_engine(URL.create("sqlite", database=str(file)))


def _tables() -> list[Table]:
    return [table for table in Base.metadata.sorted_tables if table is not Heartbeat.__table__]


def _copy_tables(source: Engine, target: Engine) -> None:
    if source.dialect.name == target.dialect.name == "sqlite":
        _copy_pages(source, target)
    else:
        _copy_rows(source, target)


def _copy_pages(source: Engine, target: Engine) -> None:
    """SQLite's own backup, in one step and so from one snapshot. It builds no index again."""
    with closing(source.raw_connection()) as reading, closing(target.raw_connection()) as writing:
        reading.backup(writing.driver_connection)
    with target.begin() as connection:
        connection.execute(delete(Heartbeat))


def _copy_rows(source: Engine, target: Engine) -> None:
    with source.connect() as reading, target.begin() as writing:
        if source.dialect.name == "sqlite":
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        begin_writing(writing)
        for table in _tables():
            in_order = select(table).order_by(*table.primary_key)
            rows = reading.execute(in_order.execution_options(yield_per=_ROWS_AT_A_TIME))
            # A scan may follow one with a higher id, which is not there yet.
            unlinked = {"previous_id": None} if table is Scan.__table__ else {}
            for batch in rows.mappings().partitions():
                writing.execute(table.insert(), [{**row, **unlinked} for row in batch])
            if (
                target.dialect.name == "postgresql"
                and (key := table.autoincrement_column) is not None
            ):
                sequence = func.pg_get_serial_sequence(table.name, key.name)
                writing.execute(select(func.setval(sequence, func.max(key))))
        for scan_id, previous_id in reading.execute(
            select(Scan.id, Scan.previous_id).where(Scan.previous_id.is_not(None))
        ):
            writing.execute(update(Scan).filter_by(id=scan_id).values(previous_id=previous_id))
