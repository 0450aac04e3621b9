"""The one way to a study for its coordinator, and what the forms share."""

from collections.abc import Callable

from flask import Blueprint, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Select

from scanroom.app.context import audit, db, me
from scanroom.app.scans import visible
from scanroom.errors import ScanroomError
from scanroom.store.studies import blinding
from scanroom.store.tables.studies import Participant, Study, StudySlide, StudyState

blueprint = Blueprint("studies", __name__, url_prefix="/studies")


def my_studies() -> Select[Study]:
    return blinding.coordinated_by(me(), visible(StudySlide.scan_id))


def get_study(study_id: int) -> Study:
    return db.session.scalar(my_studies().where(Study.id == study_id)) or abort(404)


def started_study(study_id: int) -> Study:
    study = get_study(study_id)
    if study.state is StudyState.DRAFT:
        abort(404, "The study has not started yet.")
    return study


def get_person(study: Study, person_id: int) -> Participant:
    return next((each for each in study.participants if each.id == person_id), None) or abort(404)


def field[Value](name: str, parse: Callable[[str], Value], default: str = "") -> Value:
    text = request.values.get(name, default).strip()
    try:
        return parse(text)
    except ValueError:
        label = name.replace("_", " ")
        raise ScanroomError(f'"{text[:40]}" is not a valid {label}. Correct it.') from None


def log(action: str, study: Study) -> None:
    """Commits. The audit log gets no more than the number, since a reader may be its reader too."""
    audit(f"study.{action}", detail=f"study {study.id}")
    db.session.commit()


def done(action: str, study: Study, message: str, page: str = ".show") -> ResponseReturnValue:
    log(action, study)
    flash(message, "success")
    return redirect(url_for(page, study_id=study.id), 303)
