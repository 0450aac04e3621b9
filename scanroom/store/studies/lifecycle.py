"""Starting a study freezes it, and closing it ends the reading and the blinding."""

import json
import secrets
from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store import artifacts
from scanroom.store.database import locked
from scanroom.store.studies import changes, protocol
from scanroom.store.studies.changes import begin, checked, note
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Read, Study, StudySlide, StudyState
from scanroom.study import design
from scanroom.study.summary import counted

_SHOWN = ("score", "grade_group", "tumour_percent", "pattern_percent")
_SHOWN_OF_A_FOCUS = ("pattern", "suspicious", "area_mm2", "box_um")


def start(session: Session, settings: Settings, study: Study, author: str) -> None:
    begin(session, study, StudyState.DRAFT)
    if found := protocol.obstacles(session, study):
        raise ScanroomError(found[0])
    scans = protocol.scans_of(session, study, results=True)
    for practice in (False, True):
        slides = {slide.id: slide for slide in study.slides if slide.practice == practice}
        for number, slide_id in enumerate(design.shuffled(slides, study.seed, "case"), 1):
            slides[slide_id].number = number
            _freeze(settings, slides[slide_id], scans[slide_id])
    orders = design.sequences(
        {person.id: person.phases for person in study.participants}, study.phase_order, study.seed
    )
    for person in study.participants:
        person.phase_names = [phase.value for phase in orders[person.id]]
    give_codes(study)
    session.flush()
    session.expire(study, ["slides"])
    if reads := list(_reads(study)):
        session.execute(insert(Read), reads)
    study.protocol = protocol.describe(study, scans)
    study.state, study.started_at = StudyState.RUNNING, changes.now()
    note(session, study, author, "The study started, and its protocol was frozen.")
    for person, seen in protocol.seen_before(session, study):
        text = f"{person.code} had opened or worked on {counted(seen, 'slide')} before the start."
        note(session, study, author, text, deviation=True)
    session.flush()


def give_codes(study: Study) -> None:
    mark = "Sim " if study.simulated else ""
    for prefix, people in ("R", study.readers), ("Ref", study.references):
        for number, person in enumerate(people, 1):
            person.code = f"{mark}{prefix}{number}"


def _freeze(settings: Settings, slide: StudySlide, scan: Scan) -> None:
    result = scan.results[0]
    grade, folder = result.document["grade"], artifacts.result_folder(settings, result, "grade")
    try:
        overlays = json.loads((folder / "overlays.json").read_bytes())
        overlay = next(each for each in overlays if each["name"] == "grade")
        slide.overlay_png = (folder / overlay["file"]).read_bytes()
    except OSError:
        raise ScanroomError(f"The model's regions for {scan.name} are gone. Regrade it.") from None
    slide.model_score = grade["score"]
    slide.assistance = {
        **{key: grade[key] for key in _SHOWN},
        "needs_review": bool(grade["needs_review"]),
        "foci": [{key: focus[key] for key in _SHOWN_OF_A_FOCUS} for focus in grade["foci"]],
        "overlay": {key: overlay[key] for key in ("name", "title", "um_per_px", "legend")},
        "mpp": result.document["slide"]["mpp"],
    }


def _reads(study: Study) -> Iterator[dict[str, Any]]:
    """Like the aliases, the order comes from no seed, and is kept instead."""
    aliases: set[str] = set()
    random = secrets.SystemRandom()
    for person in study.participants:
        if person.user_id is None and not study.simulated:
            continue
        for phase in person.phases:
            order = sorted(study.slides, key=lambda slide: (not slide.practice, random.random()))
            for position, slide in enumerate(order, 1 - len(order) + len(study.cases)):
                aliases.add(alias := design.new_alias(aliases))
                yield {
                    "participant_id": person.id,
                    "slide_id": slide.id,
                    "phase": phase,
                    "token": secrets.token_hex(16),
                    "alias": alias,
                    "position": position,
                }


def withdraw(session: Session, person: Participant, reason: str, author: str) -> None:
    """Their answers stay in the analysis, and the rest of their reads count as unread."""
    begin(session, person.study, StudyState.RUNNING)
    session.refresh(person)
    if person.withdrawn_at:
        raise ScanroomError(f"{person.name} was withdrawn already.")
    person.withdrawn_at = changes.now()
    text = f"{person.code} was withdrawn with {counted(_unread(session, [person]), 'read')} left."
    note(session, person.study, author, text, checked(reason, "reason"), deviation=True)


def close(session: Session, study: Study, author: str, reason: str = "") -> None:
    begin(session, study, StudyState.RUNNING)
    left = _unread(session, [person for person in study.participants if not person.withdrawn_at])
    reason = checked(reason, f"reason to close with {counted(left, 'read')} left", needed=left > 0)
    study.state, study.closed_at = StudyState.CLOSED, changes.now()
    text = f"The study was closed with {counted(left, 'read') if left else 'no read'} left."
    note(session, study, author, text, reason, deviation=left > 0)


def _unread(session: Session, people: list[Participant]) -> int:
    unread = select(func.count()).where(
        Read.participant_id.in_([person.id for person in people]),
        Read.answer.is_(None),
        Read.position > 0,
    )
    return session.execute(unread).scalar_one()


def release_scan(session: Session, scan_id: int) -> None:
    """Call this before erasing a scan. A closed study keeps its grades, but not whose they are."""
    for slide in session.scalars(select(StudySlide).filter_by(scan_id=scan_id)).all():
        study = locked(session, Study, slide.study_id)
        if study is None or study.state is StudyState.DRAFT:
            session.delete(slide)
        elif study.state is StudyState.RUNNING:
            raise ScanroomError(
                f'The slide is in the running study "{study.title}". Erase it once that is closed.'
            )
        else:
            slide.scan_id = slide.assistance = slide.overlay_png = None
            session.execute(update(Read).filter_by(slide_id=slide.id).values(comment=""))
            note(session, study, "Scanroom", f"The scan of {slide.code} was erased on request.")
    session.flush()
