"""Which labels are offered, in which colours, and what they count as in scores and training."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.annotations import UNKNOWN, Region
from scanroom.annotations.labels import EXCLUDED, MEANINGS, SUSPICIOUS, meaning_of
from scanroom.annotations.region import plain_text
from scanroom.errors import ScanroomError
from scanroom.grading.classes import (
    NOT_ASSESSED,
    NOT_ASSESSED_COLOUR,
    SUSPICIOUS_COLOUR,
    TissueClass,
)
from scanroom.store.tables.annotations import LabelSet

MAX_LABELS = 100
MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class Label:
    name: str
    colour: str
    meaning: str | None


BUILT_IN = "Gleason"
GLEASON = (
    *(Label(tissue.title, tissue.colour, tissue.key) for tissue in TissueClass),
    Label("Suspicious", SUSPICIOUS_COLOUR, SUSPICIOUS),
    Label(NOT_ASSESSED, NOT_ASSESSED_COLOUR, EXCLUDED),
)
_PARTIAL_COLOURS = {"benign": "#5fbf9f", "tumour": "#b2182b"}


def label_sets(session: Session) -> dict[str, Sequence[Label]]:
    """Every set by name, the built-in one first."""
    saved = session.scalars(select(LabelSet).order_by(LabelSet.name))
    return {BUILT_IN: GLEASON, **{row.name: [Label(**one) for one in row.labels] for row in saved}}


def describe(session: Session, names: Iterable[str]) -> dict[str, Label | None]:
    """What each label is: as a set defines it, else as its spelling says, else None."""
    known = {one.name.casefold(): one for own in label_sets(session).values() for one in own}
    colours = {one.meaning: one.colour for one in GLEASON} | _PARTIAL_COLOURS

    def by_spelling(name: str) -> Label | None:
        meaning = meaning_of(name)
        return Label(name, colours[meaning], meaning) if meaning else None

    return {name: known.get(name.casefold()) or by_spelling(name) for name in set(names)}


def by_meaning(session: Session, regions: Sequence[Region]) -> list[Region]:
    """Each shape under what its label counts as. Labels that count as nothing stay."""
    labels = describe(session, (region.label for region in regions))
    meanings = {name: (label and label.meaning) or name for name, label in labels.items()}
    return [Region(one.geometry, meanings[one.label], suggested=one.suggested) for one in regions]


def built_in_name(label: str) -> str:
    """The built-in set's name for what a label means: Gleason 4 for G4."""
    return next((one.name for one in GLEASON if one.meaning == meaning_of(label)), label)


def save_label_set(
    session: Session, name: str, labels: Sequence[Label], *, replaces: str | None = None
) -> None:
    """Add a set, or replace one. Regions keep their labels whatever becomes of a set."""
    name = _checked_name(name)
    others = {title: own for title, own in label_sets(session).items() if title != replaces}
    if name.casefold() in map(str.casefold, [BUILT_IN, *others]):
        raise ScanroomError(f"There is already a label set called {name}. Choose another name.")
    if not 0 < len(labels) <= MAX_LABELS:
        raise ScanroomError(f"A label set holds 1 to {MAX_LABELS} labels.")
    labels = [_checked(label) for label in labels]
    names = [label.name.casefold() for label in labels]
    for label in labels:
        if names.count(label.name.casefold()) > 1:
            raise ScanroomError(f"{label.name} is listed twice. Remove one.")
        _check_same_everywhere(label, others)
    row = session.scalar(select(LabelSet).where(LabelSet.name == replaces)) or LabelSet()
    row.name, row.labels = name, [asdict(label) for label in labels]
    session.add(row)


def delete_label_set(session: Session, name: str) -> None:
    if row := session.scalar(select(LabelSet).where(LabelSet.name == name)):
        session.delete(row)


def _checked_name(name: str) -> str:
    name = plain_text(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ScanroomError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    return name


def _checked(label: Label) -> Label:
    name = _checked_name(label.name)
    if name.casefold() == UNKNOWN:
        raise ScanroomError(f"Every set has {UNKNOWN} already. Remove it.")
    if not re.fullmatch("#[0-9a-fA-F]{6}", label.colour):
        raise ScanroomError(f"{name}: write its colour as #rrggbb.")
    if label.meaning and label.meaning not in MEANINGS:
        raise ScanroomError(f"{name}: it can count as {', '.join(MEANINGS)} or nothing.")
    spelled = meaning_of(name)
    if spelled and label.meaning and label.meaning != spelled:
        raise ScanroomError(f"{name} counts as {spelled} wherever it appears. Rename it.")
    return Label(name, label.colour.lower(), label.meaning or spelled)


def _check_same_everywhere(label: Label, others: dict[str, Sequence[Label]]) -> None:
    """A region holds only its label's name, so one name has one meaning and one colour."""
    for title, labels in others.items():
        for other in labels:
            same_name = other.name.casefold() == label.name.casefold()
            if same_name and (other.meaning, other.colour) != (label.meaning, label.colour):
                raise ScanroomError(
                    f"{label.name} counts as {other.meaning or 'nothing'} in the set {title}, "
                    f"and has the colour {other.colour}. Make it the same here, or rename it."
                )
