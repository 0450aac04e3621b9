"""Turns the ledger's rows into Celery chains, and takes back jobs whose worker is gone.

Only a small window of jobs is in the broker at a time, which gives priorities on any broker. Every
host with workers runs a dispatcher; the ledger's conditional updates let them work side by side.
"""

import logging
import time
from collections.abc import Sequence

from celery import chain
from sqlalchemy.exc import DatabaseError

from scanroom.config.settings import Settings
from scanroom.store import heartbeats, ledger
from scanroom.store.database import DATABASE_AWAY, Database, cause_of, now_s
from scanroom.store.tables.jobs import Job
from scanroom.tasks.broker import celery_app, message_count
from scanroom.tasks.crew import STAGE_TASK, is_dead_member

log = logging.getLogger(__name__)

_TICK_S = 0.2
_UPKEEP_S = 2
_RESEND_AFTER_S = 4
_FORGET_WORKER_AFTER_S = 300
_JOBS_PER_WORKER = 2


class Dispatcher:
    def __init__(self, settings: Settings, database: Database, crew: str) -> None:
        self._settings, self._database, self._crew = settings, database, crew
        self._app = celery_app(settings)
        self._window = 0
        self._leases_count_from = 0.0

    def run(self) -> None:
        next_upkeep = 0.0
        while True:
            try:
                if time.monotonic() >= next_upkeep:
                    self.upkeep()
                    next_upkeep = time.monotonic() + _UPKEEP_S
                self.send_due()
            except DATABASE_AWAY as error:
                log.warning("The database is away: %s", cause_of(error))
                # No worker could renew either. Give them one lease to do so before judging them.
                self._leases_count_from = time.monotonic() + _UPKEEP_S + self._settings.lease_s
                time.sleep(_UPKEEP_S)
            time.sleep(_TICK_S)

    def upkeep(self) -> None:
        self._count_workers()
        self._take_back_orphans()
        self._resend_lost()

    def send_due(self) -> None:
        with self._database.read() as session:
            jobs = ledger.next_to_send(session, self._window) if ledger.any_active(session) else []
        self._send(jobs)

    def _count_workers(self) -> None:
        with self._database.read() as session:
            signs = heartbeats.signs(session, heartbeats.WORKER)
        self._window = _JOBS_PER_WORKER * max(1, sum(sign.alive for sign in signs))
        if gone := [
            sign.name
            for sign in signs
            if sign.age_s > _FORGET_WORKER_AFTER_S or is_dead_member(self._crew, sign.name)
        ]:
            with self._database.write() as session:
                heartbeats.forget(session, heartbeats.WORKER, gone)

    def _take_back_orphans(self) -> None:
        with self._database.read() as session:
            jobs, now = ledger.running(session), now_s(session)
        for job in jobs:
            if is_dead_member(self._crew, job.worker):
                reason = "The worker crashed or was killed."
            elif (job.lease_end_s or 0) < now and time.monotonic() > self._leases_count_from:
                reason = "The worker stopped answering."
            else:
                continue
            log.warning("Job %d, %s: %s", job.id, job.stage, reason)
            with self._database.write() as session:
                ledger.take_back(session, job, reason, self._settings.retry_backoff_s)

    def _resend_lost(self) -> None:
        """Send again only while a queue is short of messages, so that copies cannot pile up."""
        with self._database.read() as session:
            jobs, now = ledger.sent(session), now_s(session)
        for queue in ledger.QUEUES:
            expected = [job for job in jobs if job.queue == queue]
            stale = [job for job in expected if now - (job.sent_s or 0) > _RESEND_AFTER_S]
            try:
                lost = len(expected) - message_count(self._app, queue) if stale else 0
            except Exception as error:  # Each broker's client has errors of its own.
                self._broker_failed(error)
                return
            self._send(stale[: max(lost, 0)])

    def _send(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            with self._database.write() as session:
                if not ledger.mark_sent(session, job):
                    continue
            links = [
                self._app.signature(STAGE_TASK, (job.id, stage), queue=queue, immutable=True)
                for stage, queue in job.stages
            ]
            try:
                chain(*links, app=self._app).apply_async()
            except Exception as error:
                self._broker_failed(error)
                return

    def _broker_failed(self, error: Exception) -> None:
        log.warning("The broker is away: %s", cause_of(error))
        if isinstance(error, DatabaseError):
            # The embedded broker's file is damaged. It holds only hints, so start a new one.
            self._settings.broker_file.unlink(missing_ok=True)
