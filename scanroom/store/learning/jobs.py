"""The three stages that active learning queues, each as a job of its own."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import delete
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store import artifacts, ledger
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.learning import DataSet
from scanroom.store.tables.scans import Scan

KIND = "learning"
BASIS, PREPARE, APPLY = "basis", "prepare", "apply"
MAX_SLIDES = 5000

_TIME_LIMITS_S = {"dense": 4 * 3600, "vgg16": 14 * 24 * 3600}


def submit(
    session: Session,
    data_set: DataSet,
    stage: str,
    row_id: int,
    scan: Scan | None = None,
    **more: object,
) -> Job:
    """`row_id` is that of the data set, slide or measurement that the stage is for."""
    params = {"id": row_id, "time_limit_s": _TIME_LIMITS_S[data_set.recipe["network"]]}
    return ledger.submit(session, KIND, [(stage, "cpu")], params | more, scan=scan)


def folder_of(settings: Settings, job: Job | None) -> Path:
    if job is None or job.state != State.DONE:
        raise ScanroomError("This is still being prepared. Wait for it.")
    folder: str = job.folders[job.stage]
    return settings.artifacts / folder


def has_stopped(job: Job | None) -> bool:
    return job is not None and job.state in (State.FAILED, State.HELD)


def is_stale(job: Job | None, scan: Scan) -> bool:
    """Whether the scan has been through QC again since, perhaps with a corrected pixel size."""
    return job is None or (scan.result is not None and scan.result.created_at > job.created_at)


def remove(session: Session, settings: Settings, job_ids: Iterable[int | None]) -> None:
    """A worker that holds one of them finds its commit refused, and clears up after itself."""
    for job_id in filter(None, job_ids):
        session.execute(delete(Job).filter_by(id=job_id))
        artifacts.remove_job(settings, job_id)


def unfit(scan: Scan) -> str | None:
    """Why superpixels cannot be cut from a scan, if so."""
    if scan.result is None:
        return "it has not been through QC"
    if scan.path is None:
        return "its file is gone"
    if scan.result.document["slide"].get("modality") == "fluorescence":
        return "it is a fluorescence image"
    return None
