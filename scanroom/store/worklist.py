"""Finding slides: the lists that people work from, and searches within them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import ColumnElement, Select, UnaryExpression, and_, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from scanroom.config import State
from scanroom.errors import ScanroomError
from scanroom.store import queries
from scanroom.store.database import locked
from scanroom.store.sign_offs import SIGNED_OFF
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.scans import Scan, caseless

Condition = ColumnElement[bool]

_later = aliased(Scan)
NOT_REPLACED: Condition = and_(
    ~exists().where(
        _later.previous_id == Scan.id,
        _later.erased_at.is_(None),
        or_(Scan.case_key.is_(None), _later.case_key == Scan.case_key),
    ),
    # As EXISTS, PostgreSQL would hash the whole archive to check a few thousand scans.
    select(_later.id)
    .where(_later.case_key == Scan.case_key, _later.id > Scan.id, _later.name == Scan.name)
    .where(_later.block.is_not_distinct_from(Scan.block))
    .limit(1)
    .correlate(Scan)
    .scalar_subquery()
    .is_(None),
)
"""No rescan took this scan's place: in its folder, or under its name from another scanner."""
REPLACED = ~NOT_REPLACED
"""Do not negate it again: PostgreSQL finds its fast plan only for the form above."""


class View(StrEnum):
    CURRENT = "current"
    ACTIVE = "active"
    HELD = "held"
    FAILED = "failed"
    RESCAN = "rescan"
    REVIEW = "review"
    ARCHIVED = "archived"
    ALL = "all"


NEEDS_A_PERSON = (View.HELD, View.FAILED, View.RESCAN, View.REVIEW)

_OPEN = Scan.archived_at.is_(None)
_UNFINISHED = (State.WAITING, State.QUEUED, State.RUNNING)
# Written as "not any other", so that the planner takes the index that narrows the list instead.
_DONE = Scan.state.not_in([state for state in State if state != State.DONE])
_DOUBTED = or_(Scan.needs_review, Scan.qc_verdict == "review")
VIEWS: dict[View, Condition] = {
    View.CURRENT: _OPEN,
    View.ACTIVE: Scan.state.in_(_UNFINISHED),
    View.HELD: and_(Scan.state == State.HELD, _OPEN, NOT_REPLACED),
    View.FAILED: and_(Scan.state == State.FAILED, _OPEN, NOT_REPLACED),
    View.RESCAN: and_(Scan.qc_verdict == "rescan", _DONE, _OPEN, NOT_REPLACED),
    View.REVIEW: and_(~SIGNED_OFF, _DOUBTED, _DONE, _OPEN, NOT_REPLACED),
    View.ARCHIVED: and_(~_OPEN, Scan.erased_at.is_(None)),
    View.ALL: Scan.erased_at.is_(None),
}

_SORTS = {
    "arrived": Scan.id,
    "finished": Scan.finished_at,
    "name": Scan.name,
    "case": Scan.case_key,
    "grade": Scan.grade_group,
    "tumour": Scan.tumour_percent,
}


class Request(BaseModel):
    """What a person or program asked for, checked."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """A misspelt name is refused: ignoring a filter would widen an export or a bulk action."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"]
            if fault["type"] == "extra_forbidden":
                cause = f"Not known here. Use {', '.join(cls.model_fields)}"
            name = str(fault["loc"][0])[:40] if fault["loc"] else "The request"
            raise ScanroomError(f"{name}: {cause}.") from None


class Search(Request):
    q: str = Field("", max_length=200)
    """Words to find in names, in any letter case."""
    page: int = Field(1, ge=1, le=1_000_000)
    per_page: int = Field(50, ge=1, le=200)

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.per_page

    @property
    def words(self) -> list[str]:
        return caseless(self.q).replace("\0", "").split()


