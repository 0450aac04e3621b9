"""Designing a study. Everything here is refused once it has started."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import ColumnElement, and_, delete, select
from sqlalchemy.orm import Session

from scanroom.config import Specimen
from scanroom.errors import ScanroomError
from scanroom.store import accounts
from scanroom.store.sign_offs import GRADED
from scanroom.store.studies.changes import begin, checked
from scanroom.store.tables.accounts import Role, User
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.sign_offs import SignOff
from scanroom.store.tables.studies import Participant, Study, StudySlide, StudyState
from scanroom.store.worklist import NOT_REPLACED
from scanroom.study import design
from scanroom.study.consensus import Rule
from scanroom.study.design import Order, Phase
from scanroom.study.grades import written

MAX_SLIDES = 2000
MAX_PARTICIPANTS = 60
MAX_WASHOUT_DAYS = 365
MAX_SEED = 999_999_999


@dataclass(frozen=True)
class Terms:
    title: str
    aim: str = ""
    instructions: str = ""
    phase_order: Order = Order.FIXED
    washout_days: int = design.WASHOUT_DAYS
    rule: Rule = Rule.MAJORITY
    earliest: Mapping[Phase, date] = field(default_factory=dict)


def create(session: Session, title: str) -> Study:
    study = Study(title=checked(title, "title", 200), seed=secrets.randbelow(10**6))
    session.add(study)
    session.flush()
    return study


def discard(session: Session, study: Study) -> None:
    begin(session, study, StudyState.DRAFT)
    session.delete(study)


def set_terms(session: Session, study: Study, terms: Terms) -> None:
    begin(session, study, StudyState.DRAFT)
    if not 0 <= terms.washout_days <= MAX_WASHOUT_DAYS:
        raise ScanroomError(f"A washout lasts from 0 to {MAX_WASHOUT_DAYS} days.")
    study.title = checked(terms.title, "title", 200)
    study.aim = checked(terms.aim, "aim", 5000, needed=False)
    study.instructions = checked(terms.instructions, "instructions", 5000, needed=False)
    study.phase_order, study.rule = terms.phase_order, terms.rule
    study.washout_days = terms.washout_days
    study.earliest = {phase.value: day.isoformat() for phase, day in terms.earliest.items()}


def eligible(study: Study, visible: ColumnElement[bool]) -> ColumnElement[bool]:
    """Graded slides whose file is there, and which the study does not have yet."""
    taken = select(StudySlide.id).filter_by(study_id=study.id, scan_id=Scan.id).exists()
    return and_(GRADED, Scan.path.is_not(None), NOT_REPLACED, ~taken, visible)


def add_slides(
    session: Session,
    study: Study,
    scan_ids: Collection[int],
    visible: ColumnElement[bool],
    *,
    practice: bool = False,
    drawn: bool = False,
) -> int:
    begin(session, study, StudyState.DRAFT)
    if len(study.slides) + len(scan_ids) > MAX_SLIDES:
        raise ScanroomError(f"A study takes up to {MAX_SLIDES:,} slides.")
    scans = session.scalars(
        select(Scan).where(eligible(study, visible), Scan.id.in_(scan_ids))
    ).all()
    if not scans:
        raise ScanroomError("Tick at least one graded slide that is not in the study yet.")
    study.slides.extend(StudySlide(scan=scan, practice=practice, drawn=drawn) for scan in scans)
    session.flush()
    return len(scans)


def draw_slides(
    session: Session,
    study: Study,
    count: int,
    seed: int,
    visible: ColumnElement[bool],
    *,
    equal: bool = False,
    specimen: Specimen | None = None,
) -> None:
    """Replaces an earlier draw. A slide's stratum is its signed-off grade, or else the model's."""
    begin(session, study, StudyState.DRAFT)
    if not (1 <= count <= MAX_SLIDES and 0 <= seed <= MAX_SEED):
        raise ScanroomError(f"Draw 1 to {MAX_SLIDES:,} slides, with a seed from 0 to {MAX_SEED}.")
    session.execute(delete(StudySlide).filter_by(study_id=study.id, drawn=True))
    graded = select(Scan.id, Scan.grade_group).where(eligible(study, visible))
    if specimen:
        graded = graded.where(Scan.specimen == specimen)
    # Two queries, because SQLite would join by its index on `current`, in quadratic time.
    signed = select(SignOff.scan_id, SignOff.grade_group).where(SignOff.current)
    groups = dict(session.execute(signed).all())
    pool = {
        scan_id: group
        for scan_id, models_group in session.execute(graded)
        if (group := groups.get(scan_id, models_group)) is not None
    }
    chosen = design.draw(pool, count, seed, equal=equal)
    add_slides(session, study, chosen, visible, drawn=True)
    available, taken = Counter(pool.values()), Counter(pool[scan_id] for scan_id in chosen)
    strata = ", ".join(f"{written(g)} {taken[g]} of {available[g]}" for g in sorted(available))
    study.seed = seed
    study.draw = (
        f"A random draw (seed {seed}) took {count} of {len(pool)} graded {specimen or 'prostate'} "
        f"slides, stratified {'equally' if equal else 'in proportion'} by the signed-off grade, "
        f"or the model's where there was none: {strata}."
    )


def remove_slides(session: Session, study: Study, slide_ids: Collection[int]) -> None:
    begin(session, study, StudyState.DRAFT)
    removed = [slide for slide in study.slides if slide.id in slide_ids]
    for slide in removed:
        study.slides.remove(slide)
    if not any(slide.drawn for slide in study.slides):
        study.draw = None


def enrol(session: Session, study: Study, user: User, phases: Sequence[Phase], by: User) -> None:
    """Enrolling someone again changes their phases."""
    begin(session, study, StudyState.DRAFT)
    if user.id == by.id:
        raise ScanroomError("You cannot read in a study that you design: you know its slides.")
    if not user.active:
        raise ScanroomError(f"{user.name}'s account is disabled. Ask an administrator.")
    if not phases or (Phase.REFERENCE in phases and len(phases) > 1):
        raise ScanroomError("Tick one or more phases. A reference reader takes none of them.")
    person = next((each for each in study.participants if each.user_id == user.id), None)
    person = person or add_participant(study, user.name, user)
    person.phase_names = [phase.value for phase in Phase if phase in phases]
    if not user.has(Role.READER):
        accounts.set_roles(session, user, user.roles | {Role.READER})
    session.flush()


def add_participant(study: Study, name: str, user: User | None = None) -> Participant:
    if len(study.participants) >= MAX_PARTICIPANTS:
        raise ScanroomError(f"A study takes up to {MAX_PARTICIPANTS} readers and references.")
    person = Participant(name=name, user=user, phase_names=[Phase.REFERENCE.value])
    study.participants.append(person)
    return person


def remove_participant(session: Session, person: Participant) -> None:
    study = person.study
    begin(session, study, StudyState.DRAFT)
    study.participants.remove(person)


def invite(session: Session, person: Participant) -> str:
    """Only for a new reader: a link for anyone else would let a coordinator take their account."""
    if not can_be_invited(person) or person.user is None:
        raise ScanroomError(
            f"{person.name} has an account already. An administrator can reset its password."
        )
    return accounts.invite(session, person.user)


def can_be_invited(person: Participant) -> bool:
    user = person.user
    return user is not None and user.state == "invited" and user.roles == {Role.READER}
