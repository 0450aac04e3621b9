"""The model registry. The starter model ships with the package and has no row."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.config import Specimen
from scanroom.store.tables.base import Base, utcnow


class RegisteredModel(Base):
    """A bundle in the data folder. Its files never change, since results name their digest."""

    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    """The name without letter case."""
    digest: Mapped[str] = mapped_column(unique=True)
    """Also the name of its folder."""
    origin: Mapped[str]
    trained_on: Mapped[list[Any]] = mapped_column(default=list)
    """Ids of the scans that it, or a model it grew from, was fine-tuned on here."""
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utcnow)


class Promotion(Base):
    """A specimen type's active model is that of its newest promotion not rolled back."""

    __tablename__ = "model_promotions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    specimen: Mapped[Specimen]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    """None for the starter."""
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    rolled_back_at: Mapped[datetime | None]

    model: Mapped[RegisteredModel | None] = relationship(lazy="joined")


class Comparison(Base):
    """A candidate and the then active model, both run on signed-off slides."""

    __tablename__ = "model_comparisons"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    specimen: Mapped[Specimen]
    candidate: Mapped[str]
    active: Mapped[str]
    left_out: Mapped[dict[str, Any]]
    """How many signed-off slides were not compared, by reason."""
    created_at: Mapped[datetime] = mapped_column(default=utcnow)


class ComparedSlide(Base):
    """Three scores for one slide. A model's is None where it could not grade it."""

    __tablename__ = "model_compared_slides"

    comparison_id: Mapped[int] = mapped_column(
        ForeignKey("model_comparisons.id", ondelete="CASCADE"), primary_key=True
    )
    scan_id: Mapped[int] = mapped_column(
        ForeignKey("scans.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    signed: Mapped[str]
    candidate: Mapped[str | None]
    active: Mapped[str | None]
    candidate_reviews: Mapped[bool]
    active_reviews: Mapped[bool]
