"""A study's reads, gathered for the analysis."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.store.studies import reference
from scanroom.store.tables.studies import Participant, Read, Study
from scanroom.study.analysis import analyse
from scanroom.study.design import TRIAL_PHASES, Phase
from scanroom.study.grades import level
from scanroom.study.readings import Reading, Readings, per_case
from scanroom.study.results import Analysis


def readings(session: Session, study: Study) -> Readings:
    """Of a study that has started. Slides and readers go by their codes."""
    cases = {slide.id: slide.code for slide in study.cases}
    readers = {person.id: person.code for person in study.readers}
    phases = {p: p.label for p in TRIAL_PHASES if any(p in each.phases for each in study.readers)}
    rows = session.execute(
        select(
            Read.slide_id, Read.participant_id, Read.phase, Read.answer, Read.seconds, Read.typed
        )
        .join(Participant)
        .where(Participant.study_id == study.id, Read.phase != Phase.REFERENCE, Read.position > 0)
    )
    reads = [
        Reading(cases[slide], readers[person], phases[phase], level(answer or ""), seconds, typed)
        for slide, person, phase, answer, seconds, typed in rows
    ]
    codes = list(cases.values())
    verdicts = reference.verdicts(session, study)
    return replace(
        Readings.gather(reads, codes, list(readers.values()), list(phases.values())),
        references={
            person.code: per_case(
                {v.slide.code: level(v.answers[at] or "") for v in verdicts}, codes
            )
            for at, person in enumerate(study.references)
        },
        consensus=per_case({verdict.slide.code: verdict.level for verdict in verdicts}, codes),
        model=per_case({s.code: level(s.model_score or "") for s in study.cases}, codes),
        assisted_phase=phases.get(Phase.AI),
    )


def analysis(session: Session, study: Study) -> Analysis:
    return analyse(readings(session, study), seed=study.seed)
