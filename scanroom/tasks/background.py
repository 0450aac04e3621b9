"""Runs the jobs that no slide should wait for: fine-tuning, comparing and active learning.

Each worker has such a process beside it, which exists only while there is work for it. It reads
the ledger itself: jobs that take minutes gain nothing from a broker.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scanroom.config.settings import Settings
from scanroom.store import ledger
from scanroom.store.database import DATABASE_AWAY, Database
from scanroom.store.tables.jobs import Job
from scanroom.tasks.attempt import run_attempt
from scanroom.tasks.crew import Post, worker_name

PATIENCE = 8
"""Its lease is this many times a slide's: on busy cores it may get no turn for a while."""

_NICENESS = 10
_POLL_S = 1
_LINGER_S = 10


def work(settings: Settings) -> None:
    """Serve the post that the environment names, and return once it has been idle a while."""
    os.nice(_NICENESS)
    settings = settings.model_copy(update={"lease_s": settings.lease_s * PATIENCE})
    database, queue = Database(settings), Post.from_environment().queue
    idle_since = time.monotonic()
    while time.monotonic() - idle_since < _LINGER_S:
        if job := _next_job(database, queue):
            run_attempt(settings, database, worker_name(), job.id, job.stage)
            idle_since = time.monotonic()
        else:
            time.sleep(_POLL_S)


@contextmanager
def demand(database: Database, queue: str) -> Iterator[threading.Event]:
    """Set while a job is due. A thread asks, so that a silent database holds up no supervisor."""
    due, over = threading.Event(), threading.Event()

    def keep_asking() -> None:
        while not over.wait(_POLL_S):
            (due.set if _next_job(database, queue) else due.clear)()

    asker = threading.Thread(target=keep_asking, daemon=True)
    asker.start()
    try:
        yield due
    finally:
        over.set()
        asker.join(_POLL_S)


def _next_job(database: Database, queue: str) -> Job | None:
    with suppress(*DATABASE_AWAY), database.read() as session:
        return next(iter(ledger.due_in_background(session, [queue], limit=1)), None)
    return None
