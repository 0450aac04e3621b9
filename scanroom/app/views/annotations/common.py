"""What the annotation views share."""

from flask import Blueprint

from scanroom.app.context import db
from scanroom.store.annotations.layers import find_layer
from scanroom.store.tables.annotations import Layer

PAGE = "/slides/<int:scan_id>/annotations"
LAYER = f"{PAGE}/<int:owner_id>"
"""A layer is addressed by its owner's id, which is 0 for the consensus."""

blueprint = Blueprint("annotations", __name__)


def layer_at(scan_id: int, owner_id: int) -> Layer | None:
    return find_layer(db.session, scan_id, owner_id or None)
