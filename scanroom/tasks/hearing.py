"""Notices a worker that is alive but takes nothing, as Celery's can be after Redis restarts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Hearing:
    def __init__(self, messages_wait: Callable[[], bool]) -> None:
        self._messages_wait = messages_wait
        self._busy = threading.Lock()
        self._suspected = False

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._busy:
            self._suspected = False
            yield

    def is_deaf(self) -> bool:
        """True once messages have waited at two checks in a row, with no task in between.

        From then on no task can start, so the process can end without costing a job an attempt.
        """
        waiting = not self._busy.locked() and self._messages_wait()
        if not self._busy.acquire(blocking=False):
            return False
        if waiting and self._suspected:
            return True
        self._suspected = waiting
        self._busy.release()
        return False
