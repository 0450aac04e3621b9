"""What the rest of the dashboard hides from someone who reads in a study and has another role."""

from sqlalchemy import ColumnElement, Select, select, union_all
from sqlalchemy.orm import Session

from scanroom.store.tables.accounts import User
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Study, StudySlide, StudyState


def hidden_scans(session: Session, user: User) -> frozenset[int]:
    """The study's scans, with their rescans and the rest of their cases, which would betray them.

    It lasts until the study is closed, because a reader who has finished may still amend. A case
    is hidden whole or not at all: without one of its slides it might pass for benign.
    """
    running = _reading_in(user).where(Study.state == StudyState.RUNNING)
    studies = session.scalars(running).all()
    if not studies:
        return frozenset()
    own = select(Scan.id, Scan.name, Scan.previous_id).join(StudySlide)
    ours = own.where(StudySlide.study_id.in_(studies)).cte()
    links = Scan.name == ours.c.name, Scan.previous_id == ours.c.id, Scan.id == ours.c.previous_id
    same_glass = union_all(*(select(Scan.id, Scan.case_key).join(ours, on) for on in links)).cte()
    same_case = select(Scan.id).join(same_glass, same_glass.c.case_key == Scan.case_key)
    return frozenset(session.scalars(union_all(select(same_glass.c.id), same_case)))


def coordinated_by(user: User, slide_is_visible: ColumnElement[bool]) -> Select[Study]:
    """Not a study that the user reads in, nor any other that holds a slide hidden from them."""
    own = _reading_in(user).where(Study.state != StudyState.CLOSED).correlate(None)
    return select(Study).where(Study.id.not_in(own), ~Study.slides.any(~slide_is_visible))


def _reading_in(user: User) -> Select[int]:
    enrolled = select(Participant.study_id).join(Study)
    return enrolled.where(Participant.user_id == user.id, Participant.withdrawn_at.is_(None))
