"""Make batches ahead of the step that needs them."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import cv2

from scanroom.training.batches import Batch, Batches

_own: Batches


def load(batches: Batches, steps: Iterable[int], processes: int) -> Generator[Batch]:
    """One thread keeps up with a CPU's training. A GPU needs many cores, and so processes."""
    pool: Executor = ThreadPoolExecutor(1)
    make = batches.__getitem__
    # A queue's worker is a daemon, which may not start processes.
    if processes > 1 and not multiprocessing.current_process().daemon:
        spawn = multiprocessing.get_context("spawn")
        pool, make = ProcessPoolExecutor(processes, spawn, _adopt, (batches,)), _make
    coming: deque[Future[Batch]] = deque()
    try:
        for step in steps:
            coming.append(pool.submit(make, step))
            if len(coming) > 2 * processes:
                yield coming.popleft().result()
        yield from (each.result() for each in coming)
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(batches: Batches) -> None:
    global _own
    _own = batches
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _make(step: int) -> Batch:
    return _own[step]
