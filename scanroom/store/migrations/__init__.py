"""Alembic migrations. A version's file name starts with its revision, and they sort in order."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect, text

from scanroom.errors import ScanroomError
from scanroom.store.database import begin_writing

if TYPE_CHECKING:
    from alembic.config import Config

_FOLDER = Path(__file__).parent
_ADVISORY_LOCK = 0x5CA9


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def alembic_config(connection: Connection) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def migrate(engine: Engine, to: str | None = None) -> None:
    """Upgrade in one transaction. Roles that start together take turns."""
    known = revisions()
    with engine.begin() as connection:
        stored = stored_revision(connection)
        if stored == (to or known[-1]):
            return
        if stored is not None and stored not in known:
            raise ScanroomError(
                f"The database at {engine.url} was written by a newer Scanroom. Upgrade this one."
            )
        from alembic import command

        begin_writing(connection)
        if engine.dialect.name == "postgresql":
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
        command.upgrade(alembic_config(connection), to or "head")
