"""The list of studies, and everything that shapes a draft."""

from datetime import date

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, me, settings
from scanroom.app.inputs import filled_arguments
from scanroom.app.scans import visible
from scanroom.app.views.studies.common import (
    blueprint,
    done,
    field,
    get_person,
    get_study,
    log,
    my_studies,
)
from scanroom.config import Specimen
from scanroom.store import accounts, worklist
from scanroom.store.studies import drafts, lifecycle, protocol
from scanroom.store.tables.accounts import User
from scanroom.store.tables.studies import Study, StudyState
from scanroom.study.consensus import Rule
from scanroom.study.design import TRIAL_PHASES, Order, Phase
from scanroom.study.planner import nearest_size
from scanroom.study.summary import counted


@blueprint.get("")
@allow(Role.COORDINATOR)
def index() -> str:
    studies = db.session.scalars(my_studies().order_by(Study.id.desc())).all()
    return render_template("studies/index.html", studies=studies)


@blueprint.post("")
@allow(Role.COORDINATOR)
def create() -> ResponseReturnValue:
    study = drafts.create(db.session, request.form.get("title", ""))
    return done("create", study, "The draft is made. Nothing is fixed until you start it.")


@blueprint.get("/<int:study_id>")
@allow(Role.COORDINATOR)
def show(study_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    if study.state is not StudyState.DRAFT:
        page = ".progress" if study.state is StudyState.RUNNING else ".results"
        return redirect(url_for(page, study_id=study.id))
    log("draft", study)
    taken = {me().id, *(person.user_id for person in study.participants)}
    return render_template(
        "studies/draft.html",
        study=study,
        scans=protocol.scans_of(db.session, study),
        obstacles=protocol.obstacles(db.session, study),
        cautions=protocol.cautions(db.session, study),
        users=[u for u in accounts.all_users(db.session) if u.active and u.id not in taken],
        can_be_invited=drafts.can_be_invited,
        size=nearest_size(len(study.readers), len(study.cases)),
        phases=TRIAL_PHASES,
        rules=list(Rule),
    )


@blueprint.post("/<int:study_id>/terms")
@allow(Role.COORDINATOR)
def set_terms(study_id: int) -> ResponseReturnValue:
    study, form = get_study(study_id), request.form
    terms = drafts.Terms(
        title=form.get("title", ""),
        aim=form.get("aim", ""),
        instructions=form.get("instructions", ""),
        phase_order=field("phase_order", Order),
        washout_days=field("washout_days", int),
        rule=field("rule", Rule),
        earliest={
            phase: field(f"{phase}_date", date.fromisoformat)
            for phase in TRIAL_PHASES
            if form.get(f"{phase}_date")
        },
    )
    drafts.set_terms(db.session, study, terms)
    return done("edit", study, "The protocol is saved.")


@blueprint.post("/<int:study_id>/draw")
@allow(Role.COORDINATOR)
def draw(study_id: int) -> ResponseReturnValue:
    study, count = get_study(study_id), field("count", int)
    drafts.draw_slides(
        db.session,
        study,
        count,
        field("seed", int),
        visible(),
        equal=request.form.get("strata") == "equal",
        specimen=field("specimen", Specimen) if request.form.get("specimen") else None,
    )
    return done("draw", study, f"Drew {counted(count, 'slide')}.")


@blueprint.get("/<int:study_id>/slides")
@allow(Role.COORDINATOR)
def choose(study_id: int) -> str:
    study, query = (
        get_study(study_id),
        worklist.Query.parse({"per_page": 100, **filled_arguments()}),
    )
    scans, more = worklist.page_and_more(db.session, query, drafts.eligible(study, visible()))
    return render_template("studies/choose.html", study=study, query=query, scans=scans, more=more)


@blueprint.post("/<int:study_id>/slides")
@allow(Role.COORDINATOR)
def add_slides(study_id: int) -> ResponseReturnValue:
    study, ids = get_study(study_id), request.form.getlist("scan", int)
    added = drafts.add_slides(
        db.session, study, ids, visible(), practice="practice" in request.form
    )
    return done("edit", study, f"Added {counted(added, 'slide')}.")


@blueprint.post("/<int:study_id>/slides/remove")
@allow(Role.COORDINATOR)
def remove_slides(study_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    drafts.remove_slides(db.session, study, request.form.getlist("slide", int))
    return done("edit", study, "The slide is out of the study.")


@blueprint.post("/<int:study_id>/people")
@allow(Role.COORDINATOR)
def enrol(study_id: int) -> ResponseReturnValue:
    """Someone with an account, or else a new reader."""
    study, form = get_study(study_id), request.form
    if form.get("user"):
        user = db.get_or_404(User, field("user", int))
    else:
        username, name = form.get("username", ""), form.get("name", "")
        user = accounts.create_user(db.session, username, [Role.READER], name)
    phases = [Phase.REFERENCE] if "reference" in form else form.getlist("phase", Phase)
    drafts.enrol(db.session, study, user, phases, by=me())
    audit("user.enrol", detail=user.summary)
    return done("edit", study, f"{user.name} is in the study.")


@blueprint.post("/<int:study_id>/people/<int:person_id>/remove")
@allow(Role.COORDINATOR)
def remove_person(study_id: int, person_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    person = get_person(study, person_id)
    drafts.remove_participant(db.session, person)
    return done("edit", study, f"{person.name} is out of the study.")


@blueprint.post("/<int:study_id>/start")
@allow(Role.COORDINATOR)
def start(study_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    lifecycle.start(db.session, settings(), study, me().username)
    return done("start", study, "The study has started. Readers find it under Reading.")


@blueprint.post("/<int:study_id>/discard")
@allow(Role.COORDINATOR)
def discard(study_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    drafts.discard(db.session, study)
    log("discard", study)
    flash("The draft is deleted.", "success")
    return redirect(url_for(".index"), 303)
