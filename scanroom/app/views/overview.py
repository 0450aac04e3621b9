"""The front page: what needs a person, and how the work is flowing."""

from typing import Any

from flask import Blueprint, render_template

from scanroom.app.access import STAFF, allow
from scanroom.app.context import audit, db, settings
from scanroom.app.scans import visible
from scanroom.store import alarms, heartbeats, overview, records, worklist
from scanroom.store.qc.cohort import colour_drift

blueprint = Blueprint("overview", __name__, url_prefix="/overview")

LATEST = worklist.Query(per_page=8)


@blueprint.get("")
@allow(*STAFF)
def index() -> str:
    page = render_template("overview/index.html", **_now())
    audit("overview.view")
    db.session.commit()
    return page


@blueprint.get("/now")
@allow(*STAFF)
def now() -> str:
    return render_template("overview/_now.html", **_now())


@blueprint.get("/trends")
@allow(*STAFF)
def trends() -> str:
    return render_template(
        "overview/_trends.html",
        days=overview.DAYS,
        month=overview.month(db.session, visible()),
        drifts=colour_drift(db.session, visible()),
    )


def _now() -> dict[str, Any]:
    return {
        "alarms": alarms.alarms(db.session, settings()),
        "counts": worklist.open_counts(db.session, visible()),
        "slides": records.slides(db.session, worklist.page(db.session, LATEST, visible())),
        "queues": alarms.queues(db.session),
        "watchers": heartbeats.signs(db.session, heartbeats.WATCHER),
        "stages": overview.stages(db.session),
        "turnaround": overview.turnaround(db.session, visible()),
        "folders": settings().folders,
    }
