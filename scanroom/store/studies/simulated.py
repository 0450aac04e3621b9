"""A finished study of the paper's size for the demo. No person read any of its slides."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select, true
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.store.studies import drafts, lifecycle, reference
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Read, Study
from scanroom.study.design import TRIAL_PHASES, Phase
from scanroom.study.grades import level
from scanroom.study.simulation import Population, simulate

_AUTHOR = "Simulation"
_SCORE_OF_GROUP = ("benign", "3+3", "3+4", "4+3", "4+4", "4+5")


def add_simulated_study(
    session: Session, settings: Settings, scans: Sequence[Scan], readers: int = 5
) -> Study:
    """From the graded ones of `scans`. It is closed and has no accounts, so it blinds nobody."""
    study = drafts.create(session, "Simulated three-phase study")
    study.simulated, study.seed = True, 1
    study.aim = "To show what a finished study looks like. Every grade and time is simulated."
    drafts.add_slides(session, study, [scan.id for scan in scans], true())
    for number in range(1, readers + 1):
        person = drafts.add_participant(study, f"Simulated reader {number}")
        # As glass cannot travel to everyone, only three take the microscope phase.
        person.phase_names = [phase.value for phase in TRIAL_PHASES[number > 3 :]]
    for number in range(1, 5):
        drafts.add_participant(study, f"Simulated reference {number}")
    session.flush()
    lifecycle.start(session, settings, study, _AUTHOR)
    truths = _answer_everything(session, study)
    for verdict, truth in zip(reference.verdicts(session, study), truths, strict=True):
        if verdict.basis == "tie":
            reason = "The simulation's true grade."
            reference.adjudicate(session, study, verdict.slide.id, truth, reason, _AUTHOR)
    lifecycle.close(session, study, _AUTHOR)
    session.flush()
    return study


def _answer_everything(session: Session, study: Study) -> list[int]:
    """Returns the true level of each case."""
    model = np.array([level(slide.model_score or "") for slide in study.cases], np.int8)
    found = simulate(Population(), len(study.readers), len(model), study.seed, model)
    cases = {slide.id: at for at, slide in enumerate(study.cases)}
    readers = {person.id: at for at, person in enumerate(study.readers)}
    references = dict(zip((p.id for p in study.references), found.references.values(), strict=True))
    for read in session.scalars(select(Read).join(Participant).filter_by(study_id=study.id)):
        if read.phase is Phase.REFERENCE:
            grade = references[read.participant_id][cases[read.slide_id]]
        else:
            at = TRIAL_PHASES.index(read.phase), readers[read.participant_id], cases[read.slide_id]
            grade, read.seconds = found.grades[at], round(float(found.seconds[at]), 1)
        read.answer = read.first_answer = _SCORE_OF_GROUP[grade]
    session.flush()
    assert found.consensus is not None
    return [int(truth) for truth in found.consensus]
