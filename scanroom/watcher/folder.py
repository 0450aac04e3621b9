"""Keeps the store in step with one watched folder."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from scanroom.config.settings import Folder, Settings
from scanroom.store import intake
from scanroom.store.database import Database, batches
from scanroom.watcher.arrivals import Arrivals
from scanroom.watcher.examiner import Examiner
from scanroom.watcher.tree import Tree, stamp_of

_STATS_PER_SCAN = 1000
"""A file overwritten by another host changes no name. So each scan stats some, in turn."""
_ROWS_PER_TRANSACTION = 100


class FolderWatch:
    """After a database error its memory may be ahead of the store: make a new one."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        folder: Folder,
        examiner: Examiner,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._database, self._folder = database, folder
        others = {other.path for other in settings.watched} - {folder.path}
        self._tree = Tree(folder.path, excluded=others | {settings.data})
        self._arrivals = Arrivals(settings, database, folder, examiner, clock)
        self._admitted: dict[str, str] = {}
        self._unstamped: set[str] = set()
        self._sweep: list[str] = []
        with database.write() as session:
            intake.give_fallback(session, folder)
        with database.read() as session:
            self._remembered = intake.present_files(session, folder)

    @property
    def file_count(self) -> int:
        return len(self._admitted) + len(self._arrivals)

    @property
    def expects_files(self) -> bool:
        return len(self._arrivals) > 0

    def scan(self) -> str | None:
        """Walk the folder. Returns a fault short of an outage, if there is one."""
        changes = self._tree.walk(had_files=bool(self.file_count or self._remembered))
        for path in changes.vanished:
            self._admitted.pop(path, None)
            self._arrivals.discard(path)
            self._unstamped.discard(path)
        new = [path for path in changes.appeared if not self._recall(path)]
        self._announce({*new, *self._unstamped})
        gone = [intake.path_key(path) for path in changes.vanished]
        if not changes.fault:
            gone += self._remembered
            self._remembered = {}
        for batch in batches(gone, _ROWS_PER_TRANSACTION):
            with self._database.write() as session:
                for key in batch:
                    intake.vanish(session, key)
        self._sweep = self._sweep or list(self._admitted)
        self.recheck(self._sweep[-_STATS_PER_SCAN:])
        del self._sweep[-_STATS_PER_SCAN:]
        return changes.fault

    def recheck(self, paths: Iterable[str]) -> None:
        """Notice admitted files that have been overwritten."""
        known = (path for path in paths if path in self._admitted)
        self._announce(
            {path for path in known if stamp_of(path) not in (self._admitted[path], None)}
        )

    def admit_settled(self) -> None:
        self._admitted.update(self._arrivals.step())

    def _recall(self, path: str) -> bool:
        """Whether the file was admitted before this watch began."""
        stamp = self._remembered.pop(intake.path_key(path), None) if self._remembered else None
        if stamp:
            self._admitted[path] = stamp
        return bool(stamp)

    def _announce(self, paths: set[str]) -> None:
        self._unstamped -= paths
        for batch in batches(sorted(paths), _ROWS_PER_TRANSACTION):
            stamps = {path: stamp_of(path) for path in batch}  # Not while holding the write lock.
            with self._database.write() as session:
                for path, stamp in stamps.items():
                    self._admitted.pop(path, None)
                    if stamp is None:
                        self._unstamped.add(path)
                    elif intake.announce(session, self._folder, Path(path), stamp):
                        self._arrivals.add(path, stamp)
                    else:
                        self._admitted[path] = stamp
