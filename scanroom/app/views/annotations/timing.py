"""The page that compares manual with model-assisted annotation."""

from dataclasses import astuple, fields

from flask import Response, render_template

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db
from scanroom.app.downloads import table_download
from scanroom.app.inputs import page_number
from scanroom.app.scans import visible
from scanroom.app.views.annotations.common import blueprint
from scanroom.store.annotations.timing import LayerTime, compare, layer_times

PAGE_SIZE = 50
ROLES = (Role.PATHOLOGIST, Role.COORDINATOR, Role.ADMIN)


@blueprint.get("/annotations", endpoint="timing")
@allow(*ROLES)
def timing_page() -> str:
    comparison = compare(layer_times(db.session, visible()))
    page = page_number()
    return render_template(
        "annotations/timing.html",
        comparison=comparison,
        shown=comparison.layers[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        page=page,
        has_next=len(comparison.layers) > page * PAGE_SIZE,
    )


@blueprint.get("/annotations/timing.csv")
@allow(*ROLES)
def timing_table() -> Response:
    rows = [astuple(one) for one in layer_times(db.session, visible())]
    audit("annotations.export", detail="timing")
    db.session.commit()
    return table_download("annotation-times.csv", [field.name for field in fields(LayerTime)], rows)
