"""Classifiers applied to slides: when someone asks, and to every new slide of a watched folder."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Select, delete, func, select
from sqlalchemy.orm import Session

from scanroom.annotations import read_annotations
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.learning.masks import REGIONS_FILE
from scanroom.store.annotations import edits
from scanroom.store.annotations.layers import layer_to_edit
from scanroom.store.database import locked
from scanroom.store.intake import path_key
from scanroom.store.learning import jobs
from scanroom.store.learning.rounds import classes_of
from scanroom.store.tables.accounts import User
from scanroom.store.tables.annotations import Source
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.learning import Attachment, ExampleSet, Measurement, Round
from scanroom.store.tables.scans import File, Scan


def apply(
    session: Session, settings: Settings, trained: Round, scans: Sequence[Scan]
) -> dict[Scan, str]:
    """Queue each scan that has not been measured by this round. Returns why any was left out."""
    if len(scans) > jobs.MAX_SLIDES:
        raise ScanroomError(f"Choose {jobs.MAX_SLIDES:,} slides at most at a time.")
    refused = {}
    for scan in sorted(scans, key=lambda scan: scan.id):
        locked(session, Scan, scan.id)
        if why := jobs.unfit(scan):
            refused[scan] = why
        elif is_applied(session, trained, scan):
            refused[scan] = "this round has been applied to it already"
        else:
            if earlier := find(session, trained, scan.id):
                session.delete(earlier)
                session.flush()
                jobs.remove(session, settings, [earlier.job_id])
            _queue(session, trained, scan)
    return refused


def apply_attached(session: Session, scan: Scan) -> None:
    """Call this when a scan's result has been stored."""
    folders = select(File.folder_key).filter_by(scan_id=scan.id)
    attached = select(Attachment.round_id).where(Attachment.folder_key.in_(folders))
    for trained in session.scalars(select(Round).where(Round.id.in_(attached))).all():
        if not jobs.unfit(scan) and not find(session, trained, scan.id):
            _queue(session, trained, scan)


def adopt_regions(
    session: Session, settings: Settings, measurement: Measurement, label: int, owner: User
) -> int:
    """Suggest one class's regions in the user's layer, in place of earlier suggestions of it."""
    path = jobs.folder_of(settings, measurement.job) / REGIONS_FILE
    name = measurement.job.params["classes"][label] if measurement.job else ""
    regions = [
        replace(region, suggested=True) for region in read_annotations(path) if region.label == name
    ]
    if not regions:
        raise ScanroomError(f"The classifier found no region of {name} on {measurement.scan.name}.")
    layer = layer_to_edit(session, measurement.scan_id, owner.id)
    edits.delete_regions(session, layer, suggested=True, label=name)
    return len(edits.add_regions(session, layer, regions, Source.MODEL))


def attach(session: Session, settings: Settings, trained: Round, keys: Collection[str]) -> None:
    """Run this round on just these folders. A folder runs one round of a set, the last attached."""
    if not set(keys) <= set(watched(settings)):
        raise ScanroomError("That folder is no longer watched. Reload the page.")
    locked(session, ExampleSet, trained.set_id)
    siblings = Attachment.round_id.in_(select(Round.id).filter_by(set_id=trained.set_id))
    replaced = (Attachment.round_id == trained.id) | Attachment.folder_key.in_(keys)
    session.execute(delete(Attachment).where(siblings, replaced))
    session.add_all(Attachment(round_id=trained.id, folder_key=key) for key in set(keys))


def watched(settings: Settings) -> dict[str, str]:
    """Each watched folder's title, by its key."""
    titles = {path_key(one.path): f"{one.scanner_name} ({one.path})" for one in settings.folders}
    return titles | {path_key(settings.uploads): "Slides uploaded in the dashboard"}


def attachments(session: Session, examples: ExampleSet) -> dict[str, int]:
    """The number of the round that each folder runs."""
    query = select(Attachment.folder_key, Round.number).join(Round)
    return dict(session.execute(query.where(Round.set_id == examples.id)).all())


def find(session: Session, trained: Round, scan_id: int) -> Measurement | None:
    return session.scalar(select(Measurement).filter_by(round_id=trained.id, scan_id=scan_id))


def is_applied(session: Session, trained: Round, scan: Scan) -> bool:
    """Whether it is done or on its way, for the scan as it now stands."""
    found = find(session, trained, scan.id)
    return found is not None and not (jobs.has_stopped(found.job) or jobs.is_stale(found.job, scan))


def of_round(trained: Round, visible: ColumnElement[bool]) -> Select[Measurement]:
    own = select(Measurement).join(Scan).where(Measurement.round_id == trained.id, visible)
    return own.order_by(Scan.id.desc())


def states(session: Session, trained: Round, visible: ColumnElement[bool]) -> dict[str, int]:
    own = select(Job.state, func.count()).select_from(Measurement).join(Job)
    own = own.join(Scan, Measurement.scan_id == Scan.id)
    query = own.where(Measurement.round_id == trained.id, visible).group_by(Job.state)
    return dict(session.execute(query).all())


def counts(session: Session, examples: ExampleSet, visible: ColumnElement[bool]) -> dict[int, int]:
    """How many slides each round was applied to, by its number."""
    own = select(Round.number, func.count()).select_from(Measurement).join(Round).join(Scan)
    query = own.where(Round.set_id == examples.id, visible).group_by(Round.number)
    return dict(session.execute(query).all())


def table(
    session: Session, trained: Round, visible: ColumnElement[bool]
) -> tuple[list[str], list[list[object]]]:
    """The header and rows of the class percentages. A slide that is not done has none."""
    classes = classes_of(trained)
    header = ["slide", "case", "block", "scanner", "synthetic", "qc", "state", "assessed mm2"]
    header += [f"{name} {unit}" for unit in ("percent", "mm2") for name in classes]
    rows = []
    for one in session.scalars(of_round(trained, visible)):
        scan, areas_mm2 = one.scan, one.class_mm2 or []
        figures = [sum(areas_mm2), *one.percents, *areas_mm2] if areas_mm2 else []
        row: list[object] = [scan.name, scan.case_name, scan.block, scan.scanner]
        row += ["yes" if scan.synthetic else "no", scan.qc_verdict, one.job and str(one.job.state)]
        row += [round(figure, 4) for figure in figures] or [None] * (1 + 2 * len(classes))
        rows.append([*row, trained.example_set.name, trained.number])
    return [*header, "classifier", "round"], rows


def _queue(session: Session, trained: Round, scan: Scan) -> None:
    measurement = Measurement(round_id=trained.id, scan=scan)
    session.add(measurement)
    session.flush()
    data_set, classes = trained.example_set.data_set, classes_of(trained)
    measurement.job = jobs.submit(
        session, data_set, jobs.APPLY, measurement.id, scan, classes=classes
    )
