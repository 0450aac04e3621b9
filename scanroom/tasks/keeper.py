"""Looks after one attempt: renews its lease, and ends the process when it passes a limit."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from scanroom.config.settings import Settings
from scanroom.store import ledger
from scanroom.store.database import DATABASE_AWAY, Database

log = logging.getLogger(__name__)

_LIMIT_CHECK_S = 0.05


class TakenAway(Exception):
    """The job was cancelled, or given to another worker."""


class Keeper:
    def __init__(self, settings: Settings, database: Database, claim: ledger.Claim) -> None:
        self._settings, self._database, self._claim = settings, database, claim
        self._time_limit_s = claim.params.get("time_limit_s", settings.time_limit_s)
        self._fraction = 0.0
        self._over = threading.Event()
        self._taken_away = False

    def progress(self, fraction: float) -> None:
        if self._taken_away:
            raise TakenAway
        self._fraction = float(fraction)

    @contextmanager
    def keeping(self) -> Iterator[None]:
        # Two threads, so that a database which does not answer cannot suspend the limits.
        for duty in (self._renew_lease, self._enforce_limits):
            threading.Thread(target=duty, daemon=True).start()
        try:
            yield
        finally:
            self._over.set()

    def _renew_lease(self) -> None:
        lease_s = self._settings.lease_s
        while not self._taken_away and not self._over.wait(min(1, lease_s / 5)):
            with suppress(*DATABASE_AWAY), self._database.write() as session:
                self._taken_away = not ledger.renew(session, self._claim, lease_s, self._fraction)
        if not self._over.wait(lease_s):
            self._abort("The work went on after its job was taken away.")

    def _enforce_limits(self) -> None:
        process, started = psutil.Process(), time.monotonic()
        limit_mb = self._settings.memory_limit_mb
        while not self._over.wait(_LIMIT_CHECK_S):
            if process.memory_info().rss > limit_mb * 2**20:
                self._abort(f"It needed more than the memory limit of {limit_mb} MB.")
            if time.monotonic() - started > self._time_limit_s:
                self._abort(f"It ran past the time limit of {self._time_limit_s:g} s.")

    def _abort(self, reason: str) -> None:
        """Native code cannot be interrupted, so the process goes. The supervisor starts another."""
        log.error("Job %d, %s: %s", self._claim.job_id, self._claim.stage, reason)
        threading.Timer(1, os._exit, [1]).start()
        try:
            with self._database.write() as session:
                ledger.fail(session, self._claim, reason, self._settings.retry_backoff_s)
        finally:
            os._exit(1)
