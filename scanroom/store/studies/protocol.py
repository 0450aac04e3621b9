"""A study's design in words, and what a coordinator should know before freezing it."""

import hashlib
import json
from collections import Counter

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from scanroom import __version__
from scanroom.config import State
from scanroom.store.tables.accounts import AuditEntry, User
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Study, StudySlide, StudyState
from scanroom.study.design import TRIAL_PHASES, Order, Phase
from scanroom.study.summary import counted


def scans_of(session: Session, study: Study, *, results: bool = False) -> dict[int, Scan]:
    """By the id of the study's slide, in one query."""
    query = select(StudySlide.id, Scan).join(Scan).where(StudySlide.study_id == study.id)
    if results:
        query = query.options(selectinload(Scan.results))
    return dict(session.execute(query).all())


def obstacles(session: Session, study: Study) -> list[str]:
    """Each of these stops the study from starting."""
    found = []
    if len(study.cases) < 2:
        found.append("Choose at least two slides.")
    if not study.readers:
        found.append("Add at least one reader.")
    for scan in scans_of(session, study).values():
        if scan.state != State.DONE or scan.score is None or scan.path is None:
            found.append(f"{scan.name} has no grade or no file at present. Wait, or remove it.")
    ours = select(StudySlide.scan_id).filter_by(study_id=study.id)
    clashes = (
        select(Participant.name)
        .join(Study)
        .where(
            Study.state == StudyState.RUNNING,
            Study.slides.any(StudySlide.scan_id.in_(ours)),
            Participant.user_id.in_([p.user_id for p in study.participants if p.user_id]),
            Participant.withdrawn_at.is_(None),
        )
    )
    found += [
        f"{name} is reading some of these slides in another study, and one would unblind the "
        "other. Close that study first."
        for name in session.scalars(clashes.distinct())
    ]
    return found


def cautions(session: Session, study: Study) -> list[str]:
    """What a referee would ask about."""
    found = []
    if not study.references:
        found.append("There is no reference yet. Once started, one can only be imported.")
    if study.readers and len({phase for p in study.readers for phase in p.phases}) > 1:
        if study.phase_order is Order.FIXED:
            found.append("In a fixed order, practice alone can make later phases look better.")
        if study.washout_days < 14:
            found.append("With so short a washout, readers may remember slides.")
    if shared := _sharing_a_case(study, scans_of(session, study)):
        found.append(f"{shared} slides share a case with another, so intervals may be too narrow.")
    found += [
        f"{person.name} has opened or worked on {counted(slides, 'slide')} of the study before. "
        "This will be listed as a deviation."
        for person, slides in seen_before(session, study)
    ]
    return found


def seen_before(session: Session, study: Study) -> list[tuple[Participant, int]]:
    """By the audit log, which covers the dashboard and earlier studies."""
    slides = select(StudySlide.scan_id).filter_by(study_id=study.id, practice=False)
    query = (
        select(User.id, func.count(AuditEntry.scan_id.distinct()))
        .join(AuditEntry, AuditEntry.username == User.username)
        .where(AuditEntry.scan_id.in_(slides))
        .group_by(User.id)
    )
    seen = dict(session.execute(query).all())
    # The draft lists every slide with the model's grade.
    designers = select(User.id).join(AuditEntry, AuditEntry.username == User.username)
    designers = designers.filter_by(action="study.draft", detail=f"study {study.id}")
    seen |= dict.fromkeys(session.scalars(designers), len(study.cases))
    return [(p, seen[p.user_id]) for p in study.participants if p.user_id in seen]


def _sharing_a_case(study: Study, scans: dict[int, Scan]) -> int:
    cases = Counter(scans[slide.id].case_key for slide in study.cases)
    return sum(slides for case, slides in cases.items() if case and slides > 1)


def describe(study: Study, scans: dict[int, Scan]) -> list[list[str]]:
    """Pairs of heading and text. They name no slide and no person."""
    documents = [scans[slide.id].results[0].document for slide in study.cases]
    models = Counter(
        "{name} (SHA-256 {sha256:.12})".format(**each["provenance"]["model"]) for each in documents
    )
    rules = Counter(
        f"{each['grade']['specimen']}, {each['grade']['rule_set'].upper()}" for each in documents
    )
    sections = {
        "Aim": study.aim,
        "Slides": _slides(study, scans),
        "Readers": _readers(study),
        "Washout": f"{counted(study.washout_days, 'day')} between two reads of a slide by one "
        "reader, enforced by the server. A reader finishes a phase before starting the next.",
        "Earliest dates": "; ".join(
            f"{Phase(phase).label} {day}" for phase, day in study.earliest.items()
        ),
        "Blinding": "Each slide has a fresh random alias and place for every reader and phase. "
        "Readers see no name, label, other answer or reference, and the AI only in its phase.",
        "Reference": f"{counted(len(study.references), 'reference reader')} at the start, of whom "
        f"{sum(p.user_id is not None for p in study.references)} read in Scanroom without AI. "
        f"The consensus is {study.rule.statement}, in Grade Groups; the rest are adjudicated.",
        "AI assistance": "Regions, tumour percent, pattern percentages and score, frozen at the "
        f"start. Model: {_tally(models)}. Rules: {_tally(rules)}.",
        "Instructions": study.instructions,
        "Software": f"Scanroom {__version__}; seed {study.seed}.",
    }
    return [[heading, text] for heading, text in sections.items() if text]


def fingerprint(study: Study) -> str:
    """Changes with any word of the protocol or any frozen score. Quote it to register a study."""
    frozen = [study.title, study.protocol, [[s.code, s.model_score] for s in study.slides]]
    return hashlib.sha256(json.dumps(frozen).encode()).hexdigest()


def _tally(counts: Counter[str]) -> str:
    return "; ".join(f"{name} for {counted(count, 'slide')}" for name, count in counts.items())


def _slides(study: Study, scans: dict[int, Scan]) -> str:
    cases = study.cases
    drawn = sum(slide.drawn for slide in cases)
    sentences = [f"{len(cases)} slides: {drawn} drawn and {len(cases) - drawn} chosen by hand."]
    if study.draw and drawn:
        sentences.append(study.draw)
    if synthetic := sum(scans[slide.id].synthetic for slide in cases):
        sentences.append(f"{synthetic} of them are synthetic.")
    if shared := _sharing_a_case(study, scans):
        sentences.append(f"{shared} share a case with another.")
    if practice := len(study.slides) - len(cases):
        sentences.append(f"Each phase begins with {practice} more for practice, not analysed.")
    return " ".join(sentences)


def _readers(study: Study) -> str:
    taking = {phase: sum(phase in p.phases for p in study.readers) for phase in TRIAL_PHASES}
    sequences: dict[str, list[str]] = {}
    for person in study.readers:
        sequence = ", then ".join(phase.label for phase in person.phases)
        sequences.setdefault(sequence, []).append(person.code)
    return (
        f"{counted(len(study.readers), 'reader')} "
        f"({', '.join(f'{phase.label} {count}' for phase, count in taking.items() if count)}), "
        f"in {study.phase_order} order. "
        + " ".join(f"{', '.join(codes)}: {sequence}." for sequence, codes in sequences.items())
    )
