"""Editing the sets of labels that the annotation page offers."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.annotations.labels import MEANINGS
from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db
from scanroom.app.views.annotations.common import blueprint
from scanroom.errors import ScanroomError
from scanroom.store.annotations import label_sets as store
from scanroom.store.annotations.label_sets import Label

URL = "/annotations/labels"
ROLES = (Role.PATHOLOGIST, Role.ADMIN)


@blueprint.get(URL)
@allow(*ROLES)
def labels() -> str:
    sets = store.label_sets(db.session)
    name = request.args.get("set", "")
    if name in sets and name != store.BUILT_IN:
        return _form(name, name, list(sets[name]))
    return _form("", "", list(store.GLEASON))


@blueprint.post(URL)
@allow(*ROLES)
def save_labels() -> ResponseReturnValue:
    form = request.form
    name, replaces = form["name"], form.get("replaces", "")
    rows = zip(*map(form.getlist, ("label", "colour", "meaning")), strict=False)
    typed = [Label(text, colour, meaning or None) for text, colour, meaning in rows if text.strip()]
    try:
        store.save_label_set(db.session, name, typed, replaces=replaces or None)
    except ScanroomError as error:
        flash(str(error), "danger")
        return _form(name, replaces, typed), 400
    audit("annotations.labels", detail=name)
    db.session.commit()
    flash(f"Saved the label set {name}.", "success")
    return redirect(url_for(".labels", set=name.strip()), 303)


@blueprint.post(f"{URL}/delete")
@allow(*ROLES)
def delete_labels() -> ResponseReturnValue:
    name = request.form["replaces"]
    store.delete_label_set(db.session, name)
    audit("annotations.labels", detail=f"deleted {name}")
    db.session.commit()
    return redirect(url_for(".labels"), 303)


def _form(name: str, replaces: str, typed: list[Label]) -> str:
    return render_template(
        "annotations/labels.html",
        sets=store.label_sets(db.session),
        built_in=store.BUILT_IN,
        meanings=MEANINGS,
        name=name,
        replaces=replaces,
        labels=typed,
    )
