"""The Celery task that runs a stage, and the worker process around it."""

import logging
import os
import socket
import threading
import time
import warnings
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from celery import Celery, shared_task, signals
from celery.exceptions import Ignore, SecurityWarning

from scanroom.config.logs import start_logging
from scanroom.config.settings import Settings, load_settings
from scanroom.store import heartbeats, ledger
from scanroom.store.database import DATABASE_AWAY, Database
from scanroom.tasks.attempt import run_attempt
from scanroom.tasks.broker import celery_app, message_count
from scanroom.tasks.crew import STAGE_TASK, Post, worker_name
from scanroom.tasks.hearing import Hearing
from scanroom.tasks.kinds import kind_named
from scanroom.tasks.pulse import start_pulse

log = logging.getLogger(__name__)


def work(settings: Settings) -> None:
    """Serve the post that the environment names, until the process is ended."""
    post = Post.from_environment()
    # Its advice for root, to pass --uid, is for an option that `scanroom` does not have.
    warnings.simplefilter("ignore", SecurityWarning)
    celery_app(settings).Worker(
        hostname=f"{post.queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[post.queue],
        pool_cls="prefork",
        concurrency=1,
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


@shared_task(name=STAGE_TASK)  # type: ignore[untyped-decorator]
def run_stage(job_id: int, stage: str) -> None:
    settings, database = _connected()
    with _hearing.working():
        if not run_attempt(settings, database, worker_name(), job_id, stage):
            raise Ignore  # Ends the chain. The dispatcher starts another when the job is due.


@cache
def _connected() -> tuple[Settings, Database]:
    settings = load_settings()
    return settings, Database(settings)


@cache
def _app() -> Celery:
    return celery_app(_connected()[0])


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _log_as_the_other_roles_do(**_: Any) -> None:
    start_logging(f"{Post.from_environment().queue} worker")


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _report_for_duty(**_: Any) -> None:
    start_pulse()
    threading.Thread(target=_keep_beating, args=[_connected()[1]], daemon=True).start()
    kind_named(ledger.SLIDE)  # Load the image libraries before the first slide has to wait for it.
    threading.Thread(target=_leave_if_deaf, daemon=True).start()


def _keep_beating(database: Database) -> None:
    post = Post.from_environment()
    detail = {"queue": post.queue, "device": post.device, "pid": os.getpid()}
    while True:
        with suppress(*DATABASE_AWAY), database.write() as session:
            heartbeats.beat(session, heartbeats.WORKER, worker_name(), detail)
        time.sleep(heartbeats.INTERVAL_S)


def _messages_wait() -> bool:
    queue = Post.from_environment().queue
    try:
        with _connected()[1].read() as session:
            expected = any(job.queue == queue for job in ledger.sent(session))
        return expected and message_count(_app(), queue) > 0
    except Exception:  # With the database or the broker away, nothing can be told.
        return False


_hearing = Hearing(_messages_wait)


def _leave_if_deaf() -> NoReturn:
    while not _hearing.is_deaf():
        time.sleep(heartbeats.INTERVAL_S)
    log.warning("Messages are waiting, and none arrives. Leaving, to be started again.")
    os._exit(1)
