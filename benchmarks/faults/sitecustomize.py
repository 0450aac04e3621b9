"""Stands in for slides that crash, hang or bloat a decoder, by what their names say.

A job's stage can be named so too, since it starts by making a folder of its name.
Python loads this file in every process when its folder is on PYTHONPATH.
"""

import os
import resource
import signal
import sys
import time


def misbehave(event, arguments):
    if event not in ("open", "os.mkdir") or not isinstance(arguments[0], str | os.PathLike):
        return
    name = os.path.basename(arguments[0])  # noqa: PTH119
    in_worker = "SCANROOM_POST" in os.environ
    if name.startswith("crashes-worker" if in_worker else "crashes-watcher"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    elif in_worker and name.startswith("hangs"):
        time.sleep(600)
    elif in_worker and name.startswith("bloats"):
        hoard = [b"x" * 2**24 for _ in range(64)]
        time.sleep(len(hoard))


sys.addaudithook(misbehave)
