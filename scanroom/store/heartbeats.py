"""Which roles are alive. The SQLite broker has no broadcast, so this lives in the database."""

import socket
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from scanroom.store.database import NOW_S, now_s
from scanroom.store.tables.jobs import Heartbeat

WATCHER = "watcher"
"""One per folder, named by its path. Detail: `scanner`, `files`, and `fault` when it is away."""
WORKER = "worker"
"""One per worker process. Detail: `queue` and `device`."""

INTERVAL_S = 5
SILENT_AFTER_S = 30


@dataclass(frozen=True)
class Sign:
    name: str
    host: str
    detail: dict[str, Any]
    age_s: float

    @property
    def alive(self) -> bool:
        return self.age_s < SILENT_AFTER_S


def beat(session: Session, role: str, name: str, detail: dict[str, Any]) -> None:
    host, now = socket.gethostname(), now_s(session)
    session.merge(Heartbeat(role=role, name=name, host=host, detail=detail, seen_s=now))


def signs(session: Session, role: str) -> list[Sign]:
    rows = session.execute(
        select(Heartbeat.name, Heartbeat.host, Heartbeat.detail, NOW_S - Heartbeat.seen_s)
        .where(Heartbeat.role == role)
        .order_by(Heartbeat.name)
    )
    return [Sign(*row) for row in rows]


def forget(session: Session, role: str, names: list[str]) -> None:
    session.execute(delete(Heartbeat).where(Heartbeat.role == role, Heartbeat.name.in_(names)))
