"""The model registry: what serves, what could, and the evidence for changing."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, me, settings
from scanroom.app.inputs import chosen_file
from scanroom.app.left_out import flash_left_out
from scanroom.app.scans import visible
from scanroom.config import Specimen
from scanroom.grading.foreign import SCALINGS, Description
from scanroom.grading.vetting import MAX_MODEL_MB
from scanroom.store.annotations.layers import layer_names
from scanroom.store.ledger import ACTIVE
from scanroom.store.models import figures, jobs, registry
from scanroom.store.tables.models import Comparison

blueprint = Blueprint("models", __name__, url_prefix="/models")

TRIERS = (Role.ADMIN, Role.PATHOLOGIST)
"""Who may try models out. Changing what grades patients' slides is for an administrator."""


@blueprint.url_value_preprocessor
def _admit_large_uploads(endpoint: str | None, _values: object) -> None:
    """The form is parsed for its CSRF token before the view runs, so this cannot wait for it."""
    if endpoint == "models.import_model":
        request.max_content_length = MAX_MODEL_MB << 20


@blueprint.get("")
@allow(*STAFF)
def index() -> str:
    return render_template(
        "models/index.html",
        models=registry.describe_all(db.session, settings()),
        specimens=list(Specimen),
        promotions=registry.promotions(db.session),
        promoted=[kind for kind in Specimen if registry.standing(db.session, kind)],
        comparisons=figures.recent(db.session),
        layers=list(layer_names(db.session)),
        scalings=list(SCALINGS),
        **_jobs(),
    )


@blueprint.get("/jobs")
@allow(*STAFF)
def job_list() -> ResponseReturnValue:
    """Polled while a job runs. Once none does, the page is reloaded to show what it made."""
    found = _jobs()
    headers = {} if found["busy"] else {"HX-Refresh": "true"}
    return render_template("models/_jobs.html", **found), headers


@blueprint.get("/card")
@allow(*STAFF)
def card() -> str:
    model = registry.named(db.session, request.args.get("name", registry.STARTER))
    bundle = registry.bundle_of(settings(), model)
    return render_template("models/card.html", bundle=bundle, card=_as_html(bundle.card))


@blueprint.get("/comparisons/<int:comparison_id>")
@allow(*STAFF)
def comparison(comparison_id: int) -> str:
    stored = db.session.get(Comparison, comparison_id) or abort(404)
    found = figures.figures(db.session, stored, visible())
    active = registry.name_of(registry.active(db.session, stored.specimen))
    audit("model.view_comparison", detail=str(comparison_id))
    db.session.commit()
    return render_template(
        "models/comparison.html",
        comparison=stored,
        found=found,
        titles=figures.FIGURES,
        active=active,
    )


@blueprint.post("/import")
@allow(Role.ADMIN)
def import_model() -> ResponseReturnValue:
    form, (file, filename) = request.form, chosen_file("file", "a model's file")
    about = Description(
        form.get("title", "").strip() or None,
        form.get("um_per_px", type=float),
        form.get("window_px", Description.window_px, type=int),
        form.get("classes", ""),
        form.get("scaling"),
        form.get("licence", "").strip() or Description.licence,
    )
    job = jobs.submit_import(db.session, settings(), file, filename, about, me().username)
    return _done("model.import", job.params["name"], "The model is queued to be checked.")


@blueprint.post("/compare")
@allow(*TRIERS)
def compare() -> ResponseReturnValue:
    name, specimen = request.form["name"], _specimen()
    jobs.submit_comparison(db.session, name, specimen, me().username)
    return _done("model.compare", f"{name}, {specimen}", "The comparison is queued.")


@blueprint.post("/fine-tune")
@allow(*TRIERS)
def fine_tune() -> ResponseReturnValue:
    form = request.form
    name, base = form["name"], form["base"]
    _, left_out = jobs.submit_fine_tuning(
        db.session,
        settings(),
        name,
        base,
        form.getlist("layer"),
        me().username,
        unchecked="unchecked" in form,
    )
    flash_left_out(left_out)
    return _done("model.fine_tune", f"{name}, from {base}", "Fine-tuning is queued.")


@blueprint.post("/jobs/<int:job_id>/cancel")
@allow(*TRIERS)
def cancel(job_id: int) -> ResponseReturnValue:
    jobs.cancel(db.session, settings(), job_id)
    return _done("model.cancel", f"job {job_id}", "The job is cancelled.")


@blueprint.post("/promote")
@allow(Role.ADMIN)
def promote() -> ResponseReturnValue:
    name, specimen = request.form["name"], _specimen()
    registry.promote(db.session, settings(), name, specimen, me().username)
    return _done("model.promote", f"{name}, {specimen}", f"{name} now grades each new {specimen}.")


@blueprint.post("/roll-back")
@allow(Role.ADMIN)
def roll_back() -> ResponseReturnValue:
    specimen = _specimen()
    name = registry.name_of(registry.roll_back(db.session, specimen))
    return _done(
        "model.roll_back", f"to {name}, {specimen}", f"{name} grades each new {specimen} again."
    )


def _as_html(markdown: str) -> Markup:
    """A card comes with a model from anywhere, so its HTML stays text and its images stay out."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("image")
    tokens = parser.parse(markdown)
    for token in tokens:
        token.attrs.pop("style", None)
        if token.type.startswith("heading"):
            token.tag, token.attrs["class"] = "h3", "h6 fw-bold mt-3"
        elif token.type == "table_open":
            token.attrs["class"] = "table table-sm w-auto mb-3"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _jobs() -> dict[str, Any]:
    recent = jobs.recent(db.session)
    return {"jobs": recent, "busy": any(job.state in ACTIVE for job in recent)}


def _specimen() -> Specimen:
    return request.form.get("specimen", type=Specimen) or abort(400)


def _done(action: str, detail: str, message: str) -> ResponseReturnValue:
    audit(action, detail=detail)
    db.session.commit()
    flash(message, "success")
    return redirect(url_for(".index"), 303)
