"""A classifier applied to slides: masks, regions, percentages, and patients' outcomes."""

import math
from functools import partial
from statistics import median
from typing import Any

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, me, settings
from scanroom.app.downloads import file_download, named_after, table_download
from scanroom.app.inputs import chosen_file, page_number
from scanroom.app.scans import visible
from scanroom.app.views.learning import common
from scanroom.app.views.learning.common import SET, blueprint, done, get_round, get_training_set
from scanroom.learning.masks import MASK_FILE, REGIONS_FILE
from scanroom.learning.outcomes import FEW_EVENTS, correlate, split_survival
from scanroom.store.learning import jobs, measurements, outcomes, rounds
from scanroom.store.tables.learning import ExampleSet, Measurement, Round

ROUND = f"{SET}/rounds/<int:number>"
PAGE_SIZE = 50
RESEARCHERS = (Role.PATHOLOGIST, Role.COORDINATOR)


@blueprint.get(f"{SET}/results")
@allow(*STAFF)
def results(set_id: int) -> str:
    shown = get_training_set(set_id)
    context = _choice_of_round(shown, prefer_applied=False)
    if trained := context["trained"]:
        page = page_number()
        rows = measurements.of_round(trained, visible()).offset((page - 1) * PAGE_SIZE)
        context |= {
            "page": page,
            "measured": db.session.scalars(rows.limit(PAGE_SIZE)).all(),
            "has_next": page * PAGE_SIZE < context["applied"].get(trained.number, 0),
            "states": measurements.states(db.session, trained, visible()),
            "folders": measurements.watched(settings()),
            "is_stale": jobs.is_stale,
            "attached": measurements.attachments(db.session, shown),
        }
    is_poll = trained and "HX-Request" in request.headers
    return render_template(f"learning/{'_measured' if is_poll else 'results'}.html", **context)


@blueprint.get(f"{ROUND}/apply")
@allow(*STAFF)
def choose_to_apply(set_id: int, number: int) -> str:
    trained = get_round(set_id, number)
    return common.choosing_page(
        partial(measurements.is_applied, db.session, trained), trained=trained
    )


@blueprint.post(f"{ROUND}/apply")
@allow(*STAFF)
def apply(set_id: int, number: int) -> ResponseReturnValue:
    trained, scans = get_round(set_id, number), common.chosen_scans()
    refused = measurements.apply(db.session, settings(), trained, scans)
    return _changed("apply", trained, common.report_choice(scans, refused))


@blueprint.post(f"{ROUND}/folders")
@allow(*STAFF)
def attach(set_id: int, number: int) -> ResponseReturnValue:
    trained, keys = get_round(set_id, number), request.form.getlist("folder")
    measurements.attach(db.session, settings(), trained, keys)
    where = "every new slide of the ticked folders" if keys else "no folder"
    return _changed("attach", trained, f"Round {number} now runs on {where}.")


@blueprint.get(f"{ROUND}/percentages.<any(csv, xlsx):kind>")
@allow(*STAFF)
def percentages(set_id: int, number: int, kind: str) -> ResponseReturnValue:
    table = measurements.table(db.session, get_round(set_id, number), visible())
    audit("learning.download", detail=f"set {set_id}, round {number}")
    db.session.commit()
    return table_download(f"percentages-round-{number}.{kind}", *table, sheet="Percentages")


@blueprint.get(f"{ROUND}/slides/<int:scan_id>/<any('{MASK_FILE}', '{REGIONS_FILE}'):name>")
@allow(*STAFF)
def download(set_id: int, number: int, scan_id: int, name: str) -> ResponseReturnValue:
    measured = _measurement(set_id, number, scan_id)
    path = jobs.folder_of(settings(), measured.job) / name
    audit("learning.download", scan_id, name)
    db.session.commit()
    return file_download(path, named_after(measured.scan, f"-{name}"))


