"""The workers that one supervisor runs: which posts they fill, and how they are named."""

import os
import socket
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex

import psutil
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store import heartbeats, ledger

STAGE_TASK = "scanroom.stage"
CREW_VARIABLE = "SCANROOM_CREW"
_POST_VARIABLE = "SCANROOM_POST"


@dataclass(frozen=True)
class Post:
    """One Celery worker with a pool of one, and its GPU if it has one.

    When a process dies or freezes, the supervisor starts its whole post again. With a pool of one,
    that interrupts no other slide.
    """

    queue: str
    gpu: str = ""

    @property
    def device(self) -> str:
        return f"GPU {self.gpu}" if self.gpu else "CPU"

    def environment(self) -> dict[str, str]:
        return {
            _POST_VARIABLE: self.queue,
            "CUDA_VISIBLE_DEVICES": self.gpu,
            # TensorFlow would take the whole GPU, which a background job has to share.
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",
            **({} if self.gpu else {"SCANROOM_DEVICE": "cpu"}),
        }

    @classmethod
    def from_environment(cls) -> Post:
        return cls(os.environ[_POST_VARIABLE], os.environ.get("CUDA_VISIBLE_DEVICES", ""))


def plan_posts(settings: Settings, queues: Sequence[str]) -> list[Post]:
    """One process per GPU; without one, the `gpu` queue is served on the CPU."""
    from scanroom.grading.runners import usable_cores

    processes = settings.workers or max(1, usable_cores() // 4)
    posts = [Post("cpu")] * processes if "cpu" in queues else []
    if "gpu" in queues:
        posts += [Post("gpu", gpu) for gpu in usable_gpus(settings) or [""] * processes]
    return posts


def usable_gpus(settings: Settings) -> list[str]:
    from scanroom.grading.runners import gpu_ready

    gpus = _listed_gpus() if settings.device != "cpu" and gpu_ready() else []
    if settings.device == "gpu" and not gpus:
        raise ScanroomError(
            'The device is set to gpu, but none is usable. Install the NVIDIA driver and ".[gpu]", '
            "or set the device to auto."
        )
    return gpus


def _listed_gpus() -> list[str]:
    if chosen := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return chosen.split(",")
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True, timeout=30).split()
    except OSError, subprocess.SubprocessError:
        return []


def new_crew() -> str:
    """Host names and process ids repeat across containers, so a crew's name has a random part."""
    return f"{socket.gethostname()}-{token_hex(3)}"


def worker_name() -> str:
    return f"{os.environ[CREW_VARIABLE]}:{os.getpid()}"


def is_dead_member(crew: str, worker: str | None) -> bool:
    its_crew, _, pid = (worker or "").rpartition(":")
    if its_crew != crew:
        return False
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def dismiss(session: Session, crew: str) -> None:
    """Hand back, at no cost, the jobs of a crew that was stopped on purpose."""
    for job in ledger.running(session):
        if is_dead_member(crew, job.worker):
            ledger.take_back(session, job, "Scanroom was stopped. It continues from here.", None)
    names = [sign.name for sign in heartbeats.signs(session, heartbeats.WORKER)]
    heartbeats.forget(session, heartbeats.WORKER, [n for n in names if is_dead_member(crew, n)])
