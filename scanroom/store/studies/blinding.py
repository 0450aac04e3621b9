"""What the rest of the dashboard hides from someone who reads in a study and has another role."""

from sqlalchemy import ColumnElement, CompoundSelect, Select, or_, select, union
from sqlalchemy.orm import Session, aliased

from scanroom.store.tables.accounts import User
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Study, StudySlide, StudyState


def hidden_scans(session: Session, user: User) -> CompoundSelect[int] | None:
    """The study's scans, with their rescans and the rest of their cases, which would betray them.

    It lasts until the study is closed, because a reader who has finished may still amend.
    """
    running = _reading_in(user).where(Study.state == StudyState.RUNNING)
    studies = session.scalars(running).all()
    if not studies:
        return None
    own, related = aliased(Scan), aliased(Scan)
    of_the_study = (
        select(related.id)
        .select_from(StudySlide)
        .join(own, own.id == StudySlide.scan_id)
        .where(StudySlide.study_id.in_(studies))
    )
    return union(
        of_the_study.join(related, related.name == own.name),
        of_the_study.join(related, related.case_key == own.case_key),
        of_the_study.join(
            related, or_(related.previous_id == own.id, related.id == own.previous_id)
        ),
    )


def coordinated_by(user: User, slide_is_visible: ColumnElement[bool]) -> Select[Study]:
    """Not a study that the user reads in, nor any other that holds a slide hidden from them."""
    own = _reading_in(user).where(Study.state != StudyState.CLOSED).correlate(None)
    return select(Study).where(Study.id.not_in(own), ~Study.slides.any(~slide_is_visible))


def _reading_in(user: User) -> Select[int]:
    enrolled = select(Participant.study_id).join(Study)
    return enrolled.where(Participant.user_id == user.id, Participant.withdrawn_at.is_(None))
