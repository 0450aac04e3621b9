"""The registry's jobs: import an upload, compare two models, or fine-tune one."""

import shutil
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config import Specimen
from scanroom.errors import ScanroomError, SlideHeld, SlideUnreadable
from scanroom.grading.foreign import Description
from scanroom.store.annotations import annotated_slides
from scanroom.store.models import comparison, importing, jobs, registry
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan
from scanroom.study.summary import counted
from scanroom.tasks.kinds import Work


def run(work: Work) -> dict[str, Any]:
    stages = {jobs.IMPORT: _import, jobs.COMPARE: _compare, jobs.FINE_TUNE: _fine_tune}
    return stages[work.claim.stage](work, work.claim.params)


def record(session: Session, job: Job, outcome: dict[str, Any]) -> None:
    if "trial" in outcome:
        comparison.store(session, outcome["trial"])
    else:
        importing.register(session, by=job.params["by"], **outcome)


def _import(work: Work, params: dict[str, Any]) -> dict[str, Any]:
    source = work.settings.models / params["upload"]
    try:
        with work.database.read() as session:
            bundle = importing.shelve(
                session, work.settings, source, Description(**params["about"])
            )
    except ScanroomError:
        jobs.drop_upload(work.settings, params)
        raise
    jobs.drop_upload(work.settings, params)
    return {"bundle": bundle, "origin": f"Imported from {source.name}"}


def _compare(work: Work, params: dict[str, Any]) -> dict[str, Any]:
    specimen = Specimen(params["specimen"])
    with work.database.read() as session:
        trial = comparison.compare(
            session, work.settings, params["name"], specimen, params["limit"], work.progress
        )
    return {"trial": trial}


def _fine_tune(work: Work, params: dict[str, Any]) -> dict[str, Any]:
    from scanroom.training.train import fine_tune

    left_out: dict[Scan, str] = {}
    with work.database.read() as session:
        base = registry.named(session, params["base"])
        slides = annotated_slides(
            session, params["layers"], suggested=params["unchecked"], leave_out=left_out.__setitem__
        )
        scan_ids = select(Scan.id).where(Scan.path.in_([slide.path for slide in slides]))
        trained_on = [*session.scalars(scan_ids), *(base.trained_on if base else ())]
        folder, base_name = registry.bundle_of(work.settings, base).folder, registry.name_of(base)
    # By number: a job's reason and a model's origin are seen by all staff, and never erased.
    without = ", ".join(f"slide {scan.id} ({why})" for scan, why in left_out.items())
    trained = work.out / "model"
    try:
        fine_tune(folder, slides, trained, params["name"], work.progress, params["steps"])
    except SlideHeld, SlideUnreadable:  # Their messages name the file.
        raise ScanroomError(
            "An annotated slide could not be read. Put its file back, and start again."
        ) from None
    except ScanroomError as error:
        error.args = (f"{error} Left out: {without}." if without else str(error),)
        raise
    with work.database.read() as session:
        bundle = importing.shelve(session, work.settings, trained, Description())
    shutil.rmtree(trained)
    layers = " and ".join(params["layers"])
    origin = f"Fine-tuned from {base_name} on {counted(len(slides), 'slide')} annotated by {layers}"
    origin += f", without {without}" if without else ""
    return {"bundle": bundle, "origin": origin, "trained_on": trained_on}
