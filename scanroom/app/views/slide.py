"""One slide: its page, its tiles and overlays, and its downloads."""

import json
from functools import partial
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import or_, select

from scanroom.app.access import STAFF, allow
from scanroom.app.context import audit, db, settings
from scanroom.app.downloads import file_download, named_after
from scanroom.app.scans import get_scan, visible
from scanroom.app.tiles import overlays_in, tile_response, tile_source
from scanroom.app.views.sign_offs import form_values
from scanroom.store import sign_offs
from scanroom.store.artifacts import result_folder
from scanroom.store.ledger import ACTIVE
from scanroom.store.tables.scans import Result, Scan
from scanroom.store.tables.sign_offs import SignOff

blueprint = Blueprint("slide", __name__, url_prefix="/slides/<int:scan_id>")

_KEEP_IN_BROWSER = "private, max-age=3600"


@blueprint.get("")
@allow(*STAFF)
def show(scan_id: int) -> str:
    scan = get_scan(scan_id)
    shown, history = _chosen_result(scan), sign_offs.history(db.session, scan)
    related = or_(Scan.id == scan.previous_id, Scan.previous_id == scan.id)
    audit("slide.view", scan_id)
    db.session.commit()
    return render_template(
        "slide/show.html",
        scan=scan,
        shown=shown,
        result=shown and shown.document,
        history=history,
        form=form_values(shown, history),
        other_scans=db.session.scalars(select(Scan).where(related, visible())).all(),
        phase=_phase(scan),
    )


@blueprint.get("/status")
@allow(*STAFF)
def status(scan_id: int) -> ResponseReturnValue:
    """Polled until the slide is done. When more than the progress changes, the page reloads."""
    scan = get_scan(scan_id)
    if request.args.get("phase") != _phase(scan):
        return "", 204, {"HX-Refresh": "true"}
    return render_template("slide/_status.html", scan=scan, phase=_phase(scan))


@blueprint.get("/source")
@allow(*STAFF)
def source(scan_id: int) -> ResponseReturnValue:
    scan = get_scan(scan_id)
    found = tile_source(scan, url_for(".show", scan_id=scan_id))
    if result := _chosen_result(scan):
        # A result's overlays and boxes are in µm at the pixel size that it was made with.
        found["mpp"] = result.document["slide"]["mpp"]
        for stage in ("grade", "qc"):
            folder = result_folder(settings(), result, stage)
            found["overlays"] += overlays_in(folder, partial(_overlay_url, result, stage))
    return found


@blueprint.get("/tiles/<int:level>/<int:x>/<int:y>")
@allow(*STAFF)
def tile(scan_id: int, level: int, x: int, y: int) -> Response:
    response = tile_response(get_scan(scan_id), level, x, y, with_pass=True)
    response.headers["Cache-Control"] = _KEEP_IN_BROWSER
    return response


@blueprint.get("/<any(grade, qc):stage>/overlay-<name>.png")
@allow(*STAFF)
def overlay(scan_id: int, stage: str, name: str) -> Response:
    response = send_file(artifact(get_scan(scan_id), stage, f"overlay-{name}.png"))
    if "result" in request.args:
        response.headers["Cache-Control"] = _KEEP_IN_BROWSER
    return response


@blueprint.get("/thumbnail.jpg")
@allow(*STAFF)
def thumbnail(scan_id: int) -> Response:
    return send_file(artifact(get_scan(scan_id), "report", "thumbnail.jpg"))


@blueprint.get("/<any('report.pdf', 'result.json', 'regions.geojson'):name>")
@allow(*STAFF)
def download(scan_id: int, name: str) -> Response:
    """The stored file; the newest report and result also carry the sign-off."""
    scan = get_scan(scan_id)
    content: Path | bytes = artifact(scan, "report", name)
    result, sign_off = _chosen_result(scan), sign_offs.current(db.session, [scan_id]).get(scan_id)
    if sign_off and result and result is scan.result and name != "regions.geojson":
        content = _with_sign_off(result, sign_off, name)
    audit("slide.download", scan_id, name)
    db.session.commit()
    return file_download(content, named_after(scan, f"-{name}"))


def _with_sign_off(result: Result, sign_off: SignOff, name: str) -> bytes:
    if name == "result.json":
        return json.dumps(result.document | {"sign_off": sign_off.summary()}, indent=2).encode()
    from scanroom.report import slide_pdf

    folder = result_folder(settings(), result, "report")
    return slide_pdf(result.document, folder, sign_off.summary())


def _phase(scan: Scan) -> str:
    return "active" if scan.state in ACTIVE else scan.state


def _chosen_result(scan: Scan) -> Result | None:
    """The newest, unless the URL asks for an earlier one."""
    if "result" not in request.args:
        return scan.result
    wanted = request.args.get("result", type=int)
    return next((result for result in scan.results if result.id == wanted), None) or abort(404)


def _overlay_url(result: Result, stage: str, file: str) -> str:
    name = file.removeprefix("overlay-").removesuffix(".png")
    return url_for(".overlay", scan_id=result.scan_id, stage=stage, name=name, result=result.id)


def artifact(scan: Scan, stage: str, name: str) -> Path:
    """Found in the folder's listing, so that no name can lead out of it."""
    result = _chosen_result(scan) or abort(404, "This slide has no result yet.")
    files = result_folder(settings(), result, stage).glob("*")
    return next((file for file in files if file.name == name), None) or abort(404)
