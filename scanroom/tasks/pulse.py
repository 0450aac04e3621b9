"""How a process shows its supervisor that it has not frozen: it keeps touching a file."""

import os
import threading
import time
from pathlib import Path

VARIABLE = "SCANROOM_PULSE"
INTERVAL_S = 1


def start_pulse() -> None:
    file = Path(os.environ[VARIABLE], str(os.getpid()))

    def keep_touching() -> None:
        while True:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
            except OSError:
                pass  # A full disk. With no file, the supervisor draws no conclusion.
            time.sleep(INTERVAL_S)

    threading.Thread(target=keep_touching, name="pulse", daemon=True).start()


def read_pulses(folder: Path) -> dict[int, int]:
    """The time of each process's last pulse, by process id."""
    return {int(file.name): file.stat().st_mtime_ns for file in folder.glob("[0-9]*")}
