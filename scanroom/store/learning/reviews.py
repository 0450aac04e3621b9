"""Colleagues' opinions of a set's labels. Only a label's author changes it from here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, exists, select, true
from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.learning.classifier import Classifier
from scanroom.store.database import locked
from scanroom.store.learning.examples import relabel
from scanroom.store.learning.rounds import latest, stacked
from scanroom.store.tables.accounts import User
from scanroom.store.tables.learning import DataSlide, Example, ExampleSet, Opinion
from scanroom.store.tables.scans import Scan
from scanroom.study.kappa import kappa

PAGE_SIZE = 48


class Showing(StrEnum):
    ALL = "all"
    UNREVIEWED = "unreviewed"
    DISPUTED = "disputed"
    DOUBTED = "doubted"
    """The classifier was trained on these, and still says otherwise."""


@dataclass(frozen=True)
class Card:
    example: Example
    scan: Scan
    author: User
    opinions: Sequence[tuple[User, int]]

    def choice_of(self, user: User) -> int:
        return next((label for by, label in self.opinions if by.id == user.id), self.example.label)


@dataclass(frozen=True)
class Agreement:
    reviewer: str
    reviewed: int
    percent: float
    kappa: float | None


def cards(
    session: Session,
    examples: ExampleSet,
    showing: Showing,
    user: User,
    visible: ColumnElement[bool],
    page: int,
) -> tuple[list[Card], int]:
    """One page, class by class, and how many there are in all."""
    opined = exists().where(Opinion.example_id == Example.id)
    condition = {
        Showing.UNREVIEWED: (Example.author_id != user.id)
        & ~opined.where(Opinion.reviewer_id == user.id),
        Showing.DISPUTED: opined.where(Opinion.label != Example.label),
    }.get(showing, true())
    columns = select(Example.id, Example.label, Example.features).select_from(Example)
    own = (
        columns.join(DataSlide).join(Scan).where(Example.set_id == examples.id, visible, condition)
    )
    rows = session.execute(own.order_by(Example.label, Example.id)).all()
    if showing == Showing.DOUBTED:
        trained, features = latest(session, examples), stacked(row.features for row in rows)
        said: list[int] = (
            Classifier(trained.weights).predict(features)[0].tolist() if trained else []
        )
        rows = [row for row, label in zip(rows, said, strict=False) if row.label != label]
    ids = [row.id for row in rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]]
    opinions = defaultdict(list)
    given = select(Opinion, User).join(User).where(Opinion.example_id.in_(ids))
    for opinion, reviewer in session.execute(given):
        opinions[opinion.example_id].append((reviewer, opinion.label))
    shown = select(Example, Scan, User).select_from(Example).join(DataSlide).join(Scan)
    shown = shown.join(User, Example.author_id == User.id).where(Example.id.in_(ids))
    found = session.execute(shown.order_by(Example.label, Example.id))
    return [Card(one, scan, author, opinions[one.id]) for one, scan, author in found], len(rows)


def record(
    session: Session,
    examples: ExampleSet,
    choices: Mapping[int, int],
    user: User,
    visible: ColumnElement[bool],
) -> None:
    """`choices` has a label for each example id. One that has been removed since is passed over."""
    if len(choices) > PAGE_SIZE or not set(choices.values()) <= set(range(len(examples.classes))):
        raise ScanroomError("The page was out of date. Reload it, and choose again.")
    locked(session, ExampleSet, examples.id)
    chosen = Example.set_id == examples.id, Example.id.in_(choices), visible
    for example in session.scalars(select(Example).join(DataSlide).join(Scan).where(*chosen)).all():
        if example.author_id == user.id:
            relabel(session, example, choices[example.id], user)
        else:
            label = choices[example.id]
            session.merge(Opinion(example_id=example.id, reviewer_id=user.id, label=label))


def agreements(
    session: Session, examples: ExampleSet, visible: ColumnElement[bool]
) -> list[Agreement]:
    pairs = defaultdict(list)
    query = select(User, Example.label, Opinion.label).select_from(Opinion).join(Example)
    query = query.join(DataSlide).join(Scan).join(User, Opinion.reviewer_id == User.id)
    query = query.where(Example.set_id == examples.id, visible)
    for reviewer, label, opinion in session.execute(query.order_by(User.name)):
        pairs[reviewer].append((label, opinion))
    return [
        Agreement(
            reviewer.name,
            len(own),
            100 * sum(label == opinion for label, opinion in own) / len(own),
            kappa([a for a, _ in own], [b for _, b in own], len(examples.classes), "none"),
        )
        for reviewer, own in pairs.items()
    ]
