"""What `scanroom doctor` checks. A check returns what it found, or raises with the remedy."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import func, select

from scanroom.config import Specimen
from scanroom.config.settings import Folder, Settings
from scanroom.errors import ScanroomError
from scanroom.grading.runners import load_model
from scanroom.store import alarms, artifacts, heartbeats, ledger, models, soundness
from scanroom.store.database import Database, cause_of
from scanroom.store.tables.scans import Scan
from scanroom.tasks.broker import celery_app, message_count
from scanroom.tasks.crew import usable_gpus

_FAULTS_NAMED = 3


@dataclass(frozen=True)
class Finding:
    check: str
    level: Literal["ok", "note", "fault"]
    detail: str


def run_checks(settings: Settings, progress: Callable[[float], None]) -> Iterator[Finding]:
    for folder in settings.folders:
        yield _try("folder", partial(_folder, folder))
    yield _try("gpu", partial(_gpu, settings))
    try:
        database = Database.open(settings, create=False)
    except Exception as error:  # A damaged database raises whatever its driver likes.
        yield Finding("database", "fault", cause_of(error))
        return
    yield _try("database", partial(_database, database))
    yield _try("broker", partial(_broker, settings))
    yield _try("model", partial(_model, settings, database))
    yield _try("disk", partial(_disk, settings))
    yield _try("artifacts", partial(_artifacts, settings, database, progress))
    with database.read() as session:
        for sign in heartbeats.signs(session, heartbeats.WATCHER):
            if sign.alive and not sign.detail["fault"]:
                yield Finding("watcher", "ok", f"{sign.name}, {sign.detail['files']} slide files.")
        for alarm in alarms.alarms(session, settings):
            yield Finding("running", "note", f"{alarm.text} {alarm.remedy}")


def _try(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except Exception as error:  # Any failure is the finding, and the other checks still run.
        return Finding(name, "fault", cause_of(error))


def _folder(folder: Folder) -> str:
    try:
        os.scandir(folder.path).close()
    except OSError as error:
        raise ScanroomError(f"{folder.path}: {error.strerror}. Create or mount it.") from None
    return f"{folder.path} can be read."


def _database(database: Database) -> str:
    with database.engine.connect() as connection:
        _refuse(soundness.record_faults(connection), "Restore a backup.")
        count = connection.scalar(select(func.count(Scan.id)))
    return f"{database.engine.dialect.name}, {count} slides, records agree."


def _broker(settings: Settings) -> str:
    app = celery_app(settings)
    waiting = sum(message_count(app, queue) for queue in ledger.QUEUES)
    return f"{'Redis' if settings.broker_url else 'Embedded'}, {waiting} messages waiting."


def _model(settings: Settings, database: Database) -> str:
    with database.read() as session:
        bundles = {kind: models.resolve(session, settings, None, kind) for kind in Specimen}
    names = {kind: load_model(bundle, "cpu").spec.name for kind, bundle in bundles.items()}
    return "; ".join(f"{kind}: {name}" for kind, name in names.items()) + "."


def _gpu(settings: Settings) -> str:
    gpus = usable_gpus(settings)
    if not gpus:
        return "None in use. Grading runs on the CPU."
    if load_model(None, "gpu").device != "gpu":
        raise ScanroomError('Keras cannot use the GPU. Check the driver, and reinstall ".[gpu]".')
    return f"Keras runs on GPU {', '.join(gpus)}."


def _disk(settings: Settings) -> str:
    artifacts.require_free_disk(settings)
    tempfile.TemporaryFile(dir=settings.data).close()
    return (
        f"{settings.data} is writable, with {artifacts.free_disk_mb(settings) / 1024:.1f} GB free."
    )


def _artifacts(settings: Settings, database: Database, progress: Callable[[float], None]) -> str:
    with database.engine.connect() as connection:
        faults = soundness.artifact_faults(connection, settings, progress)
        _refuse(faults, "Copy them from a backup, or regrade their slides.")
    return "Every stored file matches the database."


def _refuse(faults: Iterable[str], remedy: str) -> None:
    if found := list(faults):
        more = f"; and {len(found) - _FAULTS_NAMED} more" if len(found) > _FAULTS_NAMED else ""
        raise ScanroomError(f"{'; '.join(found[:_FAULTS_NAMED])}{more}. {remedy}")
