"""The registry's slow work, queued for a worker: importing, comparing and fine-tuning."""

import secrets
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config import Specimen
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.grading.foreign import Description
from scanroom.store import ledger
from scanroom.store.annotations import annotated_slides
from scanroom.store.models import comparison, registry
from scanroom.store.models.importing import require_free_name
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan

KIND = "model"
IMPORT, COMPARE, FINE_TUNE = "import", "compare", "fine-tune"

_TIME_LIMIT_S = 12 * 3600


def submit_import(
    session: Session,
    settings: Settings,
    file: IO[bytes],
    filename: str,
    about: Description,
    by: str,
) -> Job:
    """An upload is opened by a worker, so that a bad graph cannot bring the dashboard down."""
    if about.name:
        require_free_name(session, about.name)
    given = Path("".join(c for c in filename if c.isprintable()).replace("\\", "/"))
    upload = Path(
        f"upload-{secrets.token_hex(8)}",
        f"{given.stem[:50].strip('.') or 'model'}{given.suffix[:8]}",
    )
    (settings.models / upload.parent).mkdir(parents=True)
    with (settings.models / upload).open("wb") as saved:
        shutil.copyfileobj(file, saved)
    params = {
        "name": about.name or upload.name,
        "upload": upload.as_posix(),
        "about": asdict(about),
    }
    return _submit(session, IMPORT, by, params)


def submit_comparison(
    session: Session, name: str, specimen: Specimen, by: str, limit: int = comparison.DEFAULT_LIMIT
) -> Job:
    comparison.eligible(session, name, specimen, limit=1)
    return _submit(session, COMPARE, by, {"name": name, "specimen": specimen, "limit": limit})


def submit_fine_tuning(
    session: Session,
    settings: Settings,
    name: str,
    base: str,
    layers: Sequence[str],
    by: str,
    *,
    unchecked: bool = False,
    steps: int | None = None,
) -> tuple[Job, dict[Scan, str]]:
    """The job, and why any annotated slide will be left out of it.

    With `unchecked`, the model's regions that nobody changed or accepted are learned too.
    """
    name = " ".join(name.split())
    if not 1 <= len(name) <= 80 or not name.isprintable():
        raise ScanroomError("Give the new model a name of up to 80 characters.")
    require_free_name(session, name)
    bundle = registry.bundle_of(settings, registry.named(session, base))
    if bundle.spec.classifier or not bundle.keras.is_file():
        raise ScanroomError(f"{base} was not trained by Scanroom. Fine-tune the starter instead.")
    if not layers:
        raise ScanroomError("Choose whose annotations to learn from.")
    left_out: dict[Scan, str] = {}
    annotated_slides(session, layers, suggested=unchecked, leave_out=left_out.__setitem__, limit=1)
    params = {"name": name, "base": base, "layers": layers, "unchecked": unchecked, "steps": steps}
    return _submit(session, FINE_TUNE, by, params), left_out


def recent(session: Session, limit: int = 8) -> Sequence[Job]:
    return session.scalars(
        select(Job).filter_by(kind=KIND).order_by(Job.id.desc()).limit(limit)
    ).all()


def cancel(session: Session, settings: Settings, job_id: int) -> None:
    job = session.get(Job, job_id)
    if job is None or job.kind != KIND or not ledger.cancel(session, job_id, "Cancelled."):
        raise ScanroomError(f"There is no model job {job_id} to cancel.")
    drop_upload(settings, job.params)


def drop_upload(settings: Settings, params: dict[str, Any]) -> None:
    if "upload" in params:
        shutil.rmtree((settings.models / params["upload"]).parent, ignore_errors=True)


def _submit(session: Session, stage: str, by: str, params: dict[str, Any]) -> Job:
    params = {**params, "by": by, "time_limit_s": _TIME_LIMIT_S}
    return ledger.submit(session, KIND, [(stage, "gpu")], params)
