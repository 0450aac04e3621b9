"""The folders that stages write into. Each attempt has its own, so none can spoil another's."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from scanroom.config.paths import present
from scanroom.config.settings import Settings
from scanroom.errors import Outage
from scanroom.store.tables.scans import Result


@dataclass(frozen=True)
class Output:
    """A stage's finished folder. Paths are relative to the artifact root."""

    folder: str
    checksums: dict[str, str]


def job_folder(job_id: int) -> str:
    """Jobs are filed by the thousand, to keep directories small."""
    return f"{job_id // 1000}/{job_id}"


def attempt_folder(settings: Settings, job_id: int, stage: str, attempt: int) -> Path:
    return settings.artifacts / job_folder(job_id) / f"{stage}-{attempt}"


def result_folder(settings: Settings, result: Result, stage: str) -> Path:
    """Where the `qc`, `grade` or `report` files of a result lie."""
    folder: str = result.folders[stage]
    return settings.artifacts / folder


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(settings: Settings, folder: Path) -> Output:
    """Force a folder to disk, so that a power cut cannot leave a result without its files."""
    root = settings.artifacts
    entries = sorted(folder.rglob("*"))
    for path in [*entries, folder, folder.parent, folder.parent.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return Output(
        folder.relative_to(root).as_posix(),
        {path.relative_to(root).as_posix(): checksum(path) for path in entries if path.is_file()},
    )


def remove_job(settings: Settings, job_id: int) -> None:
    folder = settings.artifacts / job_folder(job_id)
    if present(folder):
        shutil.rmtree(folder)


def remove_abandoned(settings: Settings, job_id: int, attempt: int, kept: set[str]) -> None:
    """Clear away what attempts before this one left uncommitted. They can no longer commit."""
    for folder in (settings.artifacts / job_folder(job_id)).glob("*-[0-9]*"):
        earlier = int(folder.name.rpartition("-")[2]) < attempt
        if earlier and folder.relative_to(settings.artifacts).as_posix() not in kept:
            shutil.rmtree(folder, ignore_errors=True)


def free_disk_mb(settings: Settings) -> float:
    return shutil.disk_usage(settings.data).free / 2**20


def require_free_disk(settings: Settings) -> None:
    try:
        free_mb = free_disk_mb(settings)
    except OSError as error:
        raise Outage(f"The data folder cannot be reached: {error.strerror}.") from None
    if free_mb < settings.min_free_disk_mb:
        raise Outage(
            f"The data disk has less than {settings.min_free_disk_mb} MB free. "
            "Work continues when there is room."
        )
