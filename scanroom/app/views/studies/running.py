"""A study under way: progress, invitations, the glass, the reference and the log."""

from flask import abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, external_url, me
from scanroom.app.inputs import chosen_file
from scanroom.app.scans import get_scan
from scanroom.app.tiles import tile_source
from scanroom.app.views.profile import refuse_api_tokens
from scanroom.app.views.studies.common import (
    blueprint,
    done,
    field,
    get_person,
    get_study,
    log,
    started_study,
)
from scanroom.store.studies import drafts, lifecycle, protocol, reading, reference, schedule
from scanroom.store.tables.studies import Study
from scanroom.study.design import Phase
from scanroom.study.grades import LEVELS, NoGrade, written


@blueprint.get("/<int:study_id>/progress")
@allow(Role.COORDINATOR)
def progress(study_id: int) -> str:
    study = started_study(study_id)
    people = [*study.readers, *study.references]
    return render_template(
        "studies/progress.html",
        study=study,
        people=[(person, schedule.standings(db.session, person)) for person in people],
        ties=sum(verdict.basis == "tie" for verdict in reference.verdicts(db.session, study)),
        lost=[s for s in protocol.scans_of(db.session, study).values() if s.path is None],
        can_be_invited=drafts.can_be_invited,
    )


@blueprint.get("/<int:study_id>/changed")
@allow(Role.COORDINATOR)
def changed(study_id: int) -> ResponseReturnValue:
    """Polled, so that the analysis is redone only after an answer."""
    is_current = get_study(study_id).revision == request.args.get("revision", type=int)
    return "", 204, {} if is_current else {"HX-Trigger": "study-changed"}


@blueprint.post("/<int:study_id>/people/<int:person_id>/invite")
@allow(Role.COORDINATOR)
def invite(study_id: int, person_id: int) -> str:
    refuse_api_tokens()
    study = get_study(study_id)
    person = get_person(study, person_id)
    link = external_url("accounts.accept", token=drafts.invite(db.session, person))
    log("invite", study)
    return render_template("studies/invite.html", study=study, person=person, link=link)


@blueprint.post("/<int:study_id>/people/<int:person_id>/<any(early, withdraw):step>")
@allow(Role.COORDINATOR)
def deviate(study_id: int, person_id: int, step: str) -> ResponseReturnValue:
    study = started_study(study_id)
    act = schedule.open_early if step == "early" else lifecycle.withdraw
    act(db.session, get_person(study, person_id), request.form.get("reason", ""), me().username)
    return done(step, study, "Done, and listed as a deviation.", ".progress")


@blueprint.post("/<int:study_id>/close")
@allow(Role.COORDINATOR)
def close(study_id: int) -> ResponseReturnValue:
    study = started_study(study_id)
    lifecycle.close(db.session, study, me().username, request.form.get("reason", ""))
    return done("close", study, "The study is closed.", ".results")


@blueprint.get("/<int:study_id>/people/<int:person_id>/glass")
@allow(Role.COORDINATOR)
def pick_list(study_id: int, person_id: int) -> str:
    study = started_study(study_id)
    person = get_person(study, person_id)
    reads = db.session.scalars(reading.reads_of(person, Phase.MICROSCOPE)).all()
    log("pick_list", study)
    scans = protocol.scans_of(db.session, study)
    return render_template(
        "studies/pick_list.html", study=study, person=person, reads=reads, scans=scans
    )


@blueprint.get("/<int:study_id>/reference")
@allow(Role.COORDINATOR)
def show_reference(study_id: int) -> str:
    study = started_study(study_id)
    verdicts = reference.verdicts(db.session, study)
    verdicts.sort(key=lambda verdict: verdict.basis != "tie")
    return render_template(
        "studies/reference.html", study=study, verdicts=verdicts, written=written
    )


@blueprint.post("/<int:study_id>/reference")
@allow(Role.COORDINATOR)
def import_reference(study_id: int) -> ResponseReturnValue:
    study = get_study(study_id)
    outcome = reference.import_grades(db.session, study, *chosen_file("table"), me().username)
    return done("import", study, outcome[:1000], ".show_reference" if study.started_at else ".show")


@blueprint.get("/<int:study_id>/reference/<int:slide_id>")
@allow(Role.COORDINATOR)
def adjudication(study_id: int, slide_id: int) -> str:
    """The slide and the references' grades, without the AI or any reader's answer."""
    study = started_study(study_id)
    verdict = _verdict(study, slide_id)
    audit("study.adjudication", verdict.slide.scan_id, f"study {study.id}")
    db.session.commit()
    choices = {code: written(code) for code in (*range(LEVELS), NoGrade.UNGRADABLE.value)}
    return render_template(
        "studies/adjudication.html", study=study, verdict=verdict, choices=choices
    )


@blueprint.get("/<int:study_id>/reference/<int:slide_id>/source")
@allow(Role.COORDINATOR)
def adjudication_source(study_id: int, slide_id: int) -> ResponseReturnValue:
    scan = get_scan(_verdict(started_study(study_id), slide_id).slide.scan_id or abort(404))
    return tile_source(scan, url_for("slide.show", scan_id=scan.id))


@blueprint.post("/<int:study_id>/reference/<int:slide_id>")
@allow(Role.COORDINATOR)
def adjudicate(study_id: int, slide_id: int) -> ResponseReturnValue:
    study, reason = started_study(study_id), request.form.get("reason", "")
    reference.adjudicate(db.session, study, slide_id, field("grade", int), reason, me().username)
    return done("adjudicate", study, "The adjudication is saved.", ".show_reference")


@blueprint.get("/<int:study_id>/protocol")
@allow(Role.COORDINATOR)
def show_protocol(study_id: int) -> str:
    study = started_study(study_id)
    fingerprint = protocol.fingerprint(study)
    return render_template("studies/protocol.html", study=study, fingerprint=fingerprint)


def _verdict(study: Study, slide_id: int) -> reference.Verdict:
    found = (each for each in reference.verdicts(db.session, study) if each.slide.id == slide_id)
    return next(found, None) or abort(404)
