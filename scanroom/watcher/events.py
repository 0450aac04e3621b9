"""Watchdog's events for one folder, as hints that something is worth a look."""

import logging
import os
import threading
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

_MAX_HINTS = 10_000
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Hints(events.FileSystemEventHandler):
    def __init__(self, root: Path) -> None:
        self._root = root
        self._observer: BaseObserver | None = None
        self._paths: set[str] = set()
        self._lock = threading.Lock()
        self.arrived = threading.Event()

    def listen(self) -> None:
        """Start, or start again: watchdog gives up for good when the folder itself is deleted."""
        if self._observer and all(emitter.is_alive() for emitter in self._observer.emitters):
            return
        self.stop()
        self._observer = Observer()
        try:
            self._observer.schedule(self, str(self._root), recursive=True, event_filter=_CHANGES)
            self._observer.start()
        except OSError as error:
            log.warning("%s sends no events (%s). Scans still find its files.", self._root, error)

    def stop(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        with self._lock:
            if len(self._paths) < _MAX_HINTS:
                self._paths.add(os.fsdecode(event.dest_path or event.src_path))
            self.arrived.set()

    def take(self) -> set[str]:
        with self._lock:
            paths, self._paths = self._paths, set()
            self.arrived.clear()
        return paths
