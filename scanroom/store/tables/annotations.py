"""Annotation layers, their regions, every edit to those, and label sets."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base, utcnow


class Source(StrEnum):
    """Where a region first came from."""

    DRAWN = "drawn"
    MODEL = "model"
    IMPORTED = "imported"
    COPIED = "copied"
    CONSENSUS = "consensus"


class Layer(Base):
    """One pathologist's regions on one scan, or the scan's consensus, which has no owner."""

    __tablename__ = "layers"
    __table_args__ = (UniqueConstraint("scan_id", "owner_id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"))
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    note: Mapped[str] = mapped_column(default="")
    """Whose agreement a consensus is."""
    revision: Mapped[int] = mapped_column(default=0)
    """Rises with every save, so that a browser can ask for what changed since its last."""
    working_s: Mapped[float] = mapped_column(default=0)
    """Time at work on the page, looking as well as drawing."""

    owner: Mapped[User | None] = relationship(lazy="selectin")


class RegionState:
    """What an edit can change."""

    geometry: Mapped[str]
    """Valid GeoJSON in level-0 pixels, kept as text so that a page gets it without parsing."""
    label: Mapped[str]
    name: Mapped[str]
    attributes: Mapped[dict[str, Any]]
    suggested: Mapped[bool]
    deleted: Mapped[bool]
    version: Mapped[int]
    edit_id: Mapped[str]
    """The edit that made this version. Browsers choose it, so they can chain edits offline."""
    edited_at: Mapped[datetime] = mapped_column(default=utcnow)


class LayerRegion(RegionState, Base):
    """A region as it stands. Deleting one only marks it."""

    __tablename__ = "layer_regions"
    __table_args__ = (Index(None, "layer_id", "revision"),)

    layer_id: Mapped[int] = mapped_column(
        ForeignKey("layers.id", ondelete="CASCADE"), primary_key=True
    )
    key: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]
    """Its place in the layer, for people to refer to."""
    revision: Mapped[int]
    source: Mapped[Source]
    drawing_s: Mapped[float]
    rivals: Mapped[list[Any]]
    """Versions that an edit replaced without having seen them, until someone settles it."""


class RegionEdit(RegionState, Base):
    """A region as one edit left it. Never changed afterwards."""

    __tablename__ = "region_edits"
    __table_args__ = (UniqueConstraint("layer_id", "edit_id"), Index(None, "layer_id", "key"))

    id: Mapped[int] = mapped_column(primary_key=True)
    layer_id: Mapped[int] = mapped_column(ForeignKey("layers.id", ondelete="CASCADE"))
    key: Mapped[str]
    action: Mapped[str]


class LabelSet(Base):
    """Labels offered together, as a list of {name, colour, meaning}."""

    __tablename__ = "label_sets"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    labels: Mapped[list[Any]]
