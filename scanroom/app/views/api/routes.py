"""The API's routes. Each does what its page does, through the same functions."""

from typing import IO, Literal

from flask import Blueprint, Response, abort, jsonify, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from scanroom.app import changes
from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, settings
from scanroom.app.scans import get_scan, visible
from scanroom.app.views import cases as case_pages
from scanroom.app.views import slide as slide_page
from scanroom.app.views.api import openapi
from scanroom.app.views.api.openapi import described
from scanroom.store import alarms, cases, manifest, records, uploads, worklist
from scanroom.store.alarms import Alarm, Queue
from scanroom.store.records import Record, Slide, SlideDetail
from scanroom.store.tables.scans import Scan

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

FILE = "application/octet-stream"


class SlideList(Record):
    slides: list[Slide]
    total: int
    next_page: int | None


class CaseList(Record):
    cases: list[cases.CaseRow]
    next_page: int | None


class Manifest(Record):
    imported: manifest.Imported


class Status(Record):
    status: Literal["ok", "warning", "alarm"]
    alarms: list[Alarm]
    queues: list[Queue]
    slides: dict[worklist.View, int]
    """How many are under way, and on each list that needs a person."""


@blueprint.get("/openapi.json")
@allow(*STAFF)
@described("application/json")
def describe_api() -> Response:
    """This description."""
    return jsonify(openapi.document())


@blueprint.get("/status")
@allow(*STAFF)
@described(Status)
def get_status() -> Response:
    """Alarms, queues and workers."""
    raised = alarms.alarms(db.session, settings())
    return _json(
        Status(
            status="ok" if not raised else "alarm" if raised[0].severe else "warning",
            alarms=raised,
            queues=alarms.queues(db.session),
            slides=worklist.open_counts(db.session, visible()),
        )
    )


@blueprint.get("/slides")
@allow(*STAFF)
@described(SlideList, query=worklist.Query)
def list_slides() -> Response:
    """Search, filter and sort slides."""
    query = worklist.Query.parse(request.args.to_dict())
    slides = records.slides(db.session, worklist.page(db.session, query, visible()))
    total = worklist.count(db.session, query, visible())
    next_page = query.page + 1 if query.page * query.per_page < total else None
    audit("worklist.view")
    return _json(SlideList(slides=slides, total=total, next_page=next_page))


@blueprint.post("/slides")
@allow(*changes.OPERATORS)
@described(SlideDetail, query=uploads.Upload, body=FILE, status=201)
def upload_slide() -> ResponseReturnValue:
    """Upload a slide that is one file.

    The body is the file itself. The slide is `waiting` until the watcher has checked it.
    """
    request.max_content_length = int(settings().max_upload_gb * 2**30)
    upload = uploads.Upload.parse(request.args.to_dict())
    size_bytes = request.content_length or 0
    scan = uploads.receive(db.session, settings(), upload, _file(), size_bytes)
    audit("slide.upload", scan.id)
    return _slide(scan), 201, {"Location": url_for(".get_slide", scan_id=scan.id)}


@blueprint.get("/slides/<int:scan_id>")
@allow(*STAFF)
@described(SlideDetail)
def get_slide(scan_id: int) -> Response:
    """One slide, with its newest result and its sign-off."""
    audit("slide.view", scan_id)
    return _slide(get_scan(scan_id))


@blueprint.patch("/slides/<int:scan_id>")
@allow(*changes.OPERATORS)
@described(SlideDetail, body=changes.Details)
def describe_slide(scan_id: int) -> Response:
    """Set a slide's pixel size, case, block or specimen type."""
    scan = get_scan(scan_id)
    given = request.get_json(force=True, silent=True)
    if not isinstance(given, dict):
        abort(400, 'Send a JSON object, such as {"mpp": 0.25}.')
    changes.describe(scan, changes.Details.parse(given))
    return _slide(scan)


@blueprint.delete("/slides/<int:scan_id>")
@allow(Role.ADMIN)
@described(SlideDetail)
def erase_slide(scan_id: int) -> Response:
    """Erase all that is stored about a slide, for good. A scanner's file is left alone."""
    scan = get_scan(scan_id)
    changes.erase(scan)
    return _slide(scan)


@blueprint.post(f"/slides/<int:scan_id>/<any({', '.join(changes.ACTIONS)}):action>")
@allow(*changes.OPERATORS)
@described(SlideDetail)
def act_on_slide(scan_id: int, action: str) -> Response:
    """Act on a slide. `routine` undoes `urgent`, and `restore` undoes `archive`."""
    scan = get_scan(scan_id)
    changes.act(scan, action)
    return _slide(scan)


@blueprint.get('/slides/<int:scan_id>/<any("report.pdf", "result.json", "regions.geojson"):name>')
@allow(*STAFF)
@described(FILE)
def download_file(scan_id: int, name: str) -> ResponseReturnValue:
    """A file of the slide's newest result."""
    return slide_page.download(scan_id, name)


@blueprint.get("/slides/<int:scan_id>/case")
@allow(*STAFF)
@described(cases.Case)
def get_case(scan_id: int) -> Response:
    """The case that this slide belongs to."""
    return _json(case_pages.open_case(scan_id, "case.view"))


@blueprint.get("/slides/<int:scan_id>/case.pdf")
@allow(*STAFF)
@described("application/pdf")
def download_case(scan_id: int) -> Response:
    """The report on the case that this slide belongs to."""
    return case_pages.report(scan_id)


@blueprint.get("/cases")
@allow(*STAFF)
@described(CaseList, query=worklist.Search)
def list_cases() -> Response:
    """Search cases. Those with the newest slides come first."""
    search = worklist.Search.parse(request.args.to_dict())
    rows, more = cases.page(db.session, search, visible())
    audit("case.list")
    return _json(CaseList(cases=rows, next_page=search.page + 1 if more else None))


@blueprint.post("/manifests")
@allow(*changes.OPERATORS)
@described(Manifest, body=FILE)
def import_manifest() -> Response:
    """Import a CSV or Excel manifest, which is the body."""
    imported = manifest.store(db.session, manifest.read(_file(), "The manifest"), visible())
    audit("case.manifest", detail=str(imported))
    return _json(Manifest(imported=imported))


def _file() -> IO[bytes]:
    if request.mimetype == "multipart/form-data":
        abort(415, "Send the file itself as the body, not a form.")
    return request.stream


def _slide(scan: Scan) -> Response:
    return _json(records.details(db.session, [scan])[0])


def _json(answer: BaseModel) -> Response:
    """Commits the request's change and its audit entry."""
    db.session.commit()
    return Response(answer.model_dump_json(), mimetype="application/json")
