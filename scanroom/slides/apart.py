"""Work on slides in a process apart, so that a file which crashes a decoder stops no other."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any


class ProcessLost(Exception):
    """The process died, or was ended for taking too long."""

    def __init__(self, timed_out: bool) -> None:
        self.timed_out = timed_out


class Apart:
    """One process for call after call, replaced when it is lost."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection[Any, Any]] | None = None

    def start(self) -> Connection[Any, Any]:
        """Call it early, and the process is ready by the time that there is work."""
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=[theirs], daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]

    def call[T](
        self,
        work: Callable[..., T],
        *arguments: object,
        progress: Callable[[float], None] | None = None,
        limit_s: float | None = None,
    ) -> T:
        """Gives or raises what `work` does. It gets `progress`, if given, as a keyword."""
        pipe = self.start()
        try:
            pipe.send((work, arguments, progress is not None))
            while pipe.poll(limit_s):
                kind, value = pipe.recv()
                if not (progress and kind == "progress"):
                    break
                progress(value)
            else:
                raise ProcessLost(timed_out=True)
        except BaseException as error:
            self.stop()
            if isinstance(error, EOFError | ConnectionError):
                raise ProcessLost(timed_out=False) from None
            raise
        if kind == "error":
            raise value
        result: T = value
        return result

    def stop(self) -> None:
        if self._running:
            process, pipe = self._running
            process.kill()
            process.join(5)
            pipe.close()
            self._running = None


def _serve(pipe: Connection[Any, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the caller too, which stops this.
    watched = {"progress": lambda fraction: pipe.send(("progress", fraction))}
    with suppress(EOFError, ConnectionError):
        while True:
            work, arguments, has_progress = pipe.recv()
            try:
                pipe.send(("result", work(*arguments, **(watched if has_progress else {}))))
            except Exception as error:
                pipe.send(("error", error))
