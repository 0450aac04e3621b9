"""Cases: the slides that share a case name, and the grade that they add up to."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from scanroom.config import RuleSet, Specimen, State
from scanroom.grading.cases import SlideReading, grade_case, model_reading, severity, signed_reading
from scanroom.grading.rules import BENIGN, GleasonScore
from scanroom.store import manifest, records, sign_offs, worklist
from scanroom.store.records import Record, SlideDetail
from scanroom.store.tables.scans import Scan, caseless


class Score(Record):
    score: str
    grade_group: int
    minor_pattern: int | None

    @classmethod
    def of(cls, score: GleasonScore | None, settled: bool) -> Score | None:
        """A case is benign only when every slide of it is graded, and none is in doubt."""
        if score is None or (score == BENIGN and not settled):
            return None
        return cls(score=str(score), grade_group=score.grade_group, minor_pattern=score.minor)


class CaseRow(Record):
    """A case in a list. Its figures leave out scans that a rescan replaced."""

    name: str
    slide_id: int
    """One of its slides, through which the whole case is fetched."""
    slides: int
    graded: int
    signed_off: int
    needs_review: int
    awaited: int
    """Slides that a manifest lists and that have not arrived."""
    highest: Score | None
    """By sign-off where there is one. Null, not benign, while a slide is ungraded or in doubt."""
    urgent: bool
    synthetic: bool
    last_arrival: datetime


class Grade(Record):
    """The grade of a case's slides of one specimen type."""

    specimen: Specimen
    rule_set: RuleSet
    source: Literal["model", "sign-offs"]
    """Under "sign-offs", a slide that nobody has signed keeps the model's grade."""
    graded: int
    complete: bool
    highest: Score | None
    overall: Score | None
    pattern_percent: dict[int, float] | None
    cores: int | None
    positive_cores: int | None


class Case(CaseRow):
    """A whole case."""

    grades: list[Grade]
    notes: list[str]
    """What a reader must know before relying on the grades."""
    awaited_slides: list[str]
    current: list[SlideDetail]
    replaced: list[SlideDetail]
    """Earlier scans of the same glass. They do not count."""


def page(
    session: Session, search: worklist.Search, visible: ColumnElement[bool]
) -> tuple[list[CaseRow], bool]:
    """The cases with the newest slides first, and whether more follow."""
    found = (Scan.case_key.contains(word, autoescape=True) for word in search.words)
    keys = session.scalars(
        select(Scan.case_key)
        .where(Scan.case_key.is_not(None), *found, visible)
        .group_by(Scan.case_key)
        .order_by(func.max(Scan.id).desc())
        .offset(search.offset)
        .limit(search.per_page + 1)
    ).all()
    shown = keys[: search.per_page]
    scans = scans_of(session, shown, visible)
    awaited, replaced = manifest.awaited(session, scans), worklist.replaced(session, scans)
    current = [scan for scan in scans if scan.id not in replaced]
    slides: dict[str | None, list[records.Slide]] = {key: [] for key in shown}
    for scan, slide in zip(current, records.slides(session, current), strict=True):
        slides[scan.case_key].append(slide)
    rows = [_row(own, len(awaited.get(key or "", []))) for key, own in slides.items() if own]
    return rows, len(keys) > len(shown)


def scans_of(
    session: Session, keys: Sequence[str | None], visible: ColumnElement[bool]
) -> Sequence[Scan]:
    theirs = select(Scan).where(Scan.case_key.in_(keys), visible)
    return session.scalars(theirs.order_by(Scan.id)).all()


def case_of(
    session: Session, scan: Scan, rule_set: RuleSet, visible: ColumnElement[bool]
) -> Case | None:
    """None where the scan is in no case."""
    scans = scans_of(session, [scan.case_key], visible)
    slides, replaced = records.details(session, scans), worklist.replaced(session, scans)
    current = [slide for slide in slides if slide.id not in replaced]
    if not current:
        return None
    awaited = manifest.awaited(session, scans).get(scan.case_key or "", [])
    row = _row(current, len(awaited))
    current.sort(key=lambda slide: (_natural(slide.block or ""), _natural(slide.name)))
    earlier = [slide for slide in slides if slide.id in replaced]
    grades = list(_grades(current, rule_set, whole=not awaited))
    notes = list(_notes(current, earlier, awaited, grades))
    return Case(
        **dict(row),
        grades=grades,
        notes=notes,
        awaited_slides=awaited,
        current=current,
        replaced=earlier,
    )


def _row(slides: Sequence[records.Slide], awaited: int) -> CaseRow:
    scores = [score for slide in slides if (score := _standing_score(slide))]
    doubted = sum(_in_doubt(slide) and not slide.sign_off for slide in slides)
    settled = len(scores) == len(slides) and not awaited and not doubted
    return CaseRow(
        name=slides[0].case_name or "",
        slide_id=slides[0].id,
        slides=len(slides),
        graded=len(scores),
        signed_off=sum(slide.sign_off is not None for slide in slides),
        needs_review=doubted,
        awaited=awaited,
        highest=Score.of(max(scores, key=severity, default=None), settled),
        urgent=any(slide.urgent for slide in slides),
        synthetic=any(slide.synthetic for slide in slides),
        last_arrival=max(slide.created_at for slide in slides),
    )


