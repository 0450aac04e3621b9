"""The tables that leave Scanroom. Only the key links codes and aliases to slides and people."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Select, case, select
from sqlalchemy.orm import Session

from scanroom.store.studies import protocol, reference
from scanroom.store.tables.studies import Participant, Read, ReadEvent, Study, StudySlide
from scanroom.study.design import Phase
from scanroom.study.grades import level, written

Export = tuple[Sequence[str], Iterable[Sequence[object]]]
"""A header and its rows."""


def reads(session: Session, study: Study) -> Export:
    """One row per read, unread ones too, in the long form that `scanroom agreement` takes."""
    header = [
        *("case", "reader", "phase", "position", "grade", "grade_group", "seconds", "typed"),
        *("first_grade", "opened_at", "answered_at", "washout_days", "wait_overridden", "comment"),
        *("consensus", "consensus_basis", "model", "simulated"),
    ]
    slides = {
        v.slide.id: (
            v.slide.code,
            (written(v.level) if v.is_settled else None, v.basis, v.slide.model_score),
        )
        for v in reference.verdicts(session, study)
    }
    people = {person.id: person.code for person in study.participants}
    labels, simulated = {phase: phase.label for phase in Phase}, study.simulated

    def row(read: Sequence[Any]) -> Sequence[object]:
        slide_id, person_id, phase, position, answer, *rest = read
        (code, standards), group = slides[slide_id], level(answer or "")
        which = code, people[person_id], labels[phase], position
        grade = answer or "unread", group if group >= 0 else None
        return [*which, *grade, *rest, *standards, simulated]

    query = select(
        *(Read.slide_id, Read.participant_id, Read.phase, Read.position, Read.answer),
        *(Read.seconds, Read.typed, Read.first_answer, Read.opened_at, Read.answered_at),
        *(Read.washout_days, Read.early, Read.comment),
    )
    return header, map(row, session.execute(_in_order(query, study).where(~StudySlide.practice)))


def agreement_command(session: Session, study: Study, file: str) -> str:
    """What repeats the study's analysis from a file of its `reads`."""
    words = ["scanroom", "agreement", file, "--model", "model", "--seed", str(study.seed)]
    if any(verdict.is_settled for verdict in reference.verdicts(session, study)):
        words += ["--consensus", "consensus"]
    for person in study.references:
        words += ["--reference", person.code]
    return shlex.join(words)


def events(session: Session, study: Study) -> Export:
    header = ["case", "reader", "phase", "tab", "number", "event", "at", "received_at"]
    slides = {slide.id: slide.code for slide in study.slides}
    query = select(Read.slide_id, Participant.code, Read.phase, *ReadEvent.__table__.columns)
    query = _in_order(query, study).join(ReadEvent).order_by(ReadEvent.at, ReadEvent.number)

    def rows() -> Iterator[Sequence[object]]:
        for e in session.execute(query.execution_options(yield_per=5000)):
            read = slides[e.slide_id], e.code, e.phase.label
            yield [*read, e.tab, e.number, e.kind.value, e.at, e.received_at]

    return header, rows()


def log(study: Study) -> Export:
    header = ["at", "by", "deviation", "what", "reason"]
    return header, [[e.at, e.author, e.deviation, e.text, e.reason] for e in study.log]


def key(session: Session, study: Study) -> Export:
    header = ["case", "file", "case_name", "block", "reader", "name", "phase", "position", "alias"]
    scans = protocol.scans_of(session, study)
    slides = {slide.id: [slide.code, "(erased)", None, None] for slide in study.slides}
    for slide_id, scan in scans.items():
        slides[slide_id][1:] = scan.name, scan.case_name, scan.block
    columns = Read.slide_id, Participant.code, Participant.name, Read.phase, Read.position
    return header, (
        [*slides[slide_id], code, name, phase.label, position, alias]
        for slide_id, code, name, phase, position, alias in session.execute(
            _in_order(select(*columns, Read.alias), study)
        )
    )


def _in_order(query: Select[*tuple[Any, ...]], study: Study) -> Select[*tuple[Any, ...]]:
    phase = case({phase.value: at for at, phase in enumerate(Phase)}, value=Read.phase)
    return (
        query.select_from(Read)
        .join(Participant)
        .join(StudySlide, StudySlide.id == Read.slide_id)
        .where(Participant.study_id == study.id)
        .order_by(StudySlide.practice, StudySlide.number, Participant.id, phase)
    )
