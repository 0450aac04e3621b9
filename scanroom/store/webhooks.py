"""The webhook's outbox: a message for each slide that ends, kept until it is delivered."""

import uuid
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.store import records
from scanroom.store.database import NOW_S, locked
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.webhooks import Delivery, WebhookMark

FIRST_RETRY_S = 5
LONGEST_RETRY_S = 3600
LEASE_S = 60
"""A sender that dies mid-delivery gives the message up after this long."""

_BATCH = 200
_LOOK_BACK = timedelta(hours=1)
"""Endings are stamped by each worker's clock and commit out of order, so the mark trails them."""


def collect(session: Session) -> None:
    """Write a message for each new ending. The first call ever only marks where to begin."""
    mark = session.get(WebhookMark, 1)
    if mark is None:
        session.add(WebhookMark(id=1, since=utcnow()))
        return
    told = select(Delivery.id).where(
        Delivery.scan_id == Scan.id, Delivery.finished_at == Scan.finished_at
    )
    untold = (
        select(Scan)
        .where(Scan.finished_at >= mark.since, Scan.erased_at.is_(None), ~told.exists())
        .where(Scan.state.not_in([State.WAITING, State.QUEUED, State.RUNNING]))
        .order_by(Scan.finished_at)
    )
    if session.scalar(untold.with_only_columns(Scan.id).limit(1)) is None:
        return
    locked(session, WebhookMark, 1)  # Several hosts may collect.
    for slide in records.details(session, session.scalars(untold.limit(_BATCH)).all()):
        assert slide.finished_at
        event = records.Event(id=uuid.uuid4().hex, type=f"slide.{slide.state}", slide=slide)
        session.add(
            Delivery(
                id=event.id,
                scan_id=slide.id,
                finished_at=slide.finished_at,
                body=event.model_dump_json(),
                due_s=0,
            )
        )
        mark.since = max(mark.since, min(slide.finished_at, utcnow()) - _LOOK_BACK)


def take_next(session: Session) -> Delivery | None:
    """Lease the message that is most overdue."""
    due = Delivery.due_s <= NOW_S
    first = select(Delivery.id).where(due).order_by(Delivery.due_s, Delivery.finished_at).limit(1)
    if (delivery_id := session.scalar(first)) is None:
        return None
    return session.scalar(
        update(Delivery)
        .where(Delivery.id == delivery_id, due)
        .values(due_s=NOW_S + LEASE_S, attempts=Delivery.attempts + 1)
        .returning(Delivery)
    )


def settle(session: Session, delivery: Delivery, fault: str | None) -> None:
    """Record how an attempt ended. A message that failed is tried again, however long it takes."""
    change = update(Delivery).where(Delivery.id == delivery.id, Delivery.body.is_not(None))
    if fault is None:
        session.execute(change.values(body=None, due_s=None, fault=None))
    else:
        delay_s = min(FIRST_RETRY_S * 3 ** (delivery.attempts - 1), LONGEST_RETRY_S)
        session.execute(change.values(due_s=NOW_S + delay_s, fault=fault))
