"""What a new result changes in the QC tables."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from scanroom.store.tables.qc import QcFigures, QcOverride
from scanroom.store.tables.scans import Result


def record_qc(session: Session, result: Result) -> None:
    """Call it once the scan has taken the result's headline."""
    session.flush()
    scan, qc = result.scan, result.document["qc"]
    if overrides := overrides_of(session, scan.id):
        scan.qc_verdict = overrides[0].verdict
    session.execute(delete(QcFigures).filter_by(scan_id=scan.id))
    if result.document["slide"].get("modality") != "he" or not qc.get("mean_rgb"):
        return
    session.add(
        QcFigures(
            scan_id=scan.id,
            result_id=result.id,
            scanner=scan.scanner,
            verdict=qc["verdict"],
            usable_percent=qc["usable_percent"],
            focus=qc["measures"].get("focus"),
            contrast_od=qc["measures"].get("contrast"),
            stain_od=qc["stain_od"],
            **dict(zip(("red", "green", "blue"), qc["mean_rgb"], strict=True)),
        )
    )


def overrides_of(session: Session, scan_id: int) -> list[QcOverride]:
    """Newest first."""
    newest_first = select(QcOverride).filter_by(scan_id=scan_id).order_by(QcOverride.id.desc())
    return list(session.scalars(newest_first))
