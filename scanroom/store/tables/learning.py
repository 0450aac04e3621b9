"""Active learning: data sets, labelled superpixels, classifiers, and what those measured."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan

_IDS_NEVER_RETURN = {"sqlite_autoincrement": True}


def _part_of(table: str, *, primary_key: bool = False) -> Mapped[int]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return mapped_column(key, primary_key=primary_key, index=True)


def _job() -> Mapped[int | None]:
    return mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)


class DataSet(Base):
    """Slides whose superpixels are described in one way. Its job fits the basis."""

    __tablename__ = "learning_data_sets"
    __table_args__ = (_IDS_NEVER_RETURN,)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    recipe: Mapped[dict[str, Any]]
    job_id: Mapped[int | None] = _job()
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    job: Mapped[Job | None] = relationship()
    owner: Mapped[User] = relationship()


class DataSlide(Base):
    """A scan in a data set. Its job writes the HDF5 file."""

    __tablename__ = "learning_slides"
    __table_args__ = (UniqueConstraint("data_set_id", "scan_id"), _IDS_NEVER_RETURN)

    id: Mapped[int] = mapped_column(primary_key=True)
    data_set_id: Mapped[int] = _part_of("learning_data_sets")
    scan_id: Mapped[int] = _part_of("scans")
    validation: Mapped[bool]
    job_id: Mapped[int | None] = _job()
    superpixels: Mapped[int | None]
    """None until it is prepared."""
    area_mm2: Mapped[float | None]

    scan: Mapped[Scan] = relationship(lazy="selectin")
    job: Mapped[Job | None] = relationship(lazy="selectin")


class ExampleSet(Base):
    """A training set or, on the validation slides, a validation set."""

    __tablename__ = "learning_sets"
    __table_args__ = (_IDS_NEVER_RETURN,)

    id: Mapped[int] = mapped_column(primary_key=True)
    data_set_id: Mapped[int] = _part_of("learning_data_sets")
    name: Mapped[str]
    classes: Mapped[list[Any]]
    """Names. A label is a position in this list, which only ever grows."""
    validation: Mapped[bool]
    time_unit: Mapped[str] = mapped_column(default="")
    """Of its follow-up table, if that says."""
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    data_set: Mapped[DataSet] = relationship()
    owner: Mapped[User] = relationship()


class Example(Base):
    """A labelled superpixel, with copies of what training and drawing need of it."""

    __tablename__ = "learning_examples"
    __table_args__ = (UniqueConstraint("set_id", "slide_id", "cell"), _IDS_NEVER_RETURN)

    id: Mapped[int] = mapped_column(primary_key=True)
    set_id: Mapped[int] = _part_of("learning_sets")
    slide_id: Mapped[int] = _part_of("learning_slides")
    cell: Mapped[int]
    label: Mapped[int]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    outline: Mapped[bytes]
    features: Mapped[bytes]
    turned: Mapped[bytes | None]
    """The features of its rotations, once they have been computed."""


class Opinion(Base):
    """The class that a colleague would give an example."""

    __tablename__ = "learning_opinions"

    example_id: Mapped[int] = _part_of("learning_examples", primary_key=True)
    reviewer_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    label: Mapped[int]


class Round(Base):
    """The classifier as one retraining left it. Never changed afterwards."""

    __tablename__ = "learning_rounds"
    __table_args__ = (UniqueConstraint("set_id", "number"), _IDS_NEVER_RETURN)

    id: Mapped[int] = mapped_column(primary_key=True)
    set_id: Mapped[int] = _part_of("learning_sets")
    number: Mapped[int]
    labels: Mapped[int]
    weights: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    example_set: Mapped[ExampleSet] = relationship()


class Measurement(Base):
    """A classifier applied to a scan. Its job writes the mask and the regions."""

    __tablename__ = "learning_measurements"
    __table_args__ = (UniqueConstraint("round_id", "scan_id"), _IDS_NEVER_RETURN)

    id: Mapped[int] = mapped_column(primary_key=True)
    round_id: Mapped[int] = _part_of("learning_rounds")
    scan_id: Mapped[int] = _part_of("scans")
    job_id: Mapped[int | None] = _job()
    class_mm2: Mapped[list[Any] | None]
    """None until it is done."""
    cell_px: Mapped[float | None]
    """A cell's side in level-0 pixels."""

    scan: Mapped[Scan] = relationship(lazy="selectin")
    job: Mapped[Job | None] = relationship(lazy="selectin")

    @property
    def percents(self) -> list[float]:
        areas_mm2 = self.class_mm2 or []
        return [100 * area_mm2 / sum(areas_mm2) for area_mm2 in areas_mm2]


class Attachment(Base):
    """A classifier that runs on every slide that a watched folder finishes."""

    __tablename__ = "learning_attachments"

    round_id: Mapped[int] = _part_of("learning_rounds", primary_key=True)
    folder_key: Mapped[str] = mapped_column(primary_key=True)


class FollowUpRow(Base):
    """What a follow-up table says about a scan. The table's own names are not kept."""

    __tablename__ = "learning_follow_ups"

    set_id: Mapped[int] = _part_of("learning_sets", primary_key=True)
    scan_id: Mapped[int] = _part_of("scans", primary_key=True)
    row: Mapped[int]
    patient: Mapped[int]
    time: Mapped[float | None]
    event: Mapped[bool | None]
    annotated_percent: Mapped[float | None]
