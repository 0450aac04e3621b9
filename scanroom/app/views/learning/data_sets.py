"""Data sets, their slides, and the sets of labels on them."""

from typing import Any

from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import db, me, settings
from scanroom.app.scans import visible
from scanroom.app.views.learning import common
from scanroom.app.views.learning.common import DATA_SET, SET, blueprint, done, get
from scanroom.learning.recipe import NETWORKS, SUPERPIXEL_UM_RANGE, Recipe
from scanroom.store.learning import data_sets, examples, jobs, rounds
from scanroom.store.ledger import ACTIVE
from scanroom.store.tables.learning import DataSet, ExampleSet


@blueprint.get("")
@allow(*STAFF)
def index() -> str:
    return render_template(
        "learning/index.html",
        data_sets=data_sets.overview(db.session, visible()),
        sets=_sets(None),
        networks=NETWORKS,
        sizes_um=SUPERPIXEL_UM_RANGE,
        recipe=Recipe(),
        is_admin=me().has(Role.ADMIN),
    )


@blueprint.post("/data-sets")
@allow(*STAFF)
def create_data_set() -> ResponseReturnValue:
    form = request.form
    if (weights := form.get("weights", "").strip()) and not me().has(Role.ADMIN):
        abort(403, "Only an administrator can name a folder on the server.")
    network: Any = form.get("network", "dense")
    recipe = Recipe(form.get("superpixel_um", 0.0, type=float), network, weights)
    made = data_sets.create(db.session, form.get("name", ""), recipe, me())
    return done("create", f"data set {made.id}", "", ".choose_slides", data_set_id=made.id)


@blueprint.get(DATA_SET)
@allow(*STAFF)
def data_set(data_set_id: int) -> ResponseReturnValue:
    shown = get(DataSet, data_set_id)
    slides = data_sets.slides_of(db.session, shown, visible())
    queued = [shown.job, *(slide.job for slide in slides)]
    return render_template(
        "learning/_slides.html" if "HX-Request" in request.headers else "learning/data_set.html",
        data_set=shown,
        slides=slides,
        active=any(job and job.state in ACTIVE for job in queued),
        stopped=any(map(jobs.has_stopped, queued)),
        sets=_sets(shown),
        networks=NETWORKS,
    )


@blueprint.get(f"{DATA_SET}/add")
@allow(*STAFF)
def choose_slides(data_set_id: int) -> str:
    shown = get(DataSet, data_set_id)
    return common.choosing_page(
        lambda scan: data_sets.find_slide(db.session, data_set_id, scan.id),
        data_set=shown,
        validation="validation" in request.args,
    )


@blueprint.post(f"{DATA_SET}/add")
@allow(*STAFF)
def add_slides(data_set_id: int) -> ResponseReturnValue:
    scans, validation = common.chosen_scans(), "validation" in request.args
    refused = data_sets.add_slides(
        db.session, get(DataSet, data_set_id), scans, validation=validation
    )
    return _changed("add_slides", data_set_id, common.report_choice(scans, refused))


@blueprint.post(f"{DATA_SET}/slides/<int:scan_id>/remove")
@allow(*STAFF)
def remove_slide(data_set_id: int, scan_id: int) -> ResponseReturnValue:
    data_sets.remove_slide(db.session, settings(), common.get_slide(data_set_id, scan_id))
    return _changed("remove_slide", data_set_id, "The slide has left the data set.")


@blueprint.post(f"{DATA_SET}/retry")
@allow(*STAFF)
def retry(data_set_id: int) -> ResponseReturnValue:
    data_sets.retry(db.session, settings(), get(DataSet, data_set_id))
    return _changed("retry", data_set_id, "Queued again.")


@blueprint.post(f"{DATA_SET}/delete")
@allow(*STAFF)
def delete_data_set(data_set_id: int) -> ResponseReturnValue:
    doomed = get(DataSet, data_set_id)
    if not common.may_delete(doomed):
        abort(403, "Only its maker or an administrator can delete a data set.")
    data_sets.remove(db.session, settings(), doomed)
    return done("delete", f"data set {data_set_id}", "The data set was deleted.", ".index")


@blueprint.post(f"{DATA_SET}/sets")
@allow(Role.PATHOLOGIST)
def create_set(data_set_id: int) -> ResponseReturnValue:
    form = request.form
    name, classes, validation = form.get("name", ""), form.getlist("class"), "validation" in form
    made = examples.create(
        db.session, get(DataSet, data_set_id), name, classes, me(), validation=validation
    )
    return done("create", f"set {made.id}", "", ".teach", set_id=made.id)


@blueprint.get(f"{SET}/settings")
@allow(*STAFF)
def set_settings(set_id: int) -> str:
    return render_template("learning/settings.html", examples=get(ExampleSet, set_id))


@blueprint.post(f"{SET}/settings")
@allow(Role.PATHOLOGIST)
def rename_set(set_id: int) -> ResponseReturnValue:
    name, classes = request.form.get("name", ""), request.form.getlist("class")
    examples.rename(db.session, get(ExampleSet, set_id), name, classes)
    return done("rename", f"set {set_id}", "Saved.", ".set_settings", set_id=set_id)


@blueprint.post(f"{SET}/delete")
@allow(*STAFF)
def delete_set(set_id: int) -> ResponseReturnValue:
    doomed = get(ExampleSet, set_id)
    if not common.may_delete(doomed):
        abort(403, "Only its maker or an administrator can delete a set.")
    data_sets.remove_set(db.session, settings(), doomed)
    return done("delete", f"set {set_id}", "The set was deleted.", ".index")


def _sets(of: DataSet | None) -> list[tuple[ExampleSet, int, object]]:
    listed = examples.overview(db.session, of, visible())
    return [(each, labels, rounds.latest(db.session, each)) for each, labels in listed]


def _changed(action: str, data_set_id: int, message: str) -> ResponseReturnValue:
    return done(action, f"data set {data_set_id}", message, ".data_set", data_set_id=data_set_id)
