"""The watcher's loop. Each folder has a thread, so that a share which hangs stops only itself."""

import logging
import threading
import time
from typing import NoReturn

from scanroom.config.names import printable
from scanroom.config.settings import Folder, Settings
from scanroom.errors import Outage
from scanroom.store import heartbeats
from scanroom.store.database import DATABASE_AWAY, Database, cause_of
from scanroom.watcher.events import Hints
from scanroom.watcher.examiner import Examiner
from scanroom.watcher.folder import FolderWatch

log = logging.getLogger(__name__)

_STEP_S = 0.1
_IDLE_SHARE = 0.02
"""Scans that nothing prompted take at most this share of a core, however large the folder."""
_PROMPTED_SHARE = 0.2


def watch(settings: Settings) -> NoReturn:
    database = Database.open(settings)
    settings.uploads.mkdir(exist_ok=True)
    with database.write() as session:
        earlier = [sign.name for sign in heartbeats.signs(session, heartbeats.WATCHER)]
        heartbeats.forget(session, heartbeats.WATCHER, earlier)
    for folder in settings.watched:
        threading.Thread(target=_Loop(settings, database, folder).run, daemon=True).start()
    while True:
        time.sleep(3600)


class _Loop:
    def __init__(self, settings: Settings, database: Database, folder: Folder) -> None:
        self._settings, self._database, self._folder = settings, database, folder
        self._hints, self._examiner = Hints(folder.path), Examiner()
        self._fault: str | None = None
        self._next_beat = 0.0

    def run(self) -> NoReturn:
        while True:
            try:
                self._follow(
                    FolderWatch(self._settings, self._database, self._folder, self._examiner)
                )
            except DATABASE_AWAY as error:
                log.warning("The database is away: %s", cause_of(error))
            except Exception:
                log.exception("Watching %s failed. Starting over.", self._folder.path)
            time.sleep(2)

    def _follow(self, watched: FolderWatch) -> NoReturn:
        scanned, cost_s, prompted = float("-inf"), 0.0, False
        self._beat(watched, self._fault)
        while True:
            if hinted := self._hints.take():
                watched.recheck(hinted)
                prompted = True
            idle_pause_s = max(self._settings.scan_interval_s, min(cost_s / _IDLE_SHARE, 20))
            if time.monotonic() - scanned >= (
                cost_s / _PROMPTED_SHARE if prompted else idle_pause_s
            ):
                started = time.thread_time()
                self._scan(watched)
                scanned, cost_s, prompted = time.monotonic(), time.thread_time() - started, False
            watched.admit_settled()
            self._examiner.stop_if_idle()
            self._beat(watched, self._fault)
            time.sleep(_STEP_S)
            if not (watched.expects_files or prompted):
                self._hints.arrived.wait(min(1, self._settings.scan_interval_s))

    def _scan(self, watched: FolderWatch) -> None:
        try:
            fault = watched.scan()
            self._hints.listen()
        except Outage as outage:
            fault = str(outage)
            self._hints.stop()
        self._beat(watched, fault)

    def _beat(self, watched: FolderWatch, fault: str | None) -> None:
        if fault != self._fault:
            log.warning("%s: %s", self._folder.path, fault or "The folder is back.")
        elif time.monotonic() < self._next_beat:
            return
        self._fault, self._next_beat = fault, time.monotonic() + heartbeats.INTERVAL_S
        detail = {
            "scanner": printable(self._folder.scanner_name),
            "files": watched.file_count,
            "fault": fault and printable(fault),
        }
        with self._database.write() as session:
            heartbeats.beat(session, heartbeats.WATCHER, printable(str(self._folder.path)), detail)
