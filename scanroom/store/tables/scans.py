"""Scans, the files that hold them, and their results."""

import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship, validates

from scanroom.config import Specimen, State
from scanroom.store.tables.base import Base, utcnow

URGENT = 1000
"""Added to a scan's priority while it is urgent; above any folder's."""


def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Scan(Base):
    """One scanned image of a slide, known by its content."""

    __tablename__ = "scans"
    __table_args__ = (
        Index(None, "state", "id"),
        Index(None, "scanner", "id"),
        Index(None, "qc_verdict", "id"),
        Index(None, "signed_off", "needs_review", "id"),
        # With the last two, a page deep in a sorted list is found without reading any row.
        *(
            Index(f"ix_scans_by_{column}", column, "id", "archived_at", "erased_at")
            for column in ("name", "case_key", "grade_group", "tumour_percent")
        ),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    content_id: Mapped[str | None] = mapped_column(unique=True)
    """None until the file is complete."""
    name: Mapped[str]
    path: Mapped[Path | None]
    """None while no file holds this content: it was removed, or a rescan replaced it."""
    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    previous_id: Mapped[int | None] = mapped_column(
        ForeignKey("scans.id", ondelete="SET NULL"), index=True
    )
    """The scan that had this file name before."""

    scanner: Mapped[str] = mapped_column(default="")
    specimen: Mapped[Specimen] = mapped_column(default=Specimen.BIOPSY)
    case_name: Mapped[str | None]
    block: Mapped[str | None]
    case_key: Mapped[str | None]
    """The case's name without letter case, which SQLite can ignore for ASCII only."""
    search_text: Mapped[str] = mapped_column(default="")
    mpp: Mapped[float | None]
    """A pixel size given by a person. It overrides the file's."""
    fallback_mpp: Mapped[float | None]
    ignore_qc_verdict: Mapped[bool] = mapped_column(default=False)
    priority: Mapped[int] = mapped_column(default=0)
    urgent: Mapped[bool] = mapped_column(default=False)
    synthetic: Mapped[bool] = mapped_column(default=False)

    state: Mapped[State] = mapped_column(default=State.WAITING)
    reason: Mapped[str | None]
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    """Of the current stage, 0 to 1."""

    # The newest result's headline, copied here so that lists need no join.
    score: Mapped[str | None]
    grade_group: Mapped[int | None]
    tumour_percent: Mapped[float | None]
    qc_verdict: Mapped[str | None]
    needs_review: Mapped[bool] = mapped_column(default=False)
    signed_off: Mapped[bool] = mapped_column(default=False)

    created_at: Mapped[datetime] = mapped_column(default=utcnow, index=True)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    archived_at: Mapped[datetime | None]
    erased_at: Mapped[datetime | None]
    """An erased scan keeps only its content id, so that its file is not taken in again."""

    results: Mapped[list[Result]] = relationship(
        back_populates="scan", order_by="Result.id.desc()", cascade="all, delete-orphan"
    )
    """Newest first."""

    @validates("name", "case_name", "block")
    def _keep_searchable(self, column: str, text: str | None) -> str | None:
        names = {"name": self.name, "case_name": self.case_name, "block": self.block, column: text}
        self.case_key = caseless(names["case_name"] or "") or None
        self.search_text = caseless("\n".join(filter(None, names.values())))
        return text

    @property
    def result(self) -> Result | None:
        return self.results[0] if self.results else None

    @property
    def rank(self) -> int:
        return self.priority + (URGENT if self.urgent else 0)


class File(Base):
    """A file that the watcher has met. Copies of one content point to one scan."""

    __tablename__ = "files"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the path, which outlives the path when the scan is erased."""
    folder_key: Mapped[str] = mapped_column(index=True)
    path: Mapped[Path | None]
    stamp: Mapped[str | None]
    """Size and modification time when it was admitted; None until then."""
    gone: Mapped[bool] = mapped_column(default=False)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"), index=True)

    scan: Mapped[Scan] = relationship()


class Result(Base):
    """What one pass through QC, grading and the report found. Never changed afterwards."""

    __tablename__ = "results"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"), index=True)
    job_id: Mapped[int | None] = mapped_column(
        ForeignKey("jobs.id", ondelete="SET NULL"), unique=True
    )
    document: Mapped[dict[str, Any]]
    """The content of result.json."""
    folders: Mapped[dict[str, Any]]
    """Each stage's folder, relative to the artifact root."""
    created_at: Mapped[datetime] = mapped_column(default=utcnow, index=True)

    scan: Mapped[Scan] = relationship(back_populates="results")