class Query(Search):
    view: View = View.CURRENT
    """`current` is all but the archived; `active` is waiting, queued or running."""
    state: State | None = None
    scanner: str | None = None
    qc: Literal["pass", "review", "rescan"] | None = None
    grade: Literal["0", "1", "2", "3", "4", "5", "cancer", "none"] | None = None
    """The model's Grade Group; 0 is benign, `none` is not graded."""
    signed_off: bool | None = None
    since: date | None = None
    """Arrived on or after this day, in UTC."""
    until: date | None = None
    """Arrived on or before this day, in UTC."""
    sort: Literal["arrived", "finished", "name", "case", "grade", "tumour"] = "arrived"
    order: Literal["asc", "desc"] = "desc"

    def conditions(self) -> Iterator[Condition]:
        yield from (Scan.search_text.contains(word, autoescape=True) for word in self.words)
        for column, value in (
            (Scan.state, self.state),
            (Scan.scanner, self.scanner),
            (Scan.qc_verdict, self.qc),
        ):
            if value is not None:
                yield column == value
        if self.grade == "none":
            yield Scan.grade_group.is_(None)
        elif self.grade == "cancer":
            yield Scan.grade_group > 0
        elif self.grade:
            yield Scan.grade_group == int(self.grade)
        if self.since:
            yield Scan.created_at >= datetime.combine(self.since, time.min, UTC)
        if self.until:
            yield Scan.created_at <= datetime.combine(self.until, time.max, UTC)
        yield VIEWS[self.view]
        if self.signed_off is not None:
            yield SIGNED_OFF if self.signed_off else ~SIGNED_OFF


def _order(query: Query) -> list[UnaryExpression[Any]]:
    return [getattr(column, query.order)() for column in (_SORTS[query.sort], Scan.id)]


def matching(query: Query, visible: Condition) -> Select[Scan]:
    """Every match, in order. Slides that lack what is sorted by come last."""
    sort, tie = _order(query)
    order = {"arrived": [tie], "name": [sort, tie]}.get(query.sort, [sort.nulls_last(), tie])
    return select(Scan).where(*query.conditions(), visible).order_by(*order)


def page(session: Session, query: Query, visible: Condition) -> Sequence[Scan]:
    return page_and_more(session, query, visible)[0]


def page_and_more(session: Session, query: Query, visible: Condition) -> tuple[list[Scan], bool]:
    """The page's scans, and whether more follow."""
    # Sorting ids alone spares the database carrying whole rows past a large offset.
    ids = matching(query, visible).with_only_columns(Scan.id)
    ids = ids.offset(query.offset).limit(query.per_page + 1)
    chosen: Sequence[int] = ()
    if query.sort in ("finished", "case", "grade", "tumour") and not query.words:
        # PostgreSQL's indexes cannot put blanks last both ways, and most pages have none. A search
        # reads every row anyway.
        filled = ids.where(_SORTS[query.sort].is_not(None)).order_by(None)
        chosen = session.scalars(filled.order_by(*_order(query))).all()
    if len(chosen) <= query.per_page:
        chosen = session.scalars(ids).all()
    place = {scan_id: index for index, scan_id in enumerate(chosen[: query.per_page])}
    scans = session.scalars(select(Scan).where(Scan.id.in_(place)))
    return sorted(scans, key=lambda scan: place[scan.id]), len(chosen) > query.per_page


def count(session: Session, query: Query, visible: Condition, at_most: int | None = None) -> int:
    matches = select(Scan.id).where(*query.conditions(), visible).limit(at_most)
    return session.execute(select(func.count()).select_from(matches.subquery())).scalar_one()


def open_counts(session: Session, visible: Condition) -> dict[View, int]:
    """How many slides are under way, and how many need a person."""
    views = (View.ACTIVE, *NEEDS_A_PERSON)
    counts = (select(func.count(Scan.id)).where(VIEWS[view], visible) for view in views)
    found = session.execute(select(*(count.scalar_subquery() for count in counts))).one()
    return dict(zip(views, found, strict=True))


def replaced(session: Session, scans: Sequence[Scan]) -> set[int]:
    these = Scan.id.in_([scan.id for scan in scans])
    return set(session.scalars(select(Scan.id).where(these, REPLACED)))


def scanners(session: Session, visible: Condition) -> list[str]:
    return queries.distinct(session, Scan.scanner, visible)


def set_archived(session: Session, scan: Scan, archived: bool = True) -> None:
    """Take a slide off the working lists, or put it back. Its result and case stay as they are."""
    locked(session, Scan, scan.id)
    if scan.erased_at:
        raise ScanroomError(f"{scan.name} holds nothing: its data was erased.")
    if archived and scan.state in (State.QUEUED, State.RUNNING):
        raise ScanroomError(f"{scan.name} is {scan.state}. Wait for it, or cancel it.")
    scan.archived_at = (scan.archived_at or utcnow()) if archived else None
