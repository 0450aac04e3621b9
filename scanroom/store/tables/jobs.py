"""The job ledger's tables. Times named `*_s` are seconds since 1970 on the database's clock."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.config import State
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.scans import Scan


class Job(Base):
    """A chain of stages to run once: a slide's, or other queued work such as fine-tuning."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "sent_s"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(index=True)
    scan_id: Mapped[int | None] = mapped_column(
        ForeignKey("scans.id", ondelete="CASCADE"), index=True
    )
    params: Mapped[dict[str, Any]] = mapped_column(default=dict)
    priority: Mapped[int] = mapped_column(default=0)
    stages: Mapped[list[Any]]
    """The [stage, queue] pairs still to run, the current one first."""
    stage: Mapped[str]
    queue: Mapped[str]

    state: Mapped[State] = mapped_column(default=State.QUEUED)
    reason: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)
    """Goes up with every claim. Only the holder of the newest may commit."""
    failures: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    due_s: Mapped[float]
    sent_s: Mapped[float | None]
    claimed_s: Mapped[float | None]
    lease_end_s: Mapped[float | None]

    folders: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Each committed stage's folder, relative to the artifact root."""
    checksums: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    """SHA-256 of each committed file, by its path relative to the artifact root."""

    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)

    scan: Mapped[Scan | None] = relationship()


Index("ix_jobs_next", Job.state, Job.priority.desc(), Job.id)


class Attempt(Base):
    """How one claim on a stage ended, for turnaround figures and for finding faults."""

    __tablename__ = "attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    stage: Mapped[str]
    worker: Mapped[str | None]
    committed: Mapped[bool]
    reason: Mapped[str | None]
    waited_s: Mapped[float]
    ran_s: Mapped[float]
    ended_at: Mapped[datetime] = mapped_column(default=utcnow, index=True)


class Heartbeat(Base):
    """The last sign of life from a folder's watcher or a worker."""

    __tablename__ = "heartbeats"

    role: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    detail: Mapped[dict[str, Any]]
    seen_s: Mapped[float]
