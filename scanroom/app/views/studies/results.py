"""The live analysis, the exports and the planner."""

import json
from dataclasses import asdict

from flask import Response, abort, render_template, request

from scanroom.app.access import Role, allow
from scanroom.app.context import db
from scanroom.app.downloads import file_download, table_download
from scanroom.app.views.studies.common import blueprint, field, log, started_study
from scanroom.sheets import csv_bytes
from scanroom.store.studies import exports, report
from scanroom.store.studies import results as found
from scanroom.store.tables.studies import Study
from scanroom.study import charts, planner, summary
from scanroom.study.imrmc import imrmc_text


@blueprint.get("/<int:study_id>/results")
@allow(Role.COORDINATOR)
def results(study_id: int) -> str:
    study = started_study(study_id)
    if "HX-Request" not in request.headers:
        log("results", study)
    analysis = found.analysis(db.session, study)
    return render_template(
        "studies/results.html", study=study, analysis=analysis, summary=summary, figures=charts
    )


@blueprint.get("/<int:study_id>/exports")
@allow(Role.COORDINATOR)
def show_exports(study_id: int) -> str:
    study = started_study(study_id)
    command = exports.agreement_command(db.session, study, _saved_as(study, "reads.csv"))
    return render_template("studies/exports.html", study=study, command=command)


@blueprint.get("/<int:study_id>/exports/<name>")
@allow(Role.COORDINATOR)
def export(study_id: int, name: str) -> Response:
    study = started_study(study_id)
    if name == "events.csv":
        response = table_download(_saved_as(study, name), *exports.events(db.session, study))
    else:
        response = file_download(_content(study, name), _saved_as(study, name))
    log("unblind" if name == "unblinding-key.csv" else "export", study)
    return response


def _saved_as(study: Study, name: str) -> str:
    return f"{'simulated-' if study.simulated else ''}study-{study.id}-{name}"


def _content(study: Study, name: str) -> bytes:
    session = db.session
    match name:
        case "report.pdf":
            return report.pdf(session, study)
        case "reads.xlsx":
            return report.workbook(session, study)
        case "reads.csv":
            return csv_bytes(*exports.reads(session, study))
        case "log.csv":
            return csv_bytes(*exports.log(study))
        case "unblinding-key.csv":
            return csv_bytes(*exports.key(session, study))
        case "analysis.json":
            document = {"simulated": study.simulated, **asdict(found.analysis(session, study))}
            return json.dumps(document, indent=2).encode()
        case "cancer.imrmc" | "gg2.imrmc":
            readings = found.readings(session, study)
            return imrmc_text(readings, name.split(".")[0], study.simulated).encode()
        case _:
            return abort(404)


@blueprint.get("/planner")
@allow(Role.COORDINATOR)
def plan() -> str:
    asked = (
        field("readers", int, "5"),
        field("slides", int, "19"),
        field("kappa", float, "0.75"),
        field("gain", float, "0.05"),
    )
    plans = planner.plans(*asked) if request.args else []
    return render_template("studies/planner.html", asked=asked, plans=plans, limits=planner)
