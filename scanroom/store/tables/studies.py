"""Reader studies: their slides, people, reads, raw clock events and log."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, LargeBinary, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.scans import Scan
from scanroom.study.clock import Kind
from scanroom.study.consensus import Rule
from scanroom.study.design import WASHOUT_DAYS, Order, Phase


class StudyState(StrEnum):
    DRAFT = "draft"
    RUNNING = "running"
    CLOSED = "closed"


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    aim: Mapped[str] = mapped_column(default="")
    instructions: Mapped[str] = mapped_column(default="")
    state: Mapped[StudyState] = mapped_column(default=StudyState.DRAFT)
    simulated: Mapped[bool] = mapped_column(default=False)

    phase_order: Mapped[Order] = mapped_column(default=Order.FIXED)
    washout_days: Mapped[int] = mapped_column(default=WASHOUT_DAYS)
    rule: Mapped[Rule] = mapped_column(default=Rule.MAJORITY)
    seed: Mapped[int]
    earliest: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The first day of each phase that has one, as an ISO date."""
    draw: Mapped[str | None]
    """How the slides marked `drawn` were drawn, in words."""
    protocol: Mapped[list[Any] | None]
    """Pairs of heading and text, written once at the start."""

    revision: Mapped[int] = mapped_column(default=0)
    """Goes up with every change, so that a live page knows when to redraw."""
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    started_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]

    slides: Mapped[list[StudySlide]] = relationship(
        order_by="(StudySlide.number, StudySlide.id)",
        cascade="all, delete-orphan",
        passive_deletes=True,
    )
    participants: Mapped[list[Participant]] = relationship(
        back_populates="study",
        order_by="Participant.id",
        cascade="all, delete-orphan",
        passive_deletes=True,
    )
    log: Mapped[list[LogEntry]] = relationship(
        order_by="LogEntry.id", cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def cases(self) -> list[StudySlide]:
        """The slides that count, as against those for practice."""
        return [slide for slide in self.slides if not slide.practice]

    @property
    def readers(self) -> list[Participant]:
        return [person for person in self.participants if not person.is_reference]

    @property
    def references(self) -> list[Participant]:
        return [person for person in self.participants if person.is_reference]


class StudySlide(Base):
    """From the start on it holds its own copy of the model's result, which no regrade touches."""

    __tablename__ = "study_slides"
    __table_args__ = (UniqueConstraint("study_id", "scan_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    scan_id: Mapped[int | None] = mapped_column(
        ForeignKey("scans.id", ondelete="RESTRICT"), index=True
    )
    """None once the scan was erased, which only a closed study allows."""
    practice: Mapped[bool] = mapped_column(default=False)
    drawn: Mapped[bool] = mapped_column(default=False)
    number: Mapped[int] = mapped_column(default=0)

    model_score: Mapped[str | None]
    assistance: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """All that the AI phase shows, and nothing that names the slide."""
    overlay_png: Mapped[bytes | None] = mapped_column(LargeBinary, deferred=True)

    adjudicated_level: Mapped[int | None]

    scan: Mapped[Scan | None] = relationship()

    @property
    def code(self) -> str:
        """Its name in results and exports. Readers never see it."""
        return f"{'Practice' if self.practice else 'Case'} {self.number}"


class Participant(Base):
    """A reader or a reference reader. One whose grades were imported has no user."""

    __tablename__ = "study_participants"
    __table_args__ = (UniqueConstraint("study_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    code: Mapped[str] = mapped_column(default="")
    phase_names: Mapped[list[Any]]
    """In the order in which this person takes them."""
    withdrawn_at: Mapped[datetime | None]

    study: Mapped[Study] = relationship(back_populates="participants")
    user: Mapped[User | None] = relationship()

    @property
    def phases(self) -> list[Phase]:
        return [Phase(name) for name in self.phase_names]

    @property
    def is_reference(self) -> bool:
        return Phase.REFERENCE in self.phase_names


class Read(Base):
    """One person, one slide, one phase. It exists from the start, unanswered."""

    __tablename__ = "study_reads"
    __table_args__ = (UniqueConstraint("participant_id", "phase", "slide_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[int] = mapped_column(
        ForeignKey("study_participants.id", ondelete="CASCADE")
    )
    slide_id: Mapped[int] = mapped_column(
        ForeignKey("study_slides.id", ondelete="CASCADE"), index=True
    )
    phase: Mapped[Phase]
    token: Mapped[str | None] = mapped_column(unique=True)
    """Its only name in the reader's URLs."""
    alias: Mapped[str | None]
    position: Mapped[int | None]
    """From 1, with practice up to 0. An imported grade has no token, alias or position."""

    early: Mapped[bool] = mapped_column(default=False)
    """The coordinator has waived the wait."""
    washout_days: Mapped[float | None]
    """How long the reader had not seen the slide when they opened it."""
    opened_at: Mapped[datetime | None]
    last_seen_at: Mapped[datetime | None]

    answer: Mapped[str | None]
    first_answer: Mapped[str | None]
    answered_at: Mapped[datetime | None]
    seconds: Mapped[float | None]
    typed: Mapped[bool] = mapped_column(default=False)
    comment: Mapped[str] = mapped_column(default="")

    participant: Mapped[Participant] = relationship()
    slide: Mapped[StudySlide] = relationship()


class ReadEvent(Base):
    """Never changed. A page numbers its events, so one that is sent twice is kept once."""

    __tablename__ = "study_events"

    read_id: Mapped[int] = mapped_column(
        ForeignKey("study_reads.id", ondelete="CASCADE"), primary_key=True
    )
    tab: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[Kind]
    at: Mapped[datetime]
    received_at: Mapped[datetime]


class LogEntry(Base):
    """Never changed. It calls slides and readers by their codes, so it can be published."""

    __tablename__ = "study_log"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    at: Mapped[datetime]
    author: Mapped[str]
    text: Mapped[str]
    reason: Mapped[str]
    deviation: Mapped[bool]
