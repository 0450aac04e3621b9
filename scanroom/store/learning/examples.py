"""Training and validation sets, and their labels. Every label is saved as it is given."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Row, delete, func, insert, select, true, update
from sqlalchemy.orm import Session

from scanroom.annotations import Region
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.learning import shapes
from scanroom.learning.classes import checked_classes, checked_name
from scanroom.learning.features import load_describer
from scanroom.learning.prepared import NONE, open_prepared
from scanroom.slides import Slide
from scanroom.store.annotations.layers import find_layer, regions_of
from scanroom.store.database import locked
from scanroom.store.learning import jobs
from scanroom.store.learning.data_sets import file_of
from scanroom.store.tables.accounts import User
from scanroom.store.tables.annotations import Layer
from scanroom.store.tables.learning import DataSet, DataSlide, Example, ExampleSet, Opinion
from scanroom.store.tables.scans import Scan

MAX_AT_ONCE = 2000
MAX_EXAMPLES = 100_000
FROM_ANNOTATIONS = 300
"""Superpixels drawn at random from one slide's regions."""

_TURNING_S = 0.2


def create(
    session: Session,
    data_set: DataSet,
    name: str,
    classes: Sequence[str],
    owner: User,
    *,
    validation: bool = False,
) -> ExampleSet:
    examples = ExampleSet(
        data_set_id=data_set.id,
        name=checked_name(name),
        classes=checked_classes(classes),
        validation=validation,
        owner_id=owner.id,
    )
    session.add(examples)
    session.flush()
    return examples


def rename(session: Session, examples: ExampleSet, name: str, classes: Sequence[str]) -> None:
    """Classes may be renamed and added to. None can go, since earlier classifiers name it."""
    locked(session, ExampleSet, examples.id)
    kept = classes[: len(examples.classes)]
    if len(kept) < len(examples.classes) or not all(name.strip() for name in kept):
        raise ScanroomError("A class cannot be removed. Rename it, or start another set.")
    examples.name, examples.classes = checked_name(name), checked_classes(classes)


def overview(
    session: Session, data_set: DataSet | None, visible: ColumnElement[bool]
) -> list[tuple[ExampleSet, int]]:
    """The sets of one data set or of all, newest first, each with its number of labels."""
    labels = _counts(session, Example.set_id, visible)
    query = select(ExampleSet).order_by(ExampleSet.id.desc())
    own = query.where(ExampleSet.data_set_id == data_set.id) if data_set else query
    return [(examples, labels.get(examples.id, 0)) for examples in session.scalars(own)]


def class_counts(session: Session, examples: ExampleSet, visible: ColumnElement[bool]) -> list[int]:
    counts = _counts(session, Example.label, Example.set_id == examples.id, visible)
    return [counts.get(label, 0) for label in range(len(examples.classes))]


