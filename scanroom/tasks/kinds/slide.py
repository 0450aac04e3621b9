"""A slide's stages: qc, grade and report."""

from typing import Any

from sqlalchemy.orm import Session

from scanroom import pipeline
from scanroom.store import ledger, models
from scanroom.store.learning.measurements import apply_attached
from scanroom.store.qc.record import record_qc
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan
from scanroom.tasks.kinds import FileMissing, Work
from scanroom.tasks.same_file import same_file_throughout


def run(work: Work) -> dict[str, Any]:
    settings, stage = work.settings, work.claim.stage
    with work.database.read() as session:
        scan = session.get_one(Scan, work.claim.scan_id)
        model = models.resolve(session, settings, work.claim.params["model"], scan.specimen)
    if scan.path is None:
        raise FileMissing
    request = pipeline.Request(
        path=scan.path,
        name=scan.name,
        specimen=scan.specimen,
        rule_set=settings.rule_set,
        mpp=scan.mpp,
        fallback_mpp=scan.fallback_mpp,
        model=model,
        qc_profile=settings.qc_profile,
        device=settings.device,
        scanner=scan.scanner,
        ignore_qc_verdict=scan.ignore_qc_verdict,
    )
    with same_file_throughout(scan.path, scan.content_id):
        if stage == "qc":
            pipeline.run_qc(request, work.out, work.progress)
        elif stage == "grade":
            pipeline.run_grade(request, work.folder_of("qc"), work.out, work.progress)
        else:
            qc, grade = work.folder_of("qc"), work.folder_of("grade")
            return pipeline.run_report(request, qc, grade, work.out)
    return {}


def record(session: Session, job: Job, outcome: dict[str, Any]) -> None:
    result = ledger.record_result(session, job, outcome)
    record_qc(session, result)
    apply_attached(session, result.scan)
