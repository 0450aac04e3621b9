"""What is wrong with the installation, for the overview, the metrics and `scanroom doctor`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.config.settings import Settings
from scanroom.store import artifacts, heartbeats, ledger
from scanroom.store.database import NOW_S
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.jobs import Attempt, Job
from scanroom.store.tables.webhooks import Delivery

STALLED_AFTER_S = 120
BACKLOG_AFTER_S = 3600
PUT_OFF_AFTER_CLAIMS = 24
DISK_WARNING_FACTOR = 5
"""The warning comes at this multiple of the free space at which work stops."""


class Kind(StrEnum):
    SILENT_WATCHER = "silent_watcher"
    MISSING_SHARE = "missing_share"
    NO_WORKER = "no_worker"
    OLD_QUEUE = "old_queue"
    LOW_DISK = "low_disk"
    WEBHOOK = "webhook"


@dataclass(frozen=True)
class Alarm:
    kind: Kind
    text: str
    remedy: str
    severe: bool = True
    """Slides are not getting through. Otherwise it is a warning."""


@dataclass(frozen=True)
class Queue:
    name: str
    queued: int
    running: int
    oldest_s: float | None
    """How long its longest-waiting slide has been due."""
    workers: list[heartbeats.Sign]
    """Those that are alive."""


def queues(session: Session) -> list[Queue]:
    """The slides in each. Background jobs may rightly wait or run for hours."""
    rows = session.execute(
        select(Job.queue, Job.state, func.count(), NOW_S - func.min(Job.due_s))
        .where(Job.state.in_(ledger.ACTIVE), ledger.IS_SLIDE)
        .group_by(Job.queue, Job.state)
    ).all()
    counts = {(queue, state): count for queue, state, count, _ in rows}
    ages = {queue: max(age_s, 0) for queue, state, _, age_s in rows if state == State.QUEUED}
    workers = [sign for sign in heartbeats.signs(session, heartbeats.WORKER) if sign.alive]
    return [
        Queue(
            name,
            counts.get((name, State.QUEUED), 0),
            counts.get((name, State.RUNNING), 0),
            ages.get(name),
            [sign for sign in workers if sign.detail.get("queue") == name],
        )
        for name in ledger.QUEUES
    ]


def alarms(session: Session, settings: Settings) -> list[Alarm]:
    """The severe ones first. None names a slide or a case."""
    found = [
        *_watchers(session),
        *_queues(session),
        *_put_off(session),
        *_disk(settings),
        *(_webhook(session) if settings.webhook_url else ()),
    ]
    return sorted(found, key=lambda alarm: not alarm.severe)


def _watchers(session: Session) -> Iterator[Alarm]:
    signs = heartbeats.signs(session, heartbeats.WATCHER)
    start = "New slides are not picked up. Start scanroom run, or scanroom watch."
    if not signs:
        yield Alarm(Kind.SILENT_WATCHER, "No watcher is running.", start)
    for sign in signs:
        if not sign.alive:
            text = f"The watcher of {sign.name} has been silent for {_span(sign.age_s)}."
            yield Alarm(Kind.SILENT_WATCHER, text, start)
        elif fault := sign.detail.get("fault"):
            yield Alarm(
                Kind.MISSING_SHARE, f"{sign.name}: {fault}", "Work resumes when it is back."
            )


def _queues(session: Session) -> Iterator[Alarm]:
    every = queues(session)
    for queue in every:
        if not queue.workers:
            text = f"The {queue.name} queue has no worker."
            yield Alarm(Kind.NO_WORKER, text, "Start scanroom run, or scanroom worker.")
    oldest_s = max(queue.oldest_s or 0 for queue in every)
    if oldest_s < STALLED_AFTER_S:
        return
    waited = f"The oldest queued slide has waited {_span(oldest_s)}"
    lately = Attempt.ended_at > utcnow() - timedelta(seconds=STALLED_AFTER_S)
    if not any(q.running for q in every) and not session.scalar(select(Attempt.id).where(lately)):
        remedy = "Check the workers and the broker with: scanroom doctor"
        yield Alarm(Kind.OLD_QUEUE, f"{waited}, and nothing is running.", remedy)
    elif oldest_s >= BACKLOG_AFTER_S:
        remedy = "Mark pressing slides as urgent, or add workers."
        yield Alarm(Kind.OLD_QUEUE, f"{waited}.", remedy, severe=False)


def _put_off(session: Session) -> Iterator[Alarm]:
    """An outage costs no attempt, so one that never ends would otherwise go unnoticed."""
    endless = Job.state.in_(ledger.ACTIVE), Job.attempt > PUT_OFF_AFTER_CLAIMS
    if count := session.scalar(select(func.count()).where(*endless)):
        text = f"Jobs that keep being put off: {count}."
        yield Alarm(Kind.OLD_QUEUE, text, "The queued slides in the worklist say why.")


def _disk(settings: Settings) -> Iterator[Alarm]:
    free_mb, floor_mb = artifacts.free_disk_mb(settings), settings.min_free_disk_mb
    if free_mb < floor_mb * DISK_WARNING_FACTOR:
        yield Alarm(
            Kind.LOW_DISK,
            f"The disk of {settings.data} has {free_mb:,.0f} MB left.",
            f"Free some space. Work pauses below {floor_mb:,} MB.",
            severe=free_mb < floor_mb,
        )


def _webhook(session: Session) -> Iterator[Alarm]:
    waiting = Delivery.due_s.is_not(None)
    faults = select(Delivery.fault).where(waiting, Delivery.fault.is_not(None))
    if fault := session.scalar(faults.order_by(Delivery.due_s.desc()).limit(1)):
        count = session.scalar(select(func.count()).where(waiting))
        text = f"The webhook is failing ({fault}). Messages waiting: {count}."
        yield Alarm(Kind.WEBHOOK, text, "Check the receiver. They are sent again.", severe=False)


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
