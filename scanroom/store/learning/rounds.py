"""Retraining, what to ask next, and how well each round does on a validation set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.learning.basis import DIMENSIONS, Features
from scanroom.learning.classes import class_key
from scanroom.learning.classifier import Classifier, train
from scanroom.learning.features import TURNS
from scanroom.learning.prepared import Prepared
from scanroom.learning.selection import GALLERY_SIZE, PRIMING, next_questions
from scanroom.learning.survey import CANDIDATES, Survey, draw_evenly, survey
from scanroom.learning.validation import Scores, score
from scanroom.store.database import locked
from scanroom.store.learning.data_sets import file_of
from scanroom.store.learning.examples import class_counts, overview
from scanroom.store.tables.learning import DataSlide, Example, ExampleSet, Round
from scanroom.store.tables.scans import Scan


@dataclass(frozen=True)
class Validation:
    examples: ExampleSet
    labels: int
    slides: int
    scores: list[Scores]
    """One for each round. Empty while the set has no labels."""


def rounds_of(session: Session, examples: ExampleSet) -> Sequence[Round]:
    return session.scalars(select(Round).filter_by(set_id=examples.id).order_by(Round.number)).all()


def latest(session: Session, examples: ExampleSet) -> Round | None:
    newest_first = select(Round).filter_by(set_id=examples.id).order_by(Round.number.desc())
    return session.scalar(newest_first.limit(1))


def classes_of(trained: Round) -> list[str]:
    """Classes added after the round are unknown to it."""
    return trained.example_set.classes[: Classifier(trained.weights).classes]


def stacked(features: Iterable[bytes]) -> Features:
    return np.frombuffer(b"".join(features), np.int8).reshape(-1, DIMENSIONS)


def retrain(session: Session, examples: ExampleSet, visible: ColumnElement[bool]) -> Round:
    """Start afresh from all the labels, whoever asks. The same labels give the same round.

    Only the refusal goes by the visible ones, since it gives counts.
    """
    if examples.validation:
        raise ScanroomError("A validation set is never trained on. Open a training set.")
    counts = zip(examples.classes, class_counts(session, examples, visible), strict=True)
    if lacking := [
        f"{PRIMING - count} more of {name}" for name, count in counts if count < PRIMING
    ]:
        raise ScanroomError(f"Label {' and '.join(lacking)} first.")
    columns = select(Example.label, Example.features, Example.turned)
    rows = session.execute(columns.where(Example.set_id == examples.id).order_by(Example.id)).all()
    views = stacked(features + (turned or features * TURNS) for _, features, turned in rows)
    labels = np.array([row.label for row in rows])
    classifier = train(views.reshape(len(rows), -1, DIMENSIONS), labels, len(examples.classes))
    locked(session, ExampleSet, examples.id)
    last = latest(session, examples)
    if last and last.weights == classifier.weights:
        return last
    number = last.number + 1 if last else 1
    trained = Round(set_id=examples.id, number=number, labels=len(rows), weights=classifier.weights)
    session.add(trained)
    session.flush()
    return trained


def survey_slides(settings: Settings, trained: Round, slides: Sequence[DataSlide]) -> list[Survey]:
    return survey([file_of(settings, slide) for slide in slides], Classifier(trained.weights))


def questions(
    session: Session,
    settings: Settings,
    examples: ExampleSet,
    slides: Sequence[DataSlide],
    skipped: Collection[tuple[int, int]] = (),
) -> list[tuple[DataSlide, int]]:
    """The gallery: slides and cells. `skipped` holds scan ids and cells.

    A validation set gets a plain random sample, since chosen examples would bias its scores.
    """
    if not slides:
        return []
    columns = select(DataSlide.scan_id, Example.cell, Example.features).select_from(Example)
    rows = session.execute(columns.join(DataSlide).where(Example.set_id == examples.id)).all()
    asked = defaultdict(set)
    for scan_id, cell in [*((row.scan_id, row.cell) for row in rows), *skipped]:
        asked[scan_id].add(cell)
    classifier = None
    if trained := latest(session, examples):
        classifier = Classifier(trained.weights)
        candidates = [each.candidates for each in survey_slides(settings, trained, slides)]
    else:
        total, seed = sum(slide.superpixels or 0 for slide in slides), len(rows) + len(skipped)
        candidates = [
            draw_evenly(
                Prepared(file_of(settings, slide)),
                seed + (slide.id << 24),
                count=GALLERY_SIZE + CANDIDATES * (slide.superpixels or 0) // total,
            )
            for slide in slides
        ]
    labelled = None if examples.validation else stacked(row.features for row in rows)
    omitted = [asked[slide.scan_id] for slide in slides]
    chosen = next_questions(candidates, omitted, classifier, labelled, GALLERY_SIZE)
    return [(slides[position], cell) for position, cell in chosen]


def validate(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> list[Validation]:
    """Against each of the data set's validation sets whose classes this one has."""
    positions = {class_key(name): label for label, name in enumerate(examples.classes)}
    classifiers = [Classifier(trained.weights) for trained in rounds_of(session, examples)]
    found = []
    for other, _ in overview(session, examples.data_set, visible):
        keys = [class_key(name) for name in other.classes]
        if not other.validation or not set(keys) <= set(positions):
            continue
        columns = select(Example.label, Example.features, Example.slide_id).select_from(Example)
        own = columns.join(DataSlide).join(Scan).where(Example.set_id == other.id, visible)
        rows = session.execute(own).all()
        features = stacked(row.features for row in rows)
        labels = np.array([positions[keys[row.label]] for row in rows])
        scores = [
            score(classifier.probabilities(features), labels, len(positions))
            for classifier in (classifiers if rows else [])
        ]
        found.append(Validation(other, len(rows), len({row.slide_id for row in rows}), scores))
    return found
