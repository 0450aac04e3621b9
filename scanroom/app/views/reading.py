"""The reader's pages. A URL here carries a read's random token, and never a slide's id or name."""

from typing import Annotated, Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, me
from scanroom.app.inputs import json_body
from scanroom.app.tiles import tile_response, tile_source
from scanroom.store.studies import reading, schedule
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Participant, Read
from scanroom.study.clock import IDLE_S, Kind, typed_seconds
from scanroom.study.design import Phase
from scanroom.study.grades import ANSWERS

blueprint = Blueprint("reading", __name__, url_prefix="/reading")

_PHASE = f"/<int:study_id>/<any({', '.join(Phase)}):phase>"


class _Report(BaseModel):
    """What the page sends: clock events as [number, kind, age in seconds], and maybe an answer."""

    tab: Annotated[str, Field(pattern="^[0-9a-f]{8}$")]
    events: Annotated[
        list[
            tuple[
                Annotated[int, Field(gt=0, lt=10**6)], Kind, Annotated[float, Field(ge=0, lt=1e7)]
            ]
        ],
        Field(max_length=reading.MAX_EVENTS_PER_READ),
    ]
    answer: str = ""
    comment: str = ""
    time: str = ""
    go_on: bool = True

    @property
    def sent(self) -> list[reading.Sent]:
        return [reading.Sent(*event) for event in self.events]


@blueprint.get("")
@allow(Role.READER)
def index() -> str:
    enrolled = [
        (p, schedule.standings(db.session, p)) for p in reading.enrolments(db.session, me())
    ]
    return render_template("reading/index.html", enrolled=enrolled)


@blueprint.get(_PHASE)
@allow(Role.READER)
def listing(study_id: int, phase: str) -> str:
    person = _me_in(study_id, phase)
    return render_template(
        "reading/list.html",
        person=person,
        phase=Phase(phase),
        reads=db.session.scalars(reading.reads_of(person, Phase(phase))).all(),
        can_amend=reading.can_amend(db.session, person, Phase(phase)),
    )


@blueprint.post(_PHASE)
@allow(Role.READER)
def begin(study_id: int, phase: str) -> ResponseReturnValue:
    return redirect(_next_url(_me_in(study_id, phase), Phase(phase)), 303)


@blueprint.get("/slide/<token>")
@allow(Role.READER)
def show(token: str) -> ResponseReturnValue:
    read = _my_read(token)
    if not reading.is_live(read):
        return redirect(url_for(".index"))
    tab = reading.open_tab(db.session, read)
    audit("study.read", read.slide.scan_id, f"study {read.participant.study_id}")
    db.session.commit()
    return render_template(
        "reading/slide.html",
        read=read,
        total=reading.total(db.session, read),
        assistance=_assistance(read),
        answers=ANSWERS,
        page={"tab": tab, "idle_s": IDLE_S, **_clock_state(read)},
    )


@blueprint.get("/slide/<token>/source")
@allow(Role.READER)
def source(token: str) -> ResponseReturnValue:
    read = _my_read(token)
    found = tile_source(_scan(read), url_for(".show", token=token))
    if assistance := _assistance(read):
        found["mpp"] = assistance["mpp"]
        found["overlays"] = [assistance["overlay"] | {"url": url_for(".overlay", token=token)}]
    return found


@blueprint.get("/slide/<token>/tiles/<int:level>/<int:x>/<int:y>")
@allow(Role.READER)
def tile(token: str, level: int, x: int, y: int) -> Response:
    return tile_response(_scan(_my_read(token)), level, x, y)


@blueprint.get("/slide/<token>/overlay.png")
@allow(Role.READER)
def overlay(token: str) -> Response:
    read = _my_read(token)
    image = read.slide.overlay_png if _assistance(read) else None
    return Response(image or abort(404), mimetype="image/png")


@blueprint.post("/slide/<token>/events")
@allow(Role.READER)
def events(token: str) -> ResponseReturnValue:
    read, report = _my_read(token), json_body(_Report)
    reading.record(db.session, read, report.tab, report.sent)
    db.session.commit()
    return {"live": reading.is_live(read), **_clock_state(read)}


@blueprint.post("/slide/<token>/answer")
@allow(Role.READER)
def answer(token: str) -> ResponseReturnValue:
    read, report = _my_read(token), json_body(_Report)
    typed_s = typed_seconds(report.time)
    reading.answer(
        db.session, read, report.tab, report.sent, report.answer, report.comment, typed_s
    )
    db.session.commit()
    return {"next": _next_url(read.participant, read.phase) if report.go_on else url_for(".index")}


@blueprint.get("/slide/<token>/amend")
@allow(Role.READER)
def amendment(token: str) -> str:
    read = _my_read(token)
    if read.answer is None or not reading.can_amend(db.session, read.participant, read.phase):
        abort(404)
    return render_template("reading/amend.html", read=read, answers=ANSWERS)


@blueprint.post("/slide/<token>/amend")
@allow(Role.READER)
def amend(token: str) -> ResponseReturnValue:
    read, form = _my_read(token), request.form
    typed_s = typed_seconds(form.get("time", ""))
    reading.amend(db.session, read, form.get("answer", ""), form.get("reason", ""), typed_s)
    db.session.commit()
    flash(f"{read.alias} is amended. Your first answer is kept beside it.", "success")
    return redirect(url_for(".listing", study_id=read.participant.study_id, phase=read.phase), 303)


def _me_in(study_id: int, phase: str) -> Participant:
    mine = reading.enrolments(db.session, me())
    found = (each for each in mine if each.study_id == study_id and phase in each.phase_names)
    return next(found, None) or abort(404)


def _my_read(token: str) -> Read:
    return reading.find(db.session, me(), token) or abort(404)


def _scan(read: Read) -> Scan:
    return (read.slide.scan if reading.is_on_screen(read) else None) or abort(404)


def _assistance(read: Read) -> dict[str, Any] | None:
    """The one gate for the model's output."""
    return read.slide.assistance if read.phase is Phase.AI and reading.is_on_screen(read) else None


def _clock_state(read: Read) -> dict[str, object]:
    if read.phase is not Phase.MICROSCOPE:
        return {}
    seconds, running = reading.stopwatch(db.session, read)
    return {"seconds": seconds, "running": running}


def _next_url(person: Participant, phase: Phase) -> str:
    read = reading.open_next(db.session, person, phase)
    db.session.commit()
    if read is None:
        flash(f"No further slide of {phase.label} is open to you now. Thank you.", "success")
    return url_for(".show", token=read.token) if read else url_for(".index")
