"""A slide's stages: qc, grade and report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scanroom import pipeline
from scanroom.errors import Outage, SlideHeld, SlideUnreadable
from scanroom.slides import content_id
from scanroom.store import ledger, models
from scanroom.store.tables.scans import Scan
from scanroom.tasks.kinds import FileMissing, Work

record = ledger.record_result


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
    with _same_file_throughout(scan.path, scan.content_id):
        if stage == "qc":
            pipeline.run_qc(request, work.out, work.progress)
        elif stage == "grade":
            pipeline.run_grade(request, work.folder_of("qc"), work.out, work.progress)
        else:
            qc, grade = work.folder_of("qc"), work.folder_of("grade")
            return pipeline.run_report(request, qc, grade, work.out)
    return {}


@contextmanager
def _same_file_throughout(path: Path, expected: str | None) -> Iterator[None]:
    """Neither a result nor a failure counts if the file left or changed while it was read."""
    before = _verify(path, expected)
    try:
        yield
    finally:
        if _verify(path, expected) != before:
            raise Outage("The file was written to while it was being read.")


def _verify(path: Path, expected: str | None) -> int:
    """The file's modification time, if it still holds the scan."""
    try:
        modified_ns = path.stat().st_mtime_ns
        found = content_id(path)
    except (FileNotFoundError, NotADirectoryError, SlideUnreadable):
        raise FileMissing from None
    if found != expected:
        raise SlideHeld(ledger.FILE_GONE)
    return modified_ns
