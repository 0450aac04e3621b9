"""Keeps child processes running: restarts the dead and the frozen, and leaves none behind."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from scanroom.tasks import pulse

log = logging.getLogger(__name__)

CANNOT_START = 78
"""A child's exit status when starting it again would not help, such as with its port taken."""

_TICK_S = 0.5
_MAX_RESTART_DELAY_S = 5


@dataclass
class Child:
    """A role in a process group of its own, which holds all that the role starts."""

    name: str
    role: str
    environment: dict[str, str]
    frozen_after_s: float
    demand: threading.Event | None = None
    """With one, the child is started only while that is set, and may end when it has finished."""
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    restart_delay_s: float = 0
    silences: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By process id: its last pulse, and for how many ticks that has stood."""

    def start(self, pulses: Path) -> None:
        self.started, self.silences = time.monotonic(), {}
        shutil.rmtree(pulses, ignore_errors=True)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "scanroom.cli.child", self.role],
            env={**self.environment, pulse.VARIABLE: str(pulses), "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.PIPE,  # Its closing tells the child that the supervisor is gone.
            process_group=0,
        )

    def kill(self) -> None:
        """No role needs notice: the ledger is built to lose any process at any moment."""
        if self.process is None:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # It may be stuck on a dead share.
            self.process.communicate(timeout=5)
        self.process = None

    def trouble(self, pulses: Path) -> str | None:
        """Silence is counted in ticks, so that a machine suspended as a whole blames nobody."""
        if self.process and self.process.poll() is not None:
            return f"ended with status {self.process.returncode}"
        for pid, beat in pulse.read_pulses(pulses).items():
            last_beat, ticks = self.silences.get(pid, (0, 0))
            self.silences[pid] = (beat, ticks + 1 if beat == last_beat else 0)
            if not psutil.pid_exists(pid):
                return "lost a process"
            if self.silences[pid][1] * _TICK_S > self.frozen_after_s:
                return "has frozen"
        return None


def supervise(children: list[Child]) -> bool:
    """Run until Ctrl-C or SIGTERM. False if a child could not start at all."""
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda received, _: stops.append(received))
    with tempfile.TemporaryDirectory(prefix="scanroom-", ignore_cleanup_errors=True) as scratch:
        try:
            while not stops:
                for index, child in enumerate(children):
                    if not _tend(child, Path(scratch, str(index))):
                        return False
                time.sleep(_TICK_S)
        finally:
            for child in children:
                child.kill()
    return True


def _tend(child: Child, pulses: Path) -> bool:
    age_s = time.monotonic() - child.started
    if child.process is None:
        if age_s >= child.restart_delay_s and (child.demand is None or child.demand.is_set()):
            child.start(pulses)
        return True
    trouble = child.trouble(pulses)
    if trouble is None:
        return True
    if child.demand and child.process.returncode == 0:
        child.kill()  # Whatever it left in its process group.
        return True
    if child.process.returncode == CANNOT_START and child.restart_delay_s == 0:
        return False
    log.warning("The %s %s. Starting it again.", child.name, trouble)
    child.kill()
    child.restart_delay_s = min(child.restart_delay_s + 1, _MAX_RESTART_DELAY_S)
    return True
