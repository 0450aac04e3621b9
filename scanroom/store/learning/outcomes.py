"""A set's follow-up table, and the cohort that it and a round's measurements describe."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import IO

import numpy as np
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.learning.follow_up import FollowUp, Known, read_follow_up
from scanroom.learning.masks import read_cells
from scanroom.learning.outcomes import Patient
from scanroom.learning.shapes import annotated_cells
from scanroom.store.database import locked
from scanroom.store.learning import data_sets, jobs, measurements, rounds
from scanroom.store.learning.examples import annotated_regions, slide_counts
from scanroom.store.tables.annotations import Layer
from scanroom.store.tables.learning import ExampleSet, FollowUpRow, Measurement, Round
from scanroom.store.tables.scans import Scan
from scanroom.store.worklist import REPLACED


@dataclass(frozen=True)
class Cohort:
    patients: list[Patient]
    pairs: list[tuple[float, float]]
    """Annotated and predicted percentages."""
    pairs_from_table: bool
    unmeasured: int
    """Slides of the table that this round has no figure for."""
    trained_on: int
    """Measured slides, among those used here, that hold training labels."""
    synthetic: bool


def upload(
    session: Session, examples: ExampleSet, file: IO[bytes], name: str, visible: ColumnElement[bool]
) -> FollowUp:
    """Replace the set's table. Its rows may name the slides that any round was applied to."""
    clear(session, examples, visible)
    named = select(Scan.id, Scan.name, Scan.case_name).where(_is_measured(examples), ~REPLACED)
    table = read_follow_up(file, name, [Known(*row) for row in session.execute(named)])
    examples.time_unit = table.unit
    session.add_all(FollowUpRow(set_id=examples.id, **vars(entry)) for entry in table.entries)
    return table


def clear(session: Session, examples: ExampleSet, visible: ColumnElement[bool]) -> None:
    """Only by someone who sees the whole cohort, since the rows of hidden slides would be lost.

    The refusal does not depend on any file, so it cannot be used to find out which are hidden.
    """
    locked(session, ExampleSet, examples.id)
    if session.scalar(select(Scan.id).where(_is_measured(examples), ~visible).limit(1)):
        raise ScanroomError(
            "The follow-up table was not changed: a study in which you read hides some of this "
            "cohort from you. Ask a colleague to change it, or wait until the study is closed."
        )
    session.execute(delete(FollowUpRow).filter_by(set_id=examples.id))


def _is_measured(examples: ExampleSet) -> ColumnElement[bool]:
    return Scan.id.in_(select(Measurement.scan_id).join(Round).where(Round.set_id == examples.id))


def table_rows(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> Sequence[FollowUpRow]:
    own = select(FollowUpRow).join(Scan).where(FollowUpRow.set_id == examples.id, visible)
    return session.scalars(own.order_by(FollowUpRow.row)).all()


def cohort(
    session: Session, settings: Settings, trained: Round, label: int, visible: ColumnElement[bool]
) -> Cohort:
    """A patient's slides are pooled by area, so that each patient counts once."""
    done = measurements.of_round(trained, visible).where(Measurement.class_mm2.is_not(None))
    measured = {one.scan_id: one for one in session.scalars(done)}
    rows = table_rows(session, trained.example_set, visible)
    by_patient, by_row = defaultdict(list), defaultdict(list)
    for row in rows:
        if one := measured.get(row.scan_id):
            if row.time is not None:
                by_patient[row.patient, row.time, bool(row.event)].append(one)
            if row.annotated_percent is not None:
                by_row[row.row, row.annotated_percent].append(one)
    pairs = [(percent, _pooled(own, label)) for (_, percent), own in by_row.items()]
    used = {row.scan_id for row in rows} & set(measured)
    if not by_row:
        drawn = _against_annotations(session, settings, trained, label, measured)
        pairs, used = list(drawn.values()), used | set(drawn)
    labelled = slide_counts(session, trained.example_set, visible)
    slides = data_sets.prepared_slides(session, trained.example_set, visible)
    return Cohort(
        [Patient(_pooled(own, label), time, event) for (_, time, event), own in by_patient.items()],
        pairs,
        bool(by_row),
        sum(row.scan_id not in measured for row in rows),
        sum(slide.id in labelled and slide.scan_id in used for slide in slides),
        any(measured[scan_id].scan.synthetic for scan_id in used),
    )


def training_median(
    session: Session, settings: Settings, trained: Round, label: int, visible: ColumnElement[bool]
) -> float | None:
    """The paper's threshold. It is fixed before any outcome is seen."""
    slides = data_sets.prepared_slides(session, trained.example_set, visible)
    areas = [each.class_mm2 for each in rounds.survey_slides(settings, trained, slides)]
    return median(100 * own[label] / sum(own) for own in areas) if areas else None


def _pooled(own: Iterable[Measurement], label: int) -> float:
    areas_mm2 = np.sum([one.class_mm2 or [] for one in own], axis=0)
    return float(100 * areas_mm2[label] / areas_mm2.sum())


def _against_annotations(
    session: Session,
    settings: Settings,
    trained: Round,
    label: int,
    measured: dict[int, Measurement],
) -> dict[int, tuple[float, float]]:
    """Both percentages within the regions that are named as the classes, by scan."""
    applied = select(Measurement.scan_id).filter_by(round_id=trained.id)
    annotated = set(session.scalars(select(Layer.scan_id).where(Layer.scan_id.in_(applied))))
    pairs, classes = {}, rounds.classes_of(trained)
    for scan_id in sorted(annotated & set(measured)):
        one, regions = measured[scan_id], annotated_regions(session, scan_id)
        predicted = read_cells(jobs.folder_of(settings, one.job))
        shape = len(predicted), len(predicted[0])
        drawn = annotated_cells(regions, classes, shape, one.cell_px or 1)
        if (both := (drawn > 0) & (predicted > 0)).any():
            shares = [100 * float(np.mean(each[both] == label + 1)) for each in (drawn, predicted)]
            pairs[scan_id] = shares[0], shares[1]
    return pairs
