"""A pathologist has the last word on whether a scan is good enough."""

from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.store import actions, ledger
from scanroom.store.database import locked
from scanroom.store.tables.accounts import User
from scanroom.store.tables.qc import QcOverride
from scanroom.store.tables.scans import Scan

MAX_REASON_CHARS = 2000


def override(
    session: Session, scan: Scan, user: User, result_id: int | None, verdict: str, reason: str
) -> bool:
    """Accept a scan ("pass") or send it back ("rescan"). True if it was queued for grading.

    `result_id` is the result that the pathologist saw. Results themselves are never changed.
    """
    locked(session, Scan, scan.id)
    reason, result = reason.replace("\0", "").strip(), scan.result
    if verdict not in ("pass", "rescan"):
        raise ScanroomError("Choose whether to accept the scan or to send it back.")
    if not 0 < len(reason) <= MAX_REASON_CHARS:
        raise ScanroomError(f"Give the reason, in at most {MAX_REASON_CHARS:,} characters.")
    if result is None or result.id != result_id or scan.state in ledger.ACTIVE:
        raise ScanroomError(f"{scan.name} has run again since. Look at its new QC result first.")
    if verdict == scan.qc_verdict:
        raise ScanroomError(f"The verdict on {scan.name} is already {verdict}.")
    session.add(
        QcOverride(scan_id=scan.id, result_id=result.id, user=user, verdict=verdict, reason=reason)
    )
    scan.qc_verdict, scan.ignore_qc_verdict = verdict, verdict == "pass"
    was_held_back = result.document["qc"]["verdict"] == "rescan" and not result.document["grade"]
    if verdict == "pass" and was_held_back:
        actions.regrade(session, scan)
        return True
    return False
