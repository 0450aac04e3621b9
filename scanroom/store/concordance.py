"""How well the model's Grade Groups agree with pathologists' sign-offs."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from scanroom.store.tables.sign_offs import SignOff
from scanroom.study.kappa import GRADE_GROUP_LEVELS, kappa_of_counts

WEEKS_SHOWN = 26
_GROUPS = range(GRADE_GROUP_LEVELS)


@dataclass
class Tally:
    """Slides by Grade Group: the pathologist's down, the model's across."""

    counts: list[list[int]] = field(default_factory=lambda: [[0] * len(_GROUPS) for _ in _GROUPS])

    @property
    def slides(self) -> int:
        return sum(map(sum, self.counts))

    @property
    def qwk(self) -> float | None:
        return kappa_of_counts(self.counts)

    @property
    def same(self) -> int:
        return sum(self.counts[group][group] for group in _GROUPS)

    @property
    def model_lower(self) -> int:
        return sum(sum(self.counts[group][:group]) for group in _GROUPS)

    @property
    def model_higher(self) -> int:
        return self.slides - self.same - self.model_lower

    @property
    def cancers(self) -> int:
        return self.slides - sum(self.counts[0])

    @property
    def cancers_missed(self) -> int:
        return sum(row[0] for row in self.counts[1:])


@dataclass
class Concordance:
    total: Tally = field(default_factory=Tally)
    by_scanner: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    by_week: defaultdict[date, Tally] = field(default_factory=lambda: defaultdict(Tally))
    models: set[str] = field(default_factory=set)
    unpaired: int = 0
    """Sign-offs of slides that the model or the pathologist did not grade."""
    synthetic: int = 0

    @property
    def weeks(self) -> dict[date, Tally]:
        """The latest weeks by their Monday, including those with no sign-off."""
        if not self.by_week:
            return {}
        first, last = min(self.by_week), max(self.by_week)
        mondays = [last - timedelta(weeks=back) for back in reversed(range(WEEKS_SHOWN))]
        return {monday: self.by_week.get(monday, Tally()) for monday in mondays if monday >= first}


def concordance(
    session: Session, visible: ColumnElement[bool], model: str | None = None
) -> Concordance:
    """Each slide counts once, by its newest sign-off against the grade that was on screen then."""
    columns = (
        *(SignOff.week, SignOff.scanner, SignOff.model, SignOff.synthetic),
        *(SignOff.model_grade_group, SignOff.grade_group),
    )
    groups = select(*columns, func.count()).filter_by(current=True).where(visible)
    found = Concordance()
    for row in session.execute(groups.group_by(*columns)).all():
        week, scanner, model_name, synthetic, by_model, by_pathologist, slides = row
        found.models.add(model_name)
        if model and model_name != model:
            continue
        if by_model is None or by_pathologist is None:
            found.unpaired += slides
            continue
        found.synthetic += slides * synthetic
        for tally in (found.total, found.by_scanner[scanner], found.by_week[week]):
            tally.counts[by_pathologist][by_model] += slides
    return found
