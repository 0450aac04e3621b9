"""For machines that watch Scanroom. Nothing here names a slide, case, scanner or folder."""

from collections.abc import Iterator, Mapping
from typing import Any

from flask import Blueprint, Response, jsonify
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import select

from scanroom.app.access import STAFF, allow, public
from scanroom.app.context import db, settings
from scanroom.app.scans import visible
from scanroom.store import alarms, artifacts, overview, worklist
from scanroom.store.tables.scans import Scan

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/healthz")
@public
def health() -> Response:
    """200 while the dashboard and the database work. A database that is away gives 503."""
    db.session.execute(select(Scan.id).limit(1))
    return jsonify(status="ok")


@blueprint.get("/metrics")
@allow(*STAFF)
def metrics() -> Response:
    return Response(generate_latest(_Figures()), content_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    """Read from the database at each scrape, so that every web process gives the same."""

    def collect(self) -> Iterator[Metric]:
        queues, stages = alarms.queues(db.session), overview.stages(db.session)
        raised = [alarm.kind for alarm in alarms.alarms(db.session, settings())]
        waiting = worklist.open_counts(db.session, visible())
        gauges: Mapping[tuple[str, str, str], Mapping[Any, float | None]] = {
            ("slides", "state", "Stored scans."): overview.states(db.session, visible()),
            ("slides_needing_a_person", "list", "Slides on each list."): {
                view: waiting[view] for view in worklist.NEEDS_A_PERSON
            },
            ("queue_depth", "queue", "Queued jobs."): {q.name: q.queued for q in queues},
            ("queue_running", "queue", "Running jobs."): {q.name: q.running for q in queues},
            ("queue_oldest_seconds", "queue", "The longest wait so far."): {
                q.name: q.oldest_s or 0 for q in queues
            },
            ("workers", "queue", "Live workers."): {q.name: len(q.workers) for q in queues},
            ("stage_finished", "stage", "Stages finished in the last 24 hours."): {
                stage.name: stage.finished for stage in stages
            },
            ("stage_wait_seconds", "stage", "Median wait in the last 24 hours."): {
                stage.name: stage.waited.median_s for stage in stages
            },
            ("stage_run_seconds", "stage", "Median run time in the last 24 hours."): {
                stage.name: stage.ran.median_s for stage in stages
            },
            ("alarms", "kind", "Raised alarms."): {k: raised.count(k) for k in alarms.Kind},
        }
        for (name, label, meaning), values in gauges.items():
            family = GaugeMetricFamily(f"scanroom_{name}", meaning, labels=[label])
            for key, value in values.items():
                if value is not None:
                    family.add_metric([key], value)
            yield family
        free_bytes = artifacts.free_disk_mb(settings()) * 2**20
        yield GaugeMetricFamily("scanroom_disk_free_bytes", "On the data disk.", free_bytes)