@blueprint.post(f"{ROUND}/slides/<int:scan_id>/regions")
@allow(Role.PATHOLOGIST)
def edit_regions(set_id: int, number: int, scan_id: int) -> ResponseReturnValue:
    measured, label = _measurement(set_id, number, scan_id), request.form.get("label", type=int)
    if label is None or label not in range(len(measured.percents)):
        abort(400)
    measurements.adopt_regions(db.session, settings(), measured, label, me())
    audit("learning.adopt", scan_id, f"set {set_id}")
    db.session.commit()
    return redirect(url_for("annotations.page", scan_id=scan_id), 303)


@blueprint.get(f"{SET}/outcomes", endpoint="outcomes")
@allow(*RESEARCHERS)
def outcomes_page(set_id: int) -> str:
    shown = get_training_set(set_id)
    context = _choice_of_round(shown, prefer_applied=True)
    context["rows"] = len(outcomes.table_rows(db.session, shown, visible()))
    if context["applied"]:
        context |= _analysis(context["trained"])
        audit("learning.outcomes", detail=f"set {set_id}")
        db.session.commit()
    return render_template("learning/outcomes.html", **context)


@blueprint.post(f"{SET}/outcomes")
@allow(*RESEARCHERS)
def upload_follow_up(set_id: int) -> ResponseReturnValue:
    shown = get_training_set(set_id)
    if "remove" in request.form:
        outcomes.clear(db.session, shown, visible())
        return done(
            "follow_up", f"set {set_id}", "The table was removed.", ".outcomes", set_id=set_id
        )
    table = outcomes.upload(db.session, shown, *chosen_file("table"), visible())
    _warn(
        "Rows left out, as the classifier was not applied to what they name", table.unmatched_rows
    )
    _warn("Rows left out of the curves, as they lack a time or an event", table.incomplete_rows)
    message = f"The table describes {len(table.entries):,} slides."
    return done("follow_up", f"set {set_id}", message, ".outcomes", set_id=set_id)


def _warn(cause: str, rows: list[int]) -> None:
    if rows:
        more = f" and {len(rows) - 20:,} more" if rows[20:] else ""
        flash(f"{cause}: {', '.join(map(str, rows[:20]))}{more}.", "warning")


def _analysis(trained: Round) -> dict[str, Any]:
    label, cut = request.args.get("class", 0, type=int), request.args.get("cut", "training")
    label = label if label in range(len(rounds.classes_of(trained))) else 0
    cohort = outcomes.cohort(db.session, settings(), trained, label, visible())
    given, threshold = request.args.get("percent", math.nan, type=float), None
    if cut == "given":
        threshold = given if 0 <= given <= 100 else None
    elif cohort.patients and cut == "cohort":
        threshold = median(patient.percent for patient in cohort.patients)
    elif cohort.patients:
        threshold = outcomes.training_median(db.session, settings(), trained, label, visible())
    return {
        "label": label,
        "cut": cut,
        "threshold": threshold,
        "cohort": cohort,
        "split": None if threshold is None else split_survival(cohort.patients, threshold),
        "few_events": FEW_EVENTS,
        "correlation": correlate(cohort.pairs),
    }


def _choice_of_round(shown: ExampleSet, *, prefer_applied: bool) -> dict[str, Any]:
    every = rounds.rounds_of(db.session, shown)
    applied = measurements.counts(db.session, shown, visible())
    usual = max(applied) if applied and prefer_applied else len(every)
    trained = get_round(shown.id, request.args.get("round", usual, type=int)) if every else None
    classes = rounds.classes_of(trained) if trained else []
    return {
        "examples": shown,
        "rounds": every,
        "trained": trained,
        "applied": applied,
        "classes": classes,
    }


def _measurement(set_id: int, number: int, scan_id: int) -> Measurement:
    return measurements.find(db.session, get_round(set_id, number), scan_id) or abort(404)


def _changed(action: str, trained: Round, message: str) -> ResponseReturnValue:
    detail = f"set {trained.set_id}, round {trained.number}"
    return done(action, detail, message, ".results", set_id=trained.set_id, round=trained.number)
