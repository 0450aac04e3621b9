"""Alembic runs this file, on the connection that `alembic_config` was given."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Enum, TypeDecorator

from scanroom.store.tables.base import Base


def render_stored_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    """A migration names what is stored, so that it holds when our own types change."""
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    if kind == "type" and isinstance(item, Enum):
        return f"sa.String({item.length})"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=render_stored_type,
)
with context.begin_transaction():
    context.run_migrations()
