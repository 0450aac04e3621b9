"""kombu's SQLAlchemy transport, made cheap to poll and safe to delete at any moment."""

import time
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy as stock
from sqlalchemy import Engine, NullPool, create_engine, delete, event, insert
from sqlalchemy.orm import sessionmaker

from scanroom.store.ledger import QUEUES

_SURE_POLL_S = 2
"""File times are coarse, so an unchanged file is still read this often."""


class Channel(stock.Channel):  # type: ignore[misc]
    _found_empty: tuple[object, ...] = ()

    def _open(self) -> tuple[Engine, Any]:
        # With no pool, each use opens the file by name, and so never writes to a deleted one.
        engine = create_engine(self.connection.client.hostname, poolclass=NullPool)
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF"))
        self._file = Path(engine.url.database or "")
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            stock.metadata.create_all(connection)
            declare = insert(self.queue_cls).prefix_with("OR IGNORE")
            connection.execute(declare, [{"name": name} for name in QUEUES])
        return engine, sessionmaker(engine)

    def _get(self, queue: str) -> Any:
        session = self.session
        changed_ns = self._file.stat().st_mtime_ns if self._file.exists() else None
        state = (queue, changed_ns, time.monotonic() // _SURE_POLL_S)
        if state == self._found_empty:
            raise Empty
        try:
            message = super()._get(queue)
        except Empty:
            self._found_empty = state
            raise
        session.execute(delete(self.message_cls).filter_by(visible=False))
        session.commit()
        return message

    def _size(self, queue: str) -> int:
        try:
            return int(super()._size(queue))
        finally:
            self.session.close()


class Transport(stock.Transport):  # type: ignore[misc]
    Channel = Channel
    polling_interval = 0.05  # As a transport option it would be handed to create_engine.
