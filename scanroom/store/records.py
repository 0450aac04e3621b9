"""A slide as other programs see it: in the API, its OpenAPI description and the webhook."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scanroom.config import Specimen, State
from scanroom.store import sign_offs
from scanroom.store.tables.scans import Result, Scan


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class SignOff(Record):
    """A pathologist's verdict. It stands beside the model's, never in its place."""

    by: str
    at: datetime
    score: str
    """Such as "3+4", or "benign", or "ungradable"."""
    grade_group: int | None
    minor_pattern: int | None
    tumour_percent: float | None
    pattern4_percent: float | None
    pattern5_percent: float | None
    findings: dict[str, str]
    comment: str


class Slide(Record):
    """One scan of a slide. A rescan is another, with an id of its own."""

    id: int
    name: str
    """The file's name."""
    case_name: str | None
    block: str | None
    scanner: str
    specimen: Specimen
    state: State
    reason: str | None
    """Why it is waiting, held, failed or not graded."""
    stage: str | None
    progress: float
    """Of the current stage, 0 to 1."""
    urgent: bool
    synthetic: bool
    """A generated image, not tissue."""
    qc_verdict: str | None
    score: str | None
    """The model's newest: such as "3+4", or "benign". Null is not graded, which is not benign."""
    grade_group: int | None
    """0 is benign."""
    tumour_percent: float | None
    needs_review: bool
    sign_off: SignOff | None = None
    previous_id: int | None
    """The scan that had this file name before."""
    created_at: datetime
    finished_at: datetime | None
    archived_at: datetime | None
    erased_at: datetime | None


class SlideDetail(Slide):
    """A slide with its result."""

    result: dict[str, Any] | None = None
    """The newest result.json."""


class Event(Record):
    """What the webhook sends when a slide ends."""

    id: str
    """The same on every attempt to deliver this event."""
    type: str = Field(examples=["slide.done", "slide.held", "slide.failed"])
    slide: SlideDetail


def slides(session: Session, scans: Sequence[Scan]) -> list[Slide]:
    signed = sign_offs.current(session, [scan.id for scan in scans])
    found = [Slide.model_validate(scan) for scan in scans]
    for slide in found:
        if slide.id in signed:
            slide.sign_off = SignOff(**signed[slide.id].summary())
    return found


def details(session: Session, scans: Sequence[Scan]) -> list[SlideDetail]:
    theirs = Result.scan_id.in_([scan.id for scan in scans])
    newest = select(func.max(Result.id)).where(theirs).group_by(Result.scan_id)
    rows = session.execute(select(Result.scan_id, Result.document).where(Result.id.in_(newest)))
    results = {row.scan_id: row.document for row in rows}
    return [SlideDetail(**dict(s), result=results.get(s.id)) for s in slides(session, scans)]
