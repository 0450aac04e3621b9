"""Cases, and the manifests that say which slides make them up."""

from flask import Blueprint, Response, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, allow
from scanroom.app.changes import OPERATORS
from scanroom.app.context import audit, db, settings
from scanroom.app.downloads import file_download
from scanroom.app.inputs import chosen_file, filled_arguments
from scanroom.app.scans import get_scan, visible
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
    pdf = case_pdf(case.model_dump(mode="json"))
    return file_download(pdf, f"Case {case.name}.pdf", inline=True)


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
    imported = manifest.store(db.session, manifest.read(*chosen_file("manifest")), visible())
    audit("case.manifest", detail=str(imported))
    db.session.commit()
    flash(f"The manifest is imported. {imported}", "success")
    return redirect(url_for(".index"), 303)
