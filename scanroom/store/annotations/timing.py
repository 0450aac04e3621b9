"""How long annotation takes by hand, and starting from the model's regions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from sqlalchemy import ColumnElement, Integer, case, cast, func, select, update
from sqlalchemy.orm import Session

from scanroom.store.tables.accounts import User
from scanroom.store.tables.annotations import Layer, LayerRegion, Source
from scanroom.store.tables.scans import Result, Scan

MANUAL, ASSISTED = "Manual", "Model-assisted"


@dataclass(frozen=True)
class LayerTime:
    scan_id: int
    slide: str
    synthetic: bool
    pathologist: str
    mode: str
    regions: int
    worked_on: int
    """Regions that a person drew, changed or accepted."""
    drawing_s: float
    working_s: float
    tissue_mm2: float | None


@dataclass(frozen=True)
class Medians:
    """Of some layers. A figure is None where no layer has it."""

    layers: int
    working_s: float | None
    drawing_s: float | None
    working_s_per_mm2: float | None
    drawing_s_per_region: float | None

    @classmethod
    def of(cls, times: Sequence[LayerTime]) -> Medians:
        return cls(
            len(times),
            _median([one.working_s for one in times]),
            _median([one.drawing_s for one in times]),
            _median([one.working_s / one.tissue_mm2 for one in times if one.tissue_mm2]),
            _median([one.drawing_s / one.worked_on for one in times if one.worked_on]),
        )


@dataclass(frozen=True)
class Comparison:
    layers: Sequence[LayerTime]
    by_mode: dict[str, Medians]
    by_pathologist: dict[str, dict[str, Medians]]
    paired_slides: int
    """Slides that were annotated in both ways."""
    paired_ratio: float | None
    """Over those, the median of model-assisted over manual working time."""


def add_working_time(session: Session, scan_id: int, owner_id: int, seconds: float) -> None:
    layer = update(Layer).filter_by(scan_id=scan_id, owner_id=owner_id)
    session.execute(layer.values(working_s=Layer.working_s + seconds))


def layer_times(session: Session, shown: ColumnElement[bool]) -> list[LayerTime]:
    """Newest first. Layers with imported or copied regions were partly timed by nobody."""
    row, living = LayerRegion, ~LayerRegion.deleted

    def count(condition: ColumnElement[bool]) -> ColumnElement[int]:
        return cast(func.sum(case((condition, 1), else_=0)), Integer)

    totals = (
        select(
            row.layer_id,
            count(living & (row.source == Source.MODEL)).label("from_model"),
            count(living).label("regions"),
            count(~row.suggested | (row.drawing_s > 0)).label("worked_on"),
            func.sum(row.drawing_s).label("drawing_s"),
        )
        .group_by(row.layer_id)
        .having(count(living & row.source.not_in([Source.DRAWN, Source.MODEL])) == 0)
        .subquery()
    )
    tissue_mm2 = (
        select(Result.document[("qc", "tissue_mm2")].as_float())
        .where(Result.scan_id == Scan.id)
        .order_by(Result.id.desc())
        .limit(1)
        .scalar_subquery()
    )
    query = (
        select(Scan.id, Scan.name, Scan.synthetic, User.name.label("pathologist"), Layer.working_s)
        .add_columns(totals, tissue_mm2.label("tissue_mm2"))
        .select_from(Layer)
        .join(Scan)
        .join(User, Layer.owner_id == User.id)
        .join(totals, totals.c.layer_id == Layer.id)
        .where(shown, totals.c.regions > 0)
        .order_by(Layer.id.desc())
    )
    return [
        LayerTime(
            one.id,
            one.name,
            one.synthetic,
            one.pathologist,
            ASSISTED if one.from_model else MANUAL,
            one.regions,
            one.worked_on,
            one.drawing_s,
            # Working time is reported now and then, and drawing time with every edit.
            max(one.working_s, one.drawing_s),
            one.tissue_mm2,
        )
        for one in session.execute(query)
    ]


def compare(times: Sequence[LayerTime]) -> Comparison:
    by_person, by_slide = defaultdict(list), defaultdict(list)
    for one in times:
        by_person[one.pathologist].append(one)
        by_slide[one.scan_id].append(one)
    ratios = [
        assisted / manual
        for modes in map(_by_mode, by_slide.values())
        if (manual := modes[MANUAL].working_s) and (assisted := modes[ASSISTED].working_s)
    ]
    people = {name: _by_mode(own) for name, own in sorted(by_person.items())}
    return Comparison(times, _by_mode(times), people, len(ratios), _median(ratios))


def _by_mode(times: Sequence[LayerTime]) -> dict[str, Medians]:
    return {
        mode: Medians.of([one for one in times if one.mode == mode]) for mode in (MANUAL, ASSISTED)
    }


def _median(values: Sequence[float]) -> float | None:
    return median(values) if values else None
