"""One attempt at one stage: claim it, run it, and tell the ledger how it went."""

import errno
import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.names import printable
from scanroom.config.settings import Settings
from scanroom.errors import Outage, ScanroomError, SlideHeld
from scanroom.store import artifacts, ledger
from scanroom.store.database import DATABASE_AWAY, Database, cause_of
from scanroom.store.tables.jobs import Job
from scanroom.tasks.keeper import Keeper, TakenAway
from scanroom.tasks.kinds import FileMissing, Work, kind_named

log = logging.getLogger(__name__)


_OUTAGE_ERRORS = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EBUSY, errno.EAGAIN),
    *(errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT, errno.EHOSTDOWN),
    *(errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ECONNRESET, errno.ENODEV),
}


def run_attempt(
    settings: Settings, database: Database, worker: str, job_id: int, stage: str
) -> bool:
    """True if the stage was committed, so that the chain may go on."""
    claim = _until_stored(
        database, lambda session: ledger.claim(session, job_id, stage, worker, settings.lease_s)
    )
    if claim is None:
        return False
    out = artifacts.attempt_folder(settings, job_id, stage, claim.attempt)
    keeper = Keeper(settings, database, claim)
    with keeper.keeping():
        try:
            if _run_and_commit(Work(settings, database, claim, out, keeper.progress)):
                return True
        except TakenAway:
            pass
        except Exception as error:
            _until_stored(database, _response_to(error, settings, claim))
    _discard(settings, database, claim, out)
    return False


def run_due_jobs(settings: Settings, database: Database, worker: str) -> None:
    """Run every due job, and those that it queues, in this process and with no broker."""
    while True:
        with database.read() as session:
            slides = ledger.next_to_send(session, window=1000)
            jobs = slides or ledger.due_in_background(session, ledger.QUEUES, limit=1000)
        if not jobs:
            return
        for job in jobs:
            for stage, _ in job.stages:
                if not run_attempt(settings, database, worker, job.id, stage):
                    break


def _run_and_commit(work: Work) -> bool:
    settings, claim = work.settings, work.claim
    artifacts.require_free_disk(settings)
    artifacts.remove_abandoned(settings, claim.job_id, claim.attempt, set(claim.folders.values()))
    work.out.mkdir(parents=True)
    kind = kind_named(claim.kind)
    outcome = kind.run(work)
    output = artifacts.seal(settings, work.out)

    def commit(session: Session) -> bool:
        job = ledger.commit(session, claim, output)
        if job and job.state == State.DONE:
            kind.record(session, job, outcome)
        return job is not None

    return _until_stored(work.database, commit)


def _response_to(
    error: Exception, settings: Settings, claim: ledger.Claim
) -> Callable[[Session], None]:
    """Decide whose fault an error is: the surroundings', the slide's, or perhaps chance."""
    reason, delay_s = printable(cause_of(error)), settings.retry_backoff_s
    if isinstance(error, FileMissing):
        return lambda session: ledger.await_file(session, claim, delay_s)
    if outage := _outage_behind(error, settings):
        return lambda session: ledger.postpone(session, claim, printable(outage), delay_s)
    if isinstance(error, ScanroomError):
        state = State.HELD if isinstance(error, SlideHeld) else State.FAILED
        return lambda session: ledger.end(session, claim, state, reason)
    log.error("Job %d failed at %s", claim.job_id, claim.stage, exc_info=error)
    reason = f"Unexpected {type(error).__name__}: {reason[:300].rstrip('.')}."
    return lambda session: ledger.fail(session, claim, reason, delay_s)


def _outage_behind(error: Exception, settings: Settings) -> str | None:
    if isinstance(error, Outage):
        return str(error)
    if isinstance(error, DATABASE_AWAY):
        return "The database was away. It will be tried again."
    if isinstance(error, OSError) and error.errno in _OUTAGE_ERRORS:
        return f"A disk or share is not usable: {error}. It will be tried again."
    try:
        artifacts.require_free_disk(settings)  # Image writers hide a full disk in their own errors.
    except Outage as outage:
        return str(outage)
    return None


def _discard(settings: Settings, database: Database, claim: ledger.Claim, out: Path) -> None:
    """Remove the attempt's folder, unless its commit went through and only the reply was lost."""

    def committed(session: Session) -> dict[str, Any]:
        job = session.get(Job, claim.job_id)
        return job.folders if job else {}

    if out not in {
        settings.artifacts / name for name in _until_stored(database, committed).values()
    }:
        shutil.rmtree(out, ignore_errors=True)


def _until_stored[T](database: Database, change: Callable[[Session], T]) -> T:
    """Outlast a database outage, so that finished work is not thrown away."""
    while True:
        try:
            with database.write() as session:
                return change(session)
        except DATABASE_AWAY as error:
            log.warning("The database is away: %s", cause_of(error))
            time.sleep(2)
