"""Two kinds of query whose plain form slows down as the archive grows."""

import json
from collections.abc import Collection

from sqlalchemy import (
    JSON,
    ColumnElement,
    Integer,
    Select,
    SQLColumnExpression,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.orm import Session


def distinct(
    session: Session, column: SQLColumnExpression[str], *conditions: ColumnElement[bool]
) -> list[str]:
    """An indexed column's few values. It hops along the index, where DISTINCT would read it all."""
    found: list[str] = []
    following = first = select(column).where(*conditions).order_by(column).limit(1)
    while (value := session.scalar(following)) is not None:
        found.append(value)
        following = first.where(column > value)
    return found


def as_subquery(session: Session, ids: Collection[int]) -> Select[int]:
    """For IN and NOT IN. The ids go as one parameter, which the database hashes once."""
    text = literal(json.dumps(list(ids)))
    if session.get_bind().dialect.name == "sqlite":
        listed = func.json_each(text)
    else:
        listed = func.json_array_elements_text(cast(text, JSON))
    return select(cast(listed.table_valued("value").c.value, Integer))
