"""The reference standard: each senior reader's grades, their consensus, and adjudication."""

from collections import defaultdict
from dataclasses import dataclass
from typing import IO

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.store.studies import changes, drafts, lifecycle, protocol
from scanroom.store.studies.changes import begin, checked, note
from scanroom.store.tables.scans import caseless
from scanroom.store.tables.studies import Participant, Read, Study, StudySlide, StudyState
from scanroom.study.consensus import consensus
from scanroom.study.design import Phase
from scanroom.study.grades import LEVELS, NoGrade, level, written
from scanroom.study.summary import counted
from scanroom.study.tables import GradeTable, read_grades, single_grades


@dataclass(frozen=True)
class Verdict:
    """`basis` is "rule", "adjudicated", "tie" or "waiting". The last two leave `level` UNREAD."""

    slide: StudySlide
    answers: list[str | None]
    """One for each of the study's references, in their order."""
    level: int
    basis: str

    @property
    def is_settled(self) -> bool:
        return self.basis in ("rule", "adjudicated")


def verdicts(session: Session, study: Study) -> list[Verdict]:
    """A consensus waits for everyone who is still reading, so that it cannot flip later."""
    references = study.references
    query = select(Read.slide_id, Read.participant_id, Read.answer).where(
        Read.participant_id.in_([person.id for person in references])
    )
    given: dict[int, dict[int, str | None]] = defaultdict(dict)
    for slide_id, person_id, answer in session.execute(query):
        given[slide_id][person_id] = answer
    reading = study.state is not StudyState.CLOSED
    awaited = [p.id for p in references if reading and p.user_id and not p.withdrawn_at]
    found = []
    for slide in study.cases:
        answers = [given[slide.id].get(person.id) for person in references]
        agreed = consensus([level(answer) for answer in answers if answer], study.rule)
        if not any(answers) or not all(map(given[slide.id].get, awaited)):
            agreed, basis = None, "waiting"
        elif agreed is not None:
            basis = "rule"
        else:
            agreed = slide.adjudicated_level
            basis = "tie" if agreed is None else "adjudicated"
        found.append(Verdict(slide, answers, NoGrade.UNREAD if agreed is None else agreed, basis))
    return found


def adjudicate(
    session: Session, study: Study, slide_id: int, decided: int, reason: str, author: str
) -> None:
    """UNGRADABLE takes the slide out of every comparison with the consensus."""
    begin(session, study, StudyState.RUNNING, StudyState.CLOSED)
    verdict = next((each for each in verdicts(session, study) if each.slide.id == slide_id), None)
    if verdict is None or verdict.basis not in ("tie", "adjudicated"):
        raise ScanroomError("Only a slide on which the rule gives no consensus can be adjudicated.")
    if decided not in (*range(LEVELS), NoGrade.UNGRADABLE):
        raise ScanroomError("Choose benign, a Grade Group or ungradable.")
    text = f"{verdict.slide.code} was adjudicated as {written(decided)}"
    if again := verdict.basis == "adjudicated":
        text += f", in place of {written(verdict.level)}"
    verdict.slide.adjudicated_level = decided
    late = study.state is StudyState.CLOSED
    note(session, study, author, f"{text}.", checked(reason, "reason"), deviation=again or late)


def import_grades(session: Session, study: Study, file: IO[bytes], name: str, author: str) -> str:
    """Each reader in the table becomes a reference, or replaces their earlier import."""
    table = read_grades(file, name=name, by_file=True)
    begin(session, study)
    slides = _match_slides(session, study, table)
    names = list(dict.fromkeys(read.reader for read in table.reads))
    for reader in names:
        answers = {
            slides[case]: written(grade)
            for case, grade in single_grades(table, reader).items()
            if case in slides
        }
        _replace(session, study, checked(reader, "reader's name", 100), answers, author)
    missing = len(study.cases) - len(slides)
    return " ".join(
        [
            f"Imported the grades of {', '.join(names)} for {counted(len(slides), 'slide')}.",
            *([f"The table lacks {missing} of the study's slides."] if missing else []),
            *table.notes,
        ]
    )


def _match_slides(session: Session, study: Study, table: GradeTable) -> dict[str, int]:
    """A row may give the file's name, with or without its ending, or the slide's case."""
    scans = protocol.scans_of(session, study)
    known: dict[str, set[int]] = defaultdict(set)
    for slide in study.cases:
        if scan := scans.get(slide.id):
            for each in filter(None, [scan.name, scan.name.rpartition(".")[0], scan.case_name]):
                known[caseless(each)].add(slide.id)
    matched: dict[str, int] = {}
    for case in dict.fromkeys(read.case for read in table.reads):
        found = known.get(caseless(case), set())
        if len(found) > 1 or found & set(matched.values()):
            raise ScanroomError(
                f'{table.name}: "{case}" fits several slides, or one that another row has. '
                "Give each slide once, by its full file name."
            )
        matched.update((case, slide_id) for slide_id in found)
    if not matched:
        raise ScanroomError(
            f"{table.name}: no row names a slide of this study with a grade. Give the file name "
            "in a column called slide, and a column of grades for each reference reader."
        )
    return matched


def _replace(
    session: Session, study: Study, name: str, answers: dict[int, str], author: str
) -> None:
    person = next((p for p in study.participants if caseless(p.name) == caseless(name)), None)
    if person and (person.user_id or not person.is_reference):
        raise ScanroomError(f"{name} reads in Scanroom. Take their column out of the table.")
    person = person or drafts.add_participant(study, name)
    session.flush()
    earlier = _answers_of(session, person)
    session.execute(
        delete(Read).where(Read.participant_id == person.id, Read.slide_id.in_(answers))
    )
    session.add_all(
        Read(
            participant_id=person.id,
            slide_id=slide_id,
            phase=Phase.REFERENCE,
            answer=answer,
            first_answer=earlier.get(slide_id, answer),
            answered_at=changes.now(),
        )
        for slide_id, answer in answers.items()
    )
    if study.state is not StudyState.DRAFT:
        lifecycle.give_codes(study)
        text = f"{counted(len(answers), 'grade')} of {person.code} imported after the start."
        note(session, study, author, text, deviation=True)


def _answers_of(session: Session, person: Participant) -> dict[int, str | None]:
    query = select(Read.slide_id, Read.first_answer).filter_by(participant_id=person.id)
    return dict(session.execute(query).all())
