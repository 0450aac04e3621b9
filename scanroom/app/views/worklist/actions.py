"""Acting on one slide or on many, uploading, and erasing."""

from collections.abc import Callable, Sequence
from functools import partial

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app import changes
from scanroom.app.access import Role, allow
from scanroom.app.context import db, settings
from scanroom.app.inputs import filled_arguments
from scanroom.app.scans import get_scan, visible
from scanroom.app.views.worklist.lists import blueprint
from scanroom.errors import ScanroomError
from scanroom.store import cases, erasure, worklist
from scanroom.store.tables.scans import Scan
from scanroom.study.summary import counted

MAX_AT_ONCE = 5000

_DONE = {
    "retry": "Queued again",
    "cancel": "Cancelled",
    "regrade": "Queued for regrading",
    "urgent": "Marked urgent",
    "routine": "No longer urgent",
    "archive": "Archived",
    "restore": "Restored",
    "mpp": "Given a pixel size and queued",
    "describe": "Details saved",
}


@blueprint.post("/actions")
@allow(*changes.OPERATORS)
def act_on_many() -> ResponseReturnValue:
    """Each slide in a transaction of its own, so that one refusal stops no other."""
    change, done, refusals = _chosen_change(), 0, []
    for scan_id in _chosen_ids():
        try:
            change(get_scan(scan_id))
            db.session.commit()
            done += 1
        except ScanroomError as error:
            db.session.rollback()
            refusals.append(str(error))
    if done:
        flash(f"{_DONE[request.form['action']]}: {counted(done, 'slide')}.", "success")
    if refusals:
        others = f" Others left as they were: {len(refusals) - 1}." if refusals[1:] else ""
        flash(refusals[0][:400] + others, "warning")
    return redirect(f"{url_for('.index')}?{request.query_string.decode(errors='ignore')}", 303)


@blueprint.post("/<int:scan_id>/actions")
@allow(*changes.OPERATORS)
def act(scan_id: int) -> ResponseReturnValue:
    _chosen_change()(get_scan(scan_id))
    db.session.commit()
    flash(f"{_DONE[request.form['action']]}.", "success")
    return redirect(url_for("slide.show", scan_id=scan_id), 303)


@blueprint.route("/<int:scan_id>/erase", methods=["GET", "POST"])
@allow(Role.ADMIN)
def erase(scan_id: int) -> ResponseReturnValue:
    scan = get_scan(scan_id)
    if request.method == "POST":
        changes.erase(scan)
        flash(f"The data of slide {scan_id} was erased.", "success")
        return redirect(url_for(".index"), 303)
    if scan.erased_at:
        abort(410, "This slide's data was erased already.")
    return render_template(
        "worklist/erase.html",
        scan=scan,
        uploaded=bool(scan.path and scan.path.is_relative_to(settings().uploads)),
        others_in_case=max(len(cases.scans_of(db.session, [scan.case_key], visible())) - 1, 0),
        namesakes=erasure.namesakes(db.session, scan, visible()),
    )


@blueprint.get("/upload")
@allow(*changes.OPERATORS)
def upload() -> str:
    return render_template("worklist/upload.html", max_gb=settings().max_upload_gb)


def _chosen_change() -> Callable[[Scan], None]:
    action, form = request.form["action"], request.form
    if action in changes.ACTIONS:
        return partial(changes.act, action=action)
    if action == "mpp":
        try:
            details = changes.Details(mpp=float(form["mpp"].replace(",", ".")))
        except ValueError:
            raise ScanroomError("Give the pixel size as a number of µm, such as 0.25.") from None
    elif action == "describe":
        given = {name: form[name] for name in ("case_name", "block", "specimen") if name in form}
        details = changes.Details.parse(given)
    else:
        abort(400)
    return partial(changes.describe, details=details)


def _chosen_ids() -> Sequence[int]:
    if "every" in request.form:
        chosen = worklist.matching(worklist.Query.parse(filled_arguments()), visible())
    else:
        ticked = request.form.getlist("id", int)[: MAX_AT_ONCE + 1]
        chosen = worklist.matching(worklist.Query(view=worklist.View.ALL), visible())
        chosen = chosen.where(Scan.id.in_(ticked))
    ids = db.session.scalars(chosen.with_only_columns(Scan.id).limit(MAX_AT_ONCE + 1)).all()
    if not ids:
        raise ScanroomError("Tick one or more slides first.")
    if len(ids) > MAX_AT_ONCE:
        raise ScanroomError(f"That is over {MAX_AT_ONCE:,} slides. Narrow the list with a filter.")
    return sorted(ids)
