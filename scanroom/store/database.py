"""The engine, transactions, row locks and the database's clock.

Both databases run as "read committed": a read sees the newest commit and holds no lock. Code that
reads a row in order to change it takes `locked` first, or runs inside `Database.write`.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from scanroom.config.paths import present
from scanroom.config.settings import Settings
from scanroom.errors import Outage, ScanroomError

if TYPE_CHECKING:  # The ORM and the tables would take a third of the time of `scanroom status`.
    from sqlalchemy.orm import Session

    from scanroom.store.tables.base import Base


DATABASE_AWAY = (OperationalError, InterfaceError)
"""What SQLAlchemy raises when the database is down, locked for too long, or out of disk."""


class _Clock(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM statement_timestamp()) AS double precision)"


NOW_S: ColumnElement[float] = _Clock()
"""Seconds since 1970 on the database's clock, which hosts share even when theirs disagree."""


def now_s(session: Session) -> float:
    return session.execute(select(NOW_S)).scalar_one()


def database_url(settings: Settings) -> URL:
    try:
        url = make_url(settings.database)
    except ArgumentError, ValueError:
        raise ScanroomError(
            "database_url is not a URL. Write it as postgresql://user:password@host/name."
        ) from None
    if url.get_backend_name() in {"postgres", "postgresql"}:
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise ScanroomError(
            f"database_url names {url.drivername}. Use PostgreSQL, or leave it out."
        )
    return url


def engine_options(settings: Settings) -> dict[str, Any]:
    if database_url(settings).get_backend_name() == "sqlite":
        return {"connect_args": {"timeout": 30, "isolation_level": "IMMEDIATE"}}
    # Compiling the dashboard's list queries costs more than running them.
    arguments = {"connect_timeout": 5, "keepalives_idle": 10, "options": "-c jit=off"}
    return {"pool_pre_ping": True, "connect_args": arguments}


def configure(engine: Engine) -> Engine:
    """Apply what every connection needs. Call it before the engine's first use."""
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")


def begin_writing(connection: Connection) -> None:
    """Take SQLite's write lock now, so that what is read next cannot change before the commit."""
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection) and not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def locked[Row: Base](session: Session, table: type[Row], key: object) -> Row | None:
    """The row as it stands now, which nobody else can change until this transaction ends."""
    begin_writing(session.connection())
    session.flush()
    return session.get(table, key, with_for_update=True, populate_existing=True)


def batches[Item](items: Sequence[Item], size: int = 1000) -> Iterator[Sequence[Item]]:
    """For a statement or a transaction that must stay short."""
    return (items[start : start + size] for start in range(0, len(items), size))


class Database:
    """One process's connections."""

    def __init__(self, settings: Settings) -> None:
        try:
            engine = create_engine(database_url(settings), **engine_options(settings))
        except ImportError:
            raise ScanroomError(
                'PostgreSQL needs the "scale" extra. Install it with: pip install ".[scale]"'
            ) from None
        self.engine = configure(engine)

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True) -> Database:
        """Connect, and bring the tables up to date."""
        from scanroom.store.migrations import migrate

        if not create and not settings.database_url and not present(settings.database_file):
            raise ScanroomError(
                f"{settings.data} holds no Scanroom data. "
                "Name the data folder with --data, or make it with `scanroom run`."
            )
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = cls(settings)
        try:
            migrate(database.engine)
        except DATABASE_AWAY as error:
            raise Outage(
                f"The database at {database.engine.url} cannot be opened: {cause_of(error)}"
            ) from None
        return database

    def read(self) -> Session:
        from sqlalchemy.orm import Session

        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits when the block ends, unless it raised."""
        with self.read() as session, session.begin():
            begin_writing(session.connection())
            yield session

    def close(self) -> None:
        self.engine.dispose()


def cause_of(error: BaseException) -> str:
    """The driver's own first line, without the statement and its parameters."""
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
