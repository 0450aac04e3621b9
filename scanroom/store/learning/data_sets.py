"""Data sets: their slides, and the jobs that prepare them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.learning.classes import checked_name
from scanroom.learning.prepared import FILE_NAME
from scanroom.learning.recipe import Recipe
from scanroom.store.database import locked
from scanroom.store.learning import jobs
from scanroom.store.tables.accounts import User
from scanroom.store.tables.learning import (
    DataSet,
    DataSlide,
    Example,
    ExampleSet,
    Measurement,
    Round,
)
from scanroom.store.tables.scans import Scan


def create(session: Session, name: str, recipe: Recipe, owner: User) -> DataSet:
    data_set = DataSet(name=checked_name(name), recipe=asdict(recipe), owner_id=owner.id)
    session.add(data_set)
    session.flush()
    return data_set


def overview(
    session: Session, visible: ColumnElement[bool]
) -> list[tuple[DataSet, int, int | None]]:
    """Every data set, newest first, with its numbers of slides and superpixels."""
    sizes = (
        select(DataSlide.data_set_id, func.count(), func.sum(DataSlide.superpixels))
        .join(Scan)
        .where(visible)
        .group_by(DataSlide.data_set_id)
    )
    known = {key: (slides, superpixels) for key, slides, superpixels in session.execute(sizes)}
    every = session.scalars(select(DataSet).order_by(DataSet.id.desc()))
    return [(data_set, *known.get(data_set.id, (0, None))) for data_set in every]


def slides_of(
    session: Session, data_set: DataSet, visible: ColumnElement[bool]
) -> Sequence[DataSlide]:
    own = select(DataSlide).join(Scan).where(DataSlide.data_set_id == data_set.id, visible)
    return session.scalars(own.order_by(Scan.name, Scan.id)).all()


def prepared_slides(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> list[DataSlide]:
    """Those that a set may label: the training slides, or the validation slides."""
    slides = slides_of(session, examples.data_set, visible)
    return [one for one in slides if one.superpixels and one.validation == examples.validation]


def find_slide(session: Session, data_set_id: int, scan_id: int) -> DataSlide | None:
    return session.scalar(select(DataSlide).filter_by(data_set_id=data_set_id, scan_id=scan_id))


def file_of(settings: Settings, slide: DataSlide) -> Path:
    return jobs.folder_of(settings, slide.job) / FILE_NAME


def add_slides(
    session: Session, data_set: DataSet, scans: Sequence[Scan], *, validation: bool
) -> dict[Scan, str]:
    """Add scans and queue their preparation. Returns why any was left out."""
    locked(session, DataSet, data_set.id)
    present = slides_of(session, data_set, true())
    if len(present) + len(scans) > jobs.MAX_SLIDES:
        raise ScanroomError(
            f"A data set holds {jobs.MAX_SLIDES:,} slides at most. Apply classifiers to more."
        )
    ids = {slide.scan_id for slide in present}
    others = {key for one in present if one.validation != validation for key in _patient(one.scan)}
    side, refused = "training" if validation else "validation", {}
    for scan in scans:
        if scan.id in ids:
            refused[scan] = "it is in the data set already"
        elif others & _patient(scan):
            refused[scan] = f"its case, or another scan of it, is among the {side} slides"
        elif why := jobs.unfit(scan):
            refused[scan] = why
        else:
            session.add(DataSlide(data_set_id=data_set.id, scan=scan, validation=validation))
    queue_missing(session, data_set)
    return refused


def shares_patients(session: Session, data_set: DataSet) -> bool:
    """Whether a case is on both sides, as it can be if it was named after its slides were added."""
    sides: tuple[set[object], set[object]] = set(), set()
    for slide in slides_of(session, data_set, true()):
        sides[slide.validation].update(_patient(slide.scan))
    return bool(sides[0] & sides[1])


def queue_missing(session: Session, data_set: DataSet) -> None:
    """The basis comes first, from the training slides. Then each slide is prepared."""
    locked(session, DataSet, data_set.id)
    slides = slides_of(session, data_set, true())
    if data_set.job is None and not all(slide.validation for slide in slides):
        data_set.job = jobs.submit(session, data_set, jobs.BASIS, data_set.id)
    elif data_set.job and data_set.job.state == State.DONE:
        for slide in slides:
            if slide.job is None:
                slide.job = jobs.submit(session, data_set, jobs.PREPARE, slide.id, slide.scan)


def retry(session: Session, settings: Settings, data_set: DataSet) -> None:
    locked(session, DataSet, data_set.id)
    rows: list[DataSet | DataSlide] = [data_set, *slides_of(session, data_set, true())]
    jobs.remove(session, settings, [row.job_id for row in rows if jobs.has_stopped(row.job)])
    session.expire_all()
    queue_missing(session, data_set)


def remove_slide(session: Session, settings: Settings, slide: DataSlide) -> None:
    locked(session, DataSlide, slide.id)
    if labels := session.scalar(select(func.count()).where(Example.slide_id == slide.id)):
        raise ScanroomError(
            f"{slide.scan.name} has {labels:,} labels. Remove those, or their sets, first."
        )
    session.delete(slide)
    session.flush()
    jobs.remove(session, settings, [slide.job_id])


def remove(session: Session, settings: Settings, data_set: DataSet) -> None:
    locked(session, DataSet, data_set.id)
    if session.scalar(select(ExampleSet.id).filter_by(data_set_id=data_set.id).limit(1)):
        raise ScanroomError(
            f"{data_set.name} has training or validation sets, which need it. Delete those first."
        )
    prepared = session.scalars(select(DataSlide.job_id).filter_by(data_set_id=data_set.id)).all()
    session.delete(data_set)
    session.flush()
    jobs.remove(session, settings, [data_set.job_id, *prepared])


def remove_set(session: Session, settings: Settings, examples: ExampleSet) -> None:
    """With its labels, classifiers, masks and follow-up table."""
    applied = select(Measurement.job_id).join(Round).where(Round.set_id == examples.id)
    job_ids = session.scalars(applied).all()
    session.delete(examples)
    session.flush()
    jobs.remove(session, settings, job_ids)


def _patient(scan: Scan) -> set[object]:
    """What a scan shares with its rescans and with the other slides of its case."""
    return {key for key in (scan.id, scan.previous_id, scan.case_key) if key}
