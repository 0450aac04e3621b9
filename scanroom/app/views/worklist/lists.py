"""The list on screen, on paper and as a table."""

from typing import Any

from flask import Blueprint, Response, render_template

from scanroom.app.access import STAFF, allow
from scanroom.app.context import audit, db, settings
from scanroom.app.downloads import table_download
from scanroom.app.inputs import filled_arguments
from scanroom.app.scans import visible
from scanroom.store import exports, records, worklist
from scanroom.store.tables.base import utcnow
from scanroom.store.worklist import Query, View

blueprint = Blueprint("worklist", __name__, url_prefix="/worklist")

COUNTED_TO = 10_000
"""Every open page asks again and again, and nobody needs to know how many more there are."""


@blueprint.get("")
@allow(*STAFF)
def index() -> str:
    scanners = worklist.scanners(db.session, visible())
    page = render_template("worklist/index.html", scanners=scanners, **_listing())
    audit("worklist.view")
    db.session.commit()
    return page


@blueprint.get("/rows")
@allow(*STAFF)
def rows() -> str:
    return render_template("worklist/_refresh.html", **_listing())


@blueprint.get("/rescans")
@allow(*STAFF)
def rescans() -> str:
    query = Query.parse({"per_page": 200, **filled_arguments(), "view": View.RESCAN})
    page = render_template(
        "worklist/rescans.html",
        query=query,
        slides=records.slides(db.session, worklist.page(db.session, query, visible())),
        total=worklist.count(db.session, query, visible()),
        now=utcnow(),
    )
    audit("worklist.rescans")
    db.session.commit()
    return page


@blueprint.get("/slides.<any(csv, xlsx):kind>")
@allow(*STAFF)
def export(kind: str) -> Response:
    """Every match of the filters, not only the page on screen."""
    query = Query.parse(filled_arguments())
    audit("worklist.export", detail=f"{worklist.count(db.session, query, visible())} slides")
    db.session.commit()
    table = exports.rows(db.session, worklist.matching(query, visible()))
    return table_download(f"slides-{utcnow():%Y-%m-%d}.{kind}", exports.HEADER, table, "Slides")


def _listing() -> dict[str, Any]:
    query = Query.parse(filled_arguments())
    scans, more = worklist.page_and_more(db.session, query, visible())
    counts = worklist.open_counts(db.session, visible())
    filtered = bool(query.model_fields_set - {"view", "page", "per_page", "sort", "order"})
    so_far = query.offset + len(scans)
    counted_to = max(COUNTED_TO, so_far)
    if not more and (scans or query.page == 1):
        total = so_far
    elif query.view in counts and not filtered:
        total = counts[query.view]
    elif more and so_far >= COUNTED_TO:
        total = so_far + 1
    else:
        total = worklist.count(db.session, query, visible(), at_most=counted_to + 1)
    return {
        "query": query,
        "filtered": filtered,
        "slides": records.slides(db.session, scans),
        "replaced": worklist.replaced(db.session, scans),
        "total": total,
        "total_words": f"over {counted_to:,}" if total > counted_to else f"{total:,}",
        "counts": counts,
        "folders": settings().folders,
    }
