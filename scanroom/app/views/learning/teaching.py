"""The page on which superpixels are labelled, and the calls that it makes."""

from typing import Annotated, Any

from flask import abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from scanroom.app import tiles
from scanroom.app.access import STAFF, Role, allow, can
from scanroom.app.context import audit, db, me, settings
from scanroom.app.scans import visible
from scanroom.app.views.learning.common import SET, blueprint, get, get_slide
from scanroom.learning import painting, shapes
from scanroom.learning.classes import COLOURS
from scanroom.learning.prepared import open_prepared
from scanroom.learning.selection import PRIMING
from scanroom.store.learning import data_sets, examples, rounds
from scanroom.store.tables.learning import DataSlide, ExampleSet
from scanroom.store.worklist import Request

SLIDE = f"{SET}/slides/<int:scan_id>"

Place = Annotated[float, Field(ge=-1e6, le=1e6)]


class Labels(Request):
    labels: Annotated[dict[int, int | None], Field(max_length=examples.MAX_AT_ONCE)]


class Stroke(Request):
    """In cells."""

    points: Annotated[list[tuple[Place, Place]], Field(min_length=1, max_length=10_000)]
    radius: Annotated[float, Field(ge=0, le=shapes.MAX_STROKE_CELLS)]
    label: int | None


class Asking(Request):
    skipped: Annotated[tuple[tuple[int, int], ...], Field(max_length=10_000)] = ()
    scan_id: int | None = None


@blueprint.get(SET)
@allow(*STAFF)
def teach(set_id: int) -> ResponseReturnValue:
    shown = get(ExampleSet, set_id)
    slides = data_sets.prepared_slides(db.session, shown, visible())
    if "HX-Request" in request.headers:  # The page that waits for the first slide.
        return "", 204, {"HX-Refresh": "true"} if slides else {}
    if not slides:
        return render_template("learning/unprepared.html", examples=shown)
    wanted = request.args.get("scan", type=int)
    slide = next((each for each in slides if wanted in (None, each.scan_id)), None) or abort(404)
    prepared = open_prepared(data_sets.file_of(settings(), slide))
    audit("learning.view", slide.scan_id)
    db.session.commit()
    page = {
        "url": url_for(".teach", set_id=set_id),
        "dataUrl": url_for(".data_set", data_set_id=shown.data_set_id),
        "source": url_for("slide.source", scan_id=slide.scan_id),
        "scan": slide.scan_id,
        "grid": {"rows": prepared.rows, "columns": prepared.columns},
        "cellPx": prepared.cell_um / prepared.mpp,
        "finestPx": painting.FINEST_PX_PER_CELL,
        "outlinePx": shapes.OUTLINE_PX,
        "classes": [{"name": n, "colour": c} for n, c in zip(shown.classes, COLOURS, strict=False)],
        "uncertainColours": painting.UNCERTAIN_COLOURS,
        "priming": PRIMING,
        "validation": shown.validation,
        "mayLabel": can("learning.give_labels"),
        "state": _state(shown),
    }
    every = data_sets.slides_of(db.session, shown.data_set, visible())
    unready = sum(one.validation == shown.validation for one in every) - len(slides)
    return render_template(
        "learning/teach.html",
        examples=shown,
        slides=slides,
        slide=slide,
        page=page,
        unready=unready,
    )


@blueprint.get(f"{SLIDE}/labels")
@allow(*STAFF)
def labels(set_id: int, scan_id: int) -> ResponseReturnValue:
    return {"labels": examples.on_slide(db.session, *_find(set_id, scan_id))}


@blueprint.post(f"{SLIDE}/labels")
@allow(Role.PATHOLOGIST)
def give_labels(set_id: int, scan_id: int) -> ResponseReturnValue:
    return _give(*_find(set_id, scan_id), Labels.parse(request.get_json()).labels)