def slide_counts(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> dict[int, int]:
    return _counts(session, Example.slide_id, Example.set_id == examples.id, visible)


def on_slide(session: Session, examples: ExampleSet, slide: DataSlide) -> list[dict[str, Any]]:
    own = select(Example.cell, Example.label, Example.outline).where(*_on(examples, slide))
    return [_drawn(*row) for row in session.execute(own)]


def give_labels(
    session: Session,
    settings: Settings,
    examples: ExampleSet,
    slide: DataSlide,
    labels: Mapping[int, int | None],
    author: User,
) -> list[dict[str, Any]]:
    """Give each cell its label, or with None take it away. Returns each change, with what `was`."""
    prepared = open_prepared(file_of(settings, slide))
    if slide.validation != examples.validation:
        raise ScanroomError("Training and validation labels never share a slide.")
    if len(labels) > MAX_AT_ONCE:
        raise ScanroomError(f"That is over {MAX_AT_ONCE:,} superpixels at once. Zoom in to paint.")
    known = {None, *range(len(examples.classes))}
    if not known.issuperset(labels.values()) or NONE in map(prepared.number_of, labels):
        raise ScanroomError("There is no such class or superpixel. Reload the page.")
    cells = list(labels)
    features = prepared.features(np.array([prepared.number_of(cell) for cell in cells], int))
    outlines = [outline.tobytes() for outline in shapes.outlines(prepared, cells)]

    locked(session, ExampleSet, examples.id)
    these = select(Example).where(*_on(examples, slide), Example.cell.in_(cells))
    before = {example.cell: example for example in session.scalars(these)}
    changes, added = [], []
    for cell, outline, vector in zip(cells, outlines, features, strict=True):
        label, example = labels[cell], before.get(cell)
        was = example.label if example else None
        if label == was:
            continue
        changes.append(_drawn(cell, label, outline) | {"was": was})
        if example is None:
            added.append(
                {"cell": cell, "label": label, "outline": outline, "features": bytes(vector)}
            )
        elif label is None:
            session.delete(example)
        else:
            relabel(session, example, label, author)
    if added:
        if sum(class_counts(session, examples, true())) + len(added) > MAX_EXAMPLES:
            raise ScanroomError(f"A set holds {MAX_EXAMPLES:,} labels at most. Remove some.")
        shared = {"set_id": examples.id, "slide_id": slide.id, "author_id": author.id}
        session.execute(insert(Example), [shared | row for row in added])
    return changes


def relabel(session: Session, example: Example, label: int, author: User) -> None:
    """Whoever changes a label becomes its author, and so stops being one of its reviewers."""
    if example.author_id != author.id:
        session.execute(delete(Opinion).filter_by(example_id=example.id, reviewer_id=author.id))
    example.label, example.author_id = label, author.id


def annotated_regions(session: Session, scan_id: int, user: User | None = None) -> list[Region]:
    """The user's own layer, or else the consensus, or else the oldest layer that has any."""
    layers = [find_layer(session, scan_id, user.id)] if user else []
    ranked = Layer.owner_id.is_not(None), Layer.id
    layers += session.scalars(select(Layer).filter_by(scan_id=scan_id).order_by(*ranked))
    drawn = ([one for one in regions_of(session, layer) if not one.suggested] for layer in layers)
    return next(filter(None, drawn), [])


def labels_from_annotations(
    session: Session, settings: Settings, examples: ExampleSet, slide: DataSlide, user: User
) -> dict[int, int | None]:
    """A random sample of the superpixels in regions that are named as the classes."""
    prepared = open_prepared(file_of(settings, slide))
    regions, cell_px = (
        annotated_regions(session, slide.scan_id, user),
        prepared.cell_um / prepared.mpp,
    )
    grid = shapes.annotated_cells(
        regions, examples.classes, (prepared.rows, prepared.columns), cell_px
    )
    inside = prepared.cells[grid.flat[prepared.cells] > 0]
    if not len(inside):
        raise ScanroomError(
            f"{slide.scan.name} has no annotated region labelled {' or '.join(examples.classes)}. "
            "Draw or accept some on its Annotate page."
        )
    taken = set(session.scalars(select(Example.cell).where(*_on(examples, slide))))
    chosen = np.random.default_rng(0).permutation(inside)[:FROM_ANNOTATIONS].tolist()
    return {cell: int(grid.flat[cell]) - 1 for cell in chosen if cell not in taken}


def unturned(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> Sequence[Row[int, int]]:
    """The scans whose labels still lack their rotations, each with how many. Newest work first."""
    if examples.validation:
        return []
    lacking = Example.set_id == examples.id, Example.turned.is_(None), Scan.path.is_not(None)
    query = select(Scan.id, func.count().label("labels")).select_from(Example)
    query = query.join(DataSlide).join(Scan).where(*lacking, visible).group_by(Scan.id)
    return session.execute(query.order_by(func.max(Example.id).desc())).all()


def add_turns(
    session: Session, settings: Settings, examples: ExampleSet, slide: DataSlide, image: Slide
) -> None:
    """Compute missing rotations for a moment. A page calls this while its user is looking."""
    describer = load_describer(jobs.folder_of(settings, examples.data_set.job))
    prepared = open_prepared(file_of(settings, slide))
    lacking = select(Example.cell).where(*_on(examples, slide), Example.turned.is_(None))
    cells = list(session.scalars(lacking.order_by(Example.id).limit(MAX_AT_ONCE)))
    done: dict[int, bytes] = {}
    end_s, step = time.monotonic() + _TURNING_S, max(describer.method.BLOCK_CELLS // 128, 1)
    while cells and (not done or time.monotonic() < end_s):
        some, cells = cells[:step], cells[step:]
        views = describer.turned(image, prepared, some)
        done |= {cell: view.tobytes() for cell, view in zip(some, views, strict=True)}
    for cell, turned in done.items():
        one = update(Example).where(*_on(examples, slide), Example.cell == cell)
        session.execute(one.values(turned=turned).execution_options(synchronize_session=False))


def _on(examples: ExampleSet, slide: DataSlide) -> tuple[ColumnElement[bool], ...]:
    return Example.set_id == examples.id, Example.slide_id == slide.id


def _counts(session: Session, column: Any, *conditions: ColumnElement[bool]) -> dict[int, int]:
    query = select(column, func.count()).select_from(Example).join(DataSlide).join(Scan)
    return dict(session.execute(query.where(*conditions).group_by(column)).all())


def _drawn(cell: int, label: int | None, outline: bytes) -> dict[str, Any]:
    return {"cell": cell, "label": label, "outline": np.frombuffer(outline, np.int8).tolist()}
