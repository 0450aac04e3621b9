"""Are the labels right, and is the classifier? Review by colleagues, and validation."""

from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, me
from scanroom.app.inputs import page_number
from scanroom.app.scans import visible
from scanroom.app.views.learning.common import SET, blueprint, done, get, get_training_set
from scanroom.store.learning import data_sets, reviews, rounds
from scanroom.store.tables.learning import ExampleSet


@blueprint.get(f"{SET}/review")
@allow(*STAFF)
def review(set_id: int) -> str:
    shown, (showing, page) = get(ExampleSet, set_id), _place()
    cards, total = reviews.cards(db.session, shown, showing, me(), visible(), page)
    audit("learning.review", detail=f"set {set_id}")
    db.session.commit()
    return render_template(
        "learning/review.html",
        examples=shown,
        cards=cards,
        total=total,
        showing=showing,
        page=page,
        has_next=page * reviews.PAGE_SIZE < total,
        agreements=reviews.agreements(db.session, shown, visible()),
    )


@blueprint.post(f"{SET}/review")
@allow(Role.PATHOLOGIST)
def save_review(set_id: int) -> ResponseReturnValue:
    try:
        choices = {int(key): int(label) for key, label in request.form.items() if key.isdigit()}
    except ValueError:
        abort(400)
    reviews.record(db.session, get(ExampleSet, set_id), choices, me(), visible())
    showing, page = _place()
    following = page + (showing == reviews.Showing.ALL and "more" in request.form)
    message = f"Saved your choice for {len(choices)} superpixels."
    place = {"set_id": set_id, "showing": showing, "page": following}
    return done("save_review", f"set {set_id}", message, ".review", **place)


@blueprint.get(f"{SET}/validation")
@allow(*STAFF)
def validation(set_id: int) -> str:
    shown = get_training_set(set_id)
    slides = data_sets.slides_of(db.session, shown.data_set, visible())
    return render_template(
        "learning/validation.html",
        examples=shown,
        rounds=rounds.rounds_of(db.session, shown),
        validations=rounds.validate(db.session, shown, visible()),
        slides=[slide for slide in slides if slide.validation],
        shares_patients=data_sets.shares_patients(db.session, shown.data_set),
    )


def _place() -> tuple[reviews.Showing, int]:
    showing = request.args.get("showing", reviews.Showing.ALL, type=reviews.Showing)
    return showing, page_number()