@blueprint.post(f"{SLIDE}/stroke")
@allow(Role.PATHOLOGIST)
def stroke(set_id: int, scan_id: int) -> ResponseReturnValue:
    (chosen, slide), drawn = _find(set_id, scan_id), Stroke.parse(request.get_json())
    prepared = open_prepared(data_sets.file_of(settings(), slide))
    cells = shapes.under_stroke(prepared, drawn.points, drawn.radius)
    return _give(chosen, slide, dict.fromkeys(cells, drawn.label))


@blueprint.post(f"{SLIDE}/annotations")
@allow(Role.PATHOLOGIST)
def from_annotations(set_id: int, scan_id: int) -> ResponseReturnValue:
    chosen, slide = _find(set_id, scan_id)
    found = examples.labels_from_annotations(db.session, settings(), chosen, slide, me())
    return _give(chosen, slide, found)


@blueprint.post(f"{SLIDE}/turns")
@allow(Role.PATHOLOGIST)
def turn(set_id: int, scan_id: int) -> ResponseReturnValue:
    chosen, slide = _find(set_id, scan_id)
    with tiles.opened(slide.scan) as pyramid:
        examples.add_turns(db.session, settings(), chosen, slide, pyramid.slide)
    db.session.commit()
    return {"state": _state(chosen)}


@blueprint.post(f"{SET}/rounds")
@allow(Role.PATHOLOGIST)
def retrain(set_id: int) -> ResponseReturnValue:
    chosen = get(ExampleSet, set_id)
    trained = rounds.retrain(db.session, chosen, visible())
    audit("learning.retrain", detail=f"set {set_id}, round {trained.number}")
    db.session.commit()
    return {"state": _state(chosen)}


@blueprint.get(f"{SET}/survey")
@allow(*STAFF)
def survey(set_id: int) -> ResponseReturnValue:
    chosen = get(ExampleSet, set_id)
    trained = rounds.latest(db.session, chosen) or abort(404)
    slides = data_sets.prepared_slides(db.session, chosen, visible())
    surveys = zip(slides, rounds.survey_slides(settings(), trained, slides), strict=True)
    found = {
        one.scan_id: {"mm2": own.class_mm2, "unsure": own.unsure_share} for one, own in surveys
    }
    return {"round": trained.id, "slides": found}


@blueprint.post(f"{SET}/questions")
@allow(Role.PATHOLOGIST)
def questions(set_id: int) -> ResponseReturnValue:
    chosen, asking = get(ExampleSet, set_id), Asking.parse(request.get_json())
    slides = [
        slide
        for slide in data_sets.prepared_slides(db.session, chosen, visible())
        if slide.scan.path and asking.scan_id in (None, slide.scan_id)
    ]
    asked = rounds.questions(db.session, settings(), chosen, slides, asking.skipped)
    audit("learning.gallery", detail=f"set {set_id}")
    db.session.commit()
    found = [{"scan": one.scan_id, "name": one.scan.name, "cell": cell} for one, cell in asked]
    return {"questions": found}


def _find(set_id: int, scan_id: int) -> tuple[ExampleSet, DataSlide]:
    chosen = get(ExampleSet, set_id)
    return chosen, get_slide(chosen.data_set_id, scan_id)


def _give(chosen: ExampleSet, slide: DataSlide, given: dict[int, int | None]) -> dict[str, Any]:
    changes = examples.give_labels(db.session, settings(), chosen, slide, given, me())
    db.session.commit()
    return {"changes": changes, "state": _state(chosen)}


def _state(chosen: ExampleSet) -> dict[str, Any]:
    trained = rounds.latest(db.session, chosen)
    return {
        "counts": examples.class_counts(db.session, chosen, visible()),
        "bySlide": examples.slide_counts(db.session, chosen, visible()),
        "unturned": [list(row) for row in examples.unturned(db.session, chosen, visible())],
        "round": trained and {"id": trained.id, "number": trained.number, "labels": trained.labels},
    }
