"""The live analysis, the exports and the planner."""

import json
from dataclasses import asdict

from flask import Response, render_template, request, stream_with_context
from werkzeug.exceptions import NotFound

from scanroom.app.access import Role, allow
from scanroom.app.context import db
from scanroom.app.views.studies.common import blueprint, field, log, started_study
from scanroom.sheets import CSV_TYPE, EXCEL_TYPE, csv_bytes, csv_lines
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
    return render_template("studies/exports.html", study=started_study(study_id))


@blueprint.get("/<int:study_id>/exports/<name>")
@allow(Role.COORDINATOR)
def export(study_id: int, name: str) -> Response:
    study = started_study(study_id)
    response = _file(study, name)
    log("unblind" if name == "unblinding-key.csv" else "export", study)
    stem = f"{'simulated-' if study.simulated else ''}study-{study.id}"
    response.headers.set("Content-Disposition", "attachment", filename=f"{stem}-{name}")
    return response


def _file(study: Study, name: str) -> Response:
    session = db.session
    match name:
        case "report.pdf":
            return Response(report.pdf(session, study), content_type="application/pdf")
        case "reads.xlsx":
            return Response(report.workbook(session, study), content_type=EXCEL_TYPE)
        case "reads.csv":
            return Response(csv_bytes(*exports.reads(session, study)), content_type=CSV_TYPE)
        case "log.csv":
            return Response(csv_bytes(*exports.log(study)), content_type=CSV_TYPE)
        case "unblinding-key.csv":
            return Response(csv_bytes(*exports.key(session, study)), content_type=CSV_TYPE)
        case "events.csv":
            lines = stream_with_context(csv_lines(*exports.events(session, study)))
            return Response(lines, content_type=CSV_TYPE)
        case "analysis.json":
            document = {"simulated": study.simulated, **asdict(found.analysis(session, study))}
            return Response(json.dumps(document, indent=2), mimetype="application/json")
        case "cancer.imrmc" | "gg2.imrmc":
            text = imrmc_text(found.readings(session, study), name.split(".")[0], study.simulated)
            return Response(text, mimetype="text/plain")
        case _:
            raise NotFound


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