def _natural(name: str) -> str:
    """Sorts A2 before A10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), caseless(name))


def _in_doubt(slide: records.Slide) -> bool:
    """The model or QC asked for review, or a pathologist sent the graded scan back."""
    return slide.needs_review or (slide.qc_verdict != "pass" and slide.score is not None)


def _standing_score(slide: records.Slide) -> GleasonScore | None:
    """The pathologist's, or else the model's."""
    if signed := slide.sign_off:
        if signed.score == sign_offs.UNGRADABLE:
            return None
        score = GleasonScore.parse(signed.score)
        return GleasonScore(score.primary, score.secondary, signed.minor_pattern)
    return GleasonScore.parse(slide.score) if slide.score and slide.state == State.DONE else None


def _model_grade(slide: SlideDetail) -> dict[str, Any] | None:
    """None while it runs again, since the last result may rest on a wrong pixel size."""
    return slide.result["grade"] if slide.result and slide.state == State.DONE else None


def _block(slide: SlideDetail) -> str | int:
    return caseless(slide.block) if slide.block else slide.id


def _by_model(slide: SlideDetail) -> SlideReading | None:
    grade = _model_grade(slide)
    return model_reading(_block(slide), grade) if grade else None


def _by_sign_off(slide: SlideDetail) -> SlideReading | None:
    signed, score = slide.sign_off, _standing_score(slide)
    if signed is None or score is None:
        return None if signed else _by_model(slide)
    percents = signed.tumour_percent, signed.pattern4_percent, signed.pattern5_percent
    return signed_reading(_block(slide), _model_grade(slide), score, *percents)


def _grades(current: Sequence[SlideDetail], rule_set: RuleSet, whole: bool) -> Iterator[Grade]:
    for specimen in Specimen:
        slides = [slide for slide in current if slide.specimen == specimen]
        for source, read in (("model", _by_model), ("sign-offs", _by_sign_off)):
            readings = [reading for slide in slides if (reading := read(slide))]
            if not slides or (source != "model" and not any(s.sign_off for s in slides)):
                continue
            grade = grade_case(readings, specimen, rule_set)
            complete = whole and len(readings) == len(slides)
            doubted = any(_in_doubt(s) and (source == "model" or not s.sign_off) for s in slides)
            yield Grade(
                specimen=specimen,
                rule_set=rule_set,
                source=source,
                graded=len(readings),
                complete=complete,
                highest=Score.of(grade.highest if grade else None, complete and not doubted),
                overall=Score.of(grade.overall if grade else None, complete and not doubted),
                pattern_percent=grade and grade.pattern_percent,
                cores=grade and grade.cores,
                positive_cores=grade and grade.positive_cores,
            )


def _notes(
    current: Sequence[SlideDetail],
    replaced: Sequence[SlideDetail],
    awaited: Sequence[str],
    grades: Sequence[Grade],
) -> Iterator[str]:
    if ungraded := [slide.name for slide in current if _standing_score(slide) is None]:
        yield f"Not graded, so the case is incomplete: {', '.join(ungraded)}."
    if awaited:
        yield f"In the manifest but not here, so the case is incomplete: {', '.join(awaited)}."
    if unsure := [slide.name for slide in current if _in_doubt(slide) and not slide.sign_off]:
        yield f"In doubt, and not signed off: {', '.join(unsure)}."
    if any(grade.highest and not grade.overall for grade in grades):
        yield "The overall grade needs the tumour and pattern percentages of each amended slide."
    blocks: dict[str | int, list[SlideDetail]] = {}
    for slide in current:
        blocks.setdefault(_block(slide), []).append(slide)
    if shared := [levels[0].block or "" for levels in blocks.values() if len(levels) > 1]:
        yield (
            f"Slides of one block are taken for levels of the same tissue ({', '.join(shared)}). "
            "Their cores count once, and the worst level enters the overall grade."
        )
    highest = max((g.highest.grade_group for g in grades if g.highest), default=0)
    yield from _notes_on_slides(current, replaced, highest)


def _notes_on_slides(
    current: Sequence[SlideDetail], replaced: Sequence[SlideDetail], highest: int
) -> Iterator[str]:
    """Above all, whatever is worse than the case's highest Grade Group and does not enter it."""
    for slide in replaced:
        if (score := _standing_score(slide)) and score.grade_group > highest:
            yield f"An earlier scan of {slide.name} was {score}. It no longer counts."
    for slide in current:
        grade = _model_grade(slide) or {}
        if grade.get("cores_note"):
            yield f"{slide.name}: {grade['cores_note']}"
        for core in () if slide.sign_off else grade.get("cores", ()):
            if (core["grade_group"] or 0) > highest:
                yield f"{slide.name}: core {core['number']} alone is {core['score']}."
