"""QC figures for comparing slides, and pathologists' overrides of a verdict."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base, utcnow


class QcFigures(Base):
    """Of the newest result of each H&E scan, copied out so that the cohort view parses no JSON."""

    __tablename__ = "qc_figures"
    __table_args__ = (Index(None, "scanner", "scan_id"),)

    scan_id: Mapped[int] = mapped_column(
        ForeignKey("scans.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id", ondelete="CASCADE"), index=True)
    scanner: Mapped[str]
    verdict: Mapped[str]
    """QC's own, whatever a pathologist made of it."""
    usable_percent: Mapped[float]
    focus: Mapped[float | None]
    contrast_od: Mapped[float | None]
    stain_od: Mapped[float | None]
    red: Mapped[float]
    green: Mapped[float]
    blue: Mapped[float]
    """The tissue's mean colour."""


class QcOverride(Base):
    """A scan's newest override stands, through any later regrade."""

    __tablename__ = "overrides"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"), index=True)
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id", ondelete="CASCADE"), index=True)
    """The result whose verdict was overridden."""
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    verdict: Mapped[str]
    """Either pass or rescan."""
    reason: Mapped[str]

    user: Mapped[User] = relationship(lazy="joined")
