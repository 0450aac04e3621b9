"""Cases, and the manifests that say which slides make them up."""

import io

from flask import (
    Blueprint,
    Response,
    abort,
    flash,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, allow
from scanroom.app.changes import OPERATORS
from scanroom.app.context import audit, db, settings
from scanroom.app.scans import get_scan, visible
from scanroom.app.views.worklist.lists import filled_arguments
from scanroom.errors import ScanroomError
from scanroom.store import cases, manifest, worklist

blueprint = Blueprint("cases", __name__, url_prefix="/cases")


def open_case(scan_id: int, action: str) -> cases.Case:
    """A case is addressed through any of its slides, which keeps its name out of URLs and logs."""
    case = cases.case_of(db.session, get_scan(scan_id), settings().rule_set, visible())
    if case is None:
        abort(404, "This slide is in no case.")
    for slide in case.current:
        audit(action, slide.id)
    db.session.commit()
    return case


@blueprint.get("")
@allow(*STAFF)
def index() -> str:
    search = worklist.Search.parse({"per_page": 25, **filled_arguments()})
    rows, more = cases.page(db.session, search, visible())
    audit("case.list")
    db.session.commit()
    return render_template("cases/index.html", search=search, cases=rows, more=more)


@blueprint.get("/of/<int:scan_id>")
@allow(*STAFF)
def show(scan_id: int) -> str:
    return render_template("cases/show.html", case=open_case(scan_id, "case.view"))


@blueprint.get("/of/<int:scan_id>/report.pdf")
@allow(*STAFF)
def report(scan_id: int) -> Response:
    from scanroom.report.case import case_pdf

    case = open_case(scan_id, "case.download")
    pdf = io.BytesIO(case_pdf(case.model_dump(mode="json")))
    name = "".join(c if c.isprintable() and c not in "/\\" else "-" for c in case.name)
    return send_file(pdf, "application/pdf", download_name=f"Case {name}.pdf")


@blueprint.post("/of/<int:scan_id>/stop-awaiting")
@allow(*OPERATORS)
def stop_awaiting(scan_id: int) -> ResponseReturnValue:
    scans = cases.scans_of(db.session, [get_scan(scan_id).case_key], visible())
    manifest.stop_awaiting(db.session, scans)
    audit("case.stop_awaiting", scan_id)
    db.session.commit()
    return redirect(url_for(".show", scan_id=scan_id), 303)


@blueprint.post("/manifest")
@allow(*OPERATORS)
def import_manifest() -> ResponseReturnValue:
    file = request.files.get("manifest")
    if not file:
        raise ScanroomError("Choose a CSV or Excel file first.")
    imported = manifest.store(db.session, manifest.read(file.stream, file.filename), visible())
    audit("case.manifest", detail=str(imported))
    db.session.commit()
    flash(f"The manifest is imported. {imported}", "success")
    return redirect(url_for(".index"), 303)
