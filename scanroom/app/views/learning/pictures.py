"""Heatmap tiles and pictures of superpixels. None ever changes, so a browser may keep them."""

from flask import Response, abort

from scanroom.app import tiles
from scanroom.app.access import STAFF, allow
from scanroom.app.context import settings
from scanroom.app.views.learning.common import DATA_SET, blueprint, get, get_slide
from scanroom.learning import painting
from scanroom.learning.classifier import Classifier
from scanroom.learning.prepared import NONE, open_prepared
from scanroom.learning.survey import prediction
from scanroom.store.learning.data_sets import file_of
from scanroom.store.tables.learning import Round

SLIDE = f"{DATA_SET}/slides/<int:scan_id>"
HEATMAP = f"{SLIDE}/rounds/<int:round_id>/<view>"
OVERVIEW_PX = 160


@blueprint.get(f"{HEATMAP}/<int(max=24):halvings>/<int:x>/<int:y>.png")
@allow(*STAFF)
def heatmap_tile(
    data_set_id: int, scan_id: int, round_id: int, view: str, halvings: int, x: int, y: int
) -> Response:
    tile = _heatmap(data_set_id, scan_id, round_id, view).tile(halvings, x, y)
    return _kept(tile or abort(404), "image/png")


@blueprint.get(f"{HEATMAP}.png")
@allow(*STAFF)
def overview(data_set_id: int, scan_id: int, round_id: int, view: str) -> Response:
    return _kept(_heatmap(data_set_id, scan_id, round_id, view).overview(OVERVIEW_PX), "image/png")


@blueprint.get(f"{SLIDE}/superpixels/<int:cell>.jpg")
@allow(*STAFF)
def picture(data_set_id: int, scan_id: int, cell: int) -> Response:
    slide = get_slide(data_set_id, scan_id)
    prepared = open_prepared(file_of(settings(), slide))
    if prepared.number_of(cell) == NONE:
        abort(404)
    with tiles.opened(slide.scan) as pyramid:
        return _kept(painting.picture(pyramid.slide, prepared, cell), "image/jpeg")


def _heatmap(data_set_id: int, scan_id: int, round_id: int, view: str) -> painting.Heatmap:
    """Round 0 is the time before the first."""
    path = file_of(settings(), get_slide(data_set_id, scan_id))
    trained = get(Round, round_id) if round_id else None
    if view not in painting.VIEWS or (trained and trained.example_set.data_set_id != data_set_id):
        abort(404)
    predicted = prediction(path, Classifier(trained.weights)) if trained else None
    return painting.Heatmap(open_prepared(path), predicted, view)


def _kept(image: bytes, mimetype: str) -> Response:
    return Response(image, mimetype=mimetype, headers={"Cache-Control": "private, max-age=3600"})
