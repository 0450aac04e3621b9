"""A pathologist's verdict on a scan, kept beside the model's."""

from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base, utcnow


def _this_monday() -> date:
    today = utcnow().date()
    return today - timedelta(days=today.weekday())


class SignOff(Base):
    """An amendment is a new row: of an earlier one, only `current` ever changes."""

    __tablename__ = "sign_offs"
    __table_args__ = (
        Index(None, "scan_id", "current"),
        # In the order of, and with all the columns for, the agreement page's one query.
        Index(
            "ix_sign_offs_agreement",
            *("current", "week", "scanner", "model", "synthetic"),
            *("model_grade_group", "grade_group", "scan_id"),
        ),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"))
    result_id: Mapped[int | None] = mapped_column(
        ForeignKey("results.id", ondelete="SET NULL"), index=True
    )
    """The result that was on screen."""
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    current: Mapped[bool] = mapped_column(default=True)
    """True for a scan's newest sign-off alone."""
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    score: Mapped[str]
    """As the model's: "3+4" or "benign"; or "ungradable"."""
    grade_group: Mapped[int | None]
    """None when ungradable."""
    minor_pattern: Mapped[int | None]
    tumour_percent: Mapped[float | None]
    pattern4_percent: Mapped[float | None]
    pattern5_percent: Mapped[float | None]
    findings: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Cribriform, intraductal and perineural: "present", "absent" or "not assessed"."""
    comment: Mapped[str] = mapped_column(default="")

    # What the verdict is compared with, as it stood then: a regrade must not rewrite agreement.
    week: Mapped[date] = mapped_column(default=_this_monday)
    synthetic: Mapped[bool] = mapped_column(default=False)
    scanner: Mapped[str] = mapped_column(default="")
    model: Mapped[str] = mapped_column(default="")
    model_score: Mapped[str | None]
    model_grade_group: Mapped[int | None]

    user: Mapped[User] = relationship(lazy="joined")

    def summary(self) -> dict[str, Any]:
        """As the PDF, the downloaded result and the API give it."""
        return {
            "by": self.user.name,
            "at": self.created_at.isoformat(timespec="seconds"),
            "score": self.score,
            "grade_group": self.grade_group,
            "minor_pattern": self.minor_pattern,
            "tumour_percent": self.tumour_percent,
            "pattern4_percent": self.pattern4_percent,
            "pattern5_percent": self.pattern5_percent,
            "findings": self.findings,
            "comment": self.comment,
        }
