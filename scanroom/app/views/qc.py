"""QC in the dashboard: the slide page's panel, overrides, and the cohort view."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, me
from scanroom.app.downloads import file_download, named_after
from scanroom.app.scans import get_scan, visible
from scanroom.app.views.slide import artifact
from scanroom.store.qc import cohort as cohorts
from scanroom.store.qc import overrides
from scanroom.store.qc.record import overrides_of
from scanroom.store.tables.qc import QcOverride

blueprint = Blueprint("qc", __name__)


@blueprint.app_template_global()
def qc_overrides(scan_id: int) -> list[QcOverride]:
    return overrides_of(db.session, scan_id)


@blueprint.get("/qc")
@allow(*STAFF)
def cohort() -> str:
    found = cohorts.cohorts(db.session, visible())
    return render_template("qc/cohort.html", cohorts=found, rules=cohorts, dot_path=_dot_path)


def _dot_path(values: list[float | None], x: float, x_step: float, y: float, y_step: float) -> str:
    """An SVG path of a dot for each value. Jinja would take ten times as long over it."""
    return "".join(
        f"M{x + (place + 0.5) * x_step:.1f} {y + value * y_step:.1f}h0"
        for place, value in enumerate(values)
        if value is not None
    )


@blueprint.get("/slides/<int:scan_id>/qc/tile-<int:number>.jpg")
@allow(*STAFF)
def tile(scan_id: int, number: int) -> Response:
    from scanroom.qc.pictures import tile_file

    return send_file(artifact(get_scan(scan_id), "qc", tile_file(number)))


@blueprint.get("/slides/<int:scan_id>/qc/masks.geojson")
@allow(*STAFF)
def masks(scan_id: int) -> Response:
    from scanroom.qc.pictures import FAULT_MAP
    from scanroom.report.qc_masks import MASKS, write_qc_masks

    scan = get_scan(scan_id)
    with TemporaryDirectory() as scratch:
        write_qc_masks(Path(scratch, MASKS), artifact(scan, "qc", FAULT_MAP).parent)
        content = Path(scratch, MASKS).read_bytes()
    audit("slide.download", scan_id, MASKS)
    db.session.commit()
    return file_download(content, named_after(scan, f"-qc-{MASKS}"))


@blueprint.post("/slides/<int:scan_id>/qc/override")
@allow(Role.PATHOLOGIST)
def override(scan_id: int) -> ResponseReturnValue:
    verdict, reason = request.form.get("verdict", ""), request.form.get("reason", "")
    result_id = request.form.get("result", type=int)
    queued = overrides.override(db.session, get_scan(scan_id), me(), result_id, verdict, reason)
    audit("qc.override", scan_id, verdict)
    db.session.commit()
    accepted = "Accepted. Its usable tissue is being graded." if queued else "Accepted."
    flash(accepted if verdict == "pass" else "Sent back for a rescan.", "success")
    return redirect(url_for("slide.show", scan_id=scan_id))
