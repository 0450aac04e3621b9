"""Whole layers: comparing them, filling one from elsewhere, and exporting."""

from flask import Response, jsonify, request
from pydantic import BaseModel

from scanroom.annotations import Format
from scanroom.annotations.files import MAX_FILE_MB
from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, me, settings
from scanroom.app.downloads import file_download, named_after
from scanroom.app.inputs import json_body
from scanroom.app.scans import get_scan
from scanroom.app.views.annotations.common import LAYER, PAGE, blueprint, layer_at
from scanroom.store.annotations import ground_truth, transfer
from scanroom.store.annotations.layers import layers_of


class Vote(BaseModel):
    layers: list[int]
    unanimous: bool


@blueprint.get(f"{PAGE}/layers")
@allow(Role.PATHOLOGIST)
def listing(scan_id: int) -> Response:
    return jsonify(layers_of(db.session, scan_id))


@blueprint.get(f"{PAGE}/agreement")
@allow(Role.PATHOLOGIST)
def agreement(scan_id: int) -> Response:
    chosen = request.args.getlist("layer", type=int)
    return jsonify(ground_truth.agreement(db.session, get_scan(scan_id), chosen))


@blueprint.post(f"{PAGE}/consensus")
@allow(Role.PATHOLOGIST)
def consensus(scan_id: int) -> Response:
    vote = json_body(Vote)
    count = ground_truth.extract_consensus(
        db.session, get_scan(scan_id), vote.layers, unanimous=vote.unanimous
    )
    audit("annotations.consensus", scan_id, f"{count} regions")
    db.session.commit()
    return jsonify(regions=count)


@blueprint.post(f"{PAGE}/model")
@allow(Role.PATHOLOGIST)
def adopt(scan_id: int) -> Response:
    done = transfer.adopt_model_regions(db.session, settings(), get_scan(scan_id), me().id)
    return _transferred("annotations.adopt", scan_id, done)


@blueprint.post(f"{PAGE}/import")
@allow(Role.PATHOLOGIST)
def upload(scan_id: int) -> Response:
    request.max_content_length = MAX_FILE_MB * 2**20
    data, name = request.get_data(), request.args.get("name", "The file")
    done = transfer.import_file(db.session, settings(), get_scan(scan_id), me().id, data, name)
    return _transferred("annotations.import", scan_id, done)


@blueprint.post(f"{LAYER}/copy")
@allow(Role.PATHOLOGIST)
def copy(scan_id: int, owner_id: int) -> Response:
    done = transfer.copy_layer(db.session, get_scan(scan_id), me().id, layer_at(scan_id, owner_id))
    return _transferred("annotations.copy", scan_id, done)


@blueprint.get(f"{LAYER}/export/<any(qupath, asap, imagescope, mask):kind>")
@allow(Role.PATHOLOGIST)
def export(scan_id: int, owner_id: int, kind: str) -> Response:
    scan, layer = get_scan(scan_id), layer_at(scan_id, owner_id)
    file_format = None if kind == "mask" else Format(kind)
    data = transfer.export_layer(db.session, settings(), scan, layer, file_format)
    audit("annotations.export", scan_id, kind)
    db.session.commit()
    whose = layer.owner.username if layer and layer.owner else "empty" if owner_id else "consensus"
    suffix = file_format.suffix if file_format else ".png"
    return file_download(data, named_after(scan, f".{whose}{suffix}"))


def _transferred(action: str, scan_id: int, done: transfer.Transfer) -> Response:
    audit(action, scan_id, f"{len(done.added)} regions")
    db.session.commit()
    return jsonify(done)
