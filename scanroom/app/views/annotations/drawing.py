"""The annotation page: one pathologist's edits, their history, and the score that follows."""

from dataclasses import asdict
from typing import Annotated, Any

from flask import Response, abort, jsonify, render_template, request
from pydantic import BaseModel, Field

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, me, settings
from scanroom.app.inputs import json_body
from scanroom.app.scans import get_scan
from scanroom.app.views.annotations.common import LAYER, PAGE, blueprint, layer_at
from scanroom.app.views.sign_offs import prefill_url
from scanroom.store.annotations import edits, ground_truth, label_sets, layers, timing, transfer

MAX_EDITS_MB = 100


class Batch(BaseModel):
    edits: Annotated[list[Any], Field(max_length=edits.MAX_BATCH)]


class Worked(BaseModel):
    seconds: Annotated[float, Field(ge=0, le=86_400)]


@blueprint.get(PAGE)
@allow(Role.PATHOLOGIST)
def page(scan_id: int) -> str:
    scan = get_scan(scan_id)
    audit("annotations.view", scan_id)
    db.session.commit()
    sets = label_sets.label_sets(db.session)
    return render_template(
        "annotations/page.html",
        scan=scan,
        graded=transfer.model_regions_file(settings(), scan) is not None,
        label_sets=[(name, list(map(asdict, labels))) for name, labels in sets.items()],
    )


@blueprint.get(LAYER)
@allow(Role.PATHOLOGIST)
def changes(scan_id: int, owner_id: int) -> Response:
    return _changes(scan_id, owner_id, {}, set())


@blueprint.post(LAYER)
@allow(Role.PATHOLOGIST)
def save(scan_id: int, owner_id: int) -> Response:
    """An edit that the answer does not list as refused is on disk."""
    if owner_id != me().id:
        abort(403, "This layer is someone else's. Sign in as its owner to change it.")
    request.max_content_length = MAX_EDITS_MB * 2**20
    sound, refused = edits.read_edits(json_body(Batch).edits)
    layer = layers.layer_to_edit(db.session, scan_id, owner_id)
    was_current = layer.revision == _since()
    refused |= edits.apply_edits(db.session, layer, sound)
    same_shape: set[str] = set()
    if was_current and layer.revision > _since():
        same_shape = {edit.key for edit in sound}
        same_shape -= {edit.key for edit in sound if edit.change.geometry}
    audit("annotations.edit", scan_id, ", ".join(sorted({edit.action for edit in sound})))
    db.session.commit()
    return _changes(scan_id, owner_id, refused, same_shape)


@blueprint.get(f"{PAGE}/history")
@allow(Role.PATHOLOGIST)
def history(scan_id: int) -> Response:
    versions = edits.history(
        db.session,
        layer_at(scan_id, me().id),
        key=request.args.get("key"),
        version=request.args.get("version", type=int),
        before=request.args.get("before", type=int),
    )
    return jsonify(versions=versions, more=len(versions) == edits.HISTORY_PAGE)


@blueprint.get(f"{PAGE}/score")
@allow(Role.PATHOLOGIST)
def score(scan_id: int) -> Response:
    scan, layer = get_scan(scan_id), layer_at(scan_id, me().id)
    scored = ground_truth.score_layer(db.session, settings(), scan, layer)
    link = prefill_url(scan_id, scored.grade) if scored.grade and scan.result else None
    return jsonify(grade=scored.grade, notes=scored.notes, sign_off_url=link)


@blueprint.post(f"{PAGE}/time")
@allow(Role.PATHOLOGIST)
def worked(scan_id: int) -> tuple[str, int]:
    timing.add_working_time(db.session, scan_id, me().id, json_body(Worked).seconds)
    db.session.commit()
    return "", 204


def _since() -> int:
    """The revision that the browser holds."""
    return request.args.get("since", 0, type=int)


def _changes(
    scan_id: int, owner_id: int, refused: dict[str, str], same_shape: set[str]
) -> Response:
    layer = layer_at(scan_id, owner_id)
    text = layers.changes_json(db.session, layer, _since(), refused, same_shape)
    return Response(text, mimetype="application/json")
