"""The webhook's outbox. It is in the database so that a restart loses no message."""

from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from scanroom.store.tables.base import Base


class Delivery(Base):
    """The message about one ending of one scan."""

    __tablename__ = "webhook_deliveries"
    __table_args__ = (UniqueConstraint("scan_id", "finished_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"))
    finished_at: Mapped[datetime]
    body: Mapped[str | None]
    """None once it is delivered."""
    due_s: Mapped[float | None] = mapped_column(index=True)
    """When to try next, on the database's clock. None once it is delivered."""
    attempts: Mapped[int] = mapped_column(default=0)
    fault: Mapped[str | None]


class WebhookMark(Base):
    """One row. Scans that ended before `since` are in the outbox, or predate the webhook."""

    __tablename__ = "webhook_mark"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    since: Mapped[datetime]
