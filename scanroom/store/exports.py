"""The worklist as a table, with the model's grade and the pathologist's side by side."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, aliased

from scanroom.store.tables.accounts import User
from scanroom.store.tables.scans import Result, Scan
from scanroom.store.tables.sign_offs import SignOff
from scanroom.store.worklist import REPLACED

_COLUMNS = {
    "id": Scan.id,
    "slide": Scan.name,
    "case": Scan.case_name,
    "block": Scan.block,
    "scanner": Scan.scanner,
    "specimen": Scan.specimen,
    "state": Scan.state,
    "reason": Scan.reason,
    "qc_verdict": Scan.qc_verdict,
    "score": Scan.score,
    "grade_group": Scan.grade_group,
    "tumour_percent": Scan.tumour_percent,
    "pattern4_percent": Result.document["grade", "pattern_percent", "4"].as_float(),
    "pattern5_percent": Result.document["grade", "pattern_percent", "5"].as_float(),
    "needs_review": Scan.needs_review,
    "model": Result.document["provenance", "model", "name"].as_string(),
    "signed_score": SignOff.score,
    "signed_grade_group": SignOff.grade_group,
    "signed_by": User.name,
    "signed_at": SignOff.created_at,
    "comment": SignOff.comment,
    "urgent": Scan.urgent,
    "synthetic": Scan.synthetic,
    "replaced": REPLACED,
    "arrived_at": Scan.created_at,
    "finished_at": Scan.finished_at,
    "archived_at": Scan.archived_at,
}
HEADER = tuple(_COLUMNS)


def rows(session: Session, scans: Select[Scan]) -> Iterator[Sequence[Any]]:
    """Fetched as they are needed, so that memory does not grow with the archive."""
    every = aliased(Result)
    newest = select(func.max(every.id)).where(every.scan_id == Scan.id).correlate(Scan)
    verdict = aliased(SignOff)
    signed = select(func.max(verdict.id)).where(verdict.scan_id == Scan.id).correlate(Scan)
    table = (
        scans.with_only_columns(*(column.label(name) for name, column in _COLUMNS.items()))
        .select_from(Scan)
        .outerjoin(Result, Result.id == newest.scalar_subquery())
        .outerjoin(SignOff, SignOff.id == signed.scalar_subquery())
        .outerjoin(User, User.id == SignOff.user_id)
    )
    yield from session.execute(table.execution_options(yield_per=1000))
