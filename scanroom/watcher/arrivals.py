"""Files on their way in. One is admitted when it has stopped changing and proves to be whole."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scanroom.config.settings import Folder, Settings
from scanroom.store import intake
from scanroom.store.database import Database
from scanroom.store.ledger import MAX_FAILURES
from scanroom.watcher.examiner import Complete, Crashed, Examiner, Finding
from scanroom.watcher.tree import stamp_of

_LOOK_S = 0.25
_MAX_RETRY_S = 60
_MAX_RETRY_FAILED_S = 3600
"""Rarely, since an archive may hold thousands. But still: a slow share can make a file time out."""
_EXAMINING_PER_STEP_S = 1


@dataclass
class _Arrival:
    stamp: str
    examine_at: float
    look_at: float = 0
    refusals: int = 0
    crashes: int = 0
    series_stamps: tuple[str | None, ...] = ()


class Arrivals:
    """Settling is timed on our own clock: a share's may be hours off, and copies keep old times."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        folder: Folder,
        examiner: Examiner,
        clock: Callable[[], float],
    ) -> None:
        self._settings, self._database, self._folder = settings, database, folder
        self._examiner, self._clock = examiner, clock
        self._files: dict[str, _Arrival] = {}

    def __len__(self) -> int:
        return len(self._files)

    def add(self, path: str, stamp: str) -> None:
        self._files[path] = _Arrival(stamp, self._clock() + self._settings.settle_s)
        self._examiner.start()

    def discard(self, path: str) -> None:
        self._files.pop(path, None)

    def step(self) -> dict[str, str]:
        """Examine what has settled, for a short while. Returns the stamps of what was admitted."""
        for path, arrival in list(self._files.items()):
            if arrival.look_at <= self._clock():
                self._look_for_change(path, arrival)
        admitted, stop = {}, time.monotonic() + _EXAMINING_PER_STEP_S
        due = [item for item in self._files.items() if item[1].examine_at <= self._clock()]
        for path, arrival in sorted(due, key=lambda item: item[1].refusals):
            if time.monotonic() > stop:
                break
            if stamp_of(path) != arrival.stamp:
                continue
            finding = self._examiner.examine(Path(path))
            if stamp_of(path) == arrival.stamp and self._act_on(Path(path), arrival, finding):
                admitted[path] = self._files.pop(path).stamp
        return admitted

    def _look_for_change(self, path: str, arrival: _Arrival) -> None:
        stamp = stamp_of(path)
        if stamp in (arrival.stamp, None):
            pause_s = self._settings.scan_interval_s if arrival.refusals else _LOOK_S
            arrival.look_at = self._clock() + pause_s
        else:
            if arrival.refusals:
                self._delay(Path(path), intake.ARRIVING)
            self.add(path, stamp)

    def _act_on(self, path: Path, arrival: _Arrival, finding: Finding) -> bool:
        settle_s = self._settings.settle_s
        if isinstance(finding, Complete):
            if len(finding.stamps) > 1 and finding.stamps != arrival.series_stamps:
                # Its companions have to stand still for as long as it did.
                arrival.series_stamps, arrival.examine_at = finding.stamps, self._clock() + settle_s
                return False
            with self._database.write() as session:
                intake.admit(session, self._folder, path, arrival.stamp, finding.content)
            return True
        # A lock can end, and a preallocated file fill, with no change of size or time.
        arrival.refusals += 1
        arrival.examine_at = self._clock() + min(settle_s * arrival.refusals, _MAX_RETRY_S)
        if isinstance(finding, Crashed):
            arrival.crashes += 1
            if arrival.crashes >= MAX_FAILURES:
                arrival.examine_at = self._clock() + _MAX_RETRY_FAILED_S
                self._reject(path, f"{finding.reason} Gave up after {MAX_FAILURES} attempts.")
        elif finding.may_pass:
            self._delay(path, finding.reason)
        else:
            pause_s = settle_s * arrival.refusals**3
            arrival.examine_at = self._clock() + min(pause_s, _MAX_RETRY_FAILED_S)
            self._reject(path, finding.reason)
        return False

    def _delay(self, path: Path, reason: str) -> None:
        with self._database.write() as session:
            intake.delay(session, path, reason, self._settings.incomplete_deadline_s)

    def _reject(self, path: Path, reason: str) -> None:
        with self._database.write() as session:
            intake.reject(session, path, reason)
