"""Every slide's state, for `scanroom status`.

It is written in plain SQL, because loading the ORM and the tables takes longer than all of it.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, TextClause, bindparam, text

from scanroom.config import State
from scanroom.config.names import printable

_ROWS_AT_A_TIME = 500
_CHOSEN = "FROM scans WHERE erased_at IS NULL AND state IN :states"
_COUNTS = f"SELECT state, count(*) {_CHOSEN} GROUP BY state"
_FIRST_OF_NEWEST = f"SELECT id {_CHOSEN} ORDER BY id DESC LIMIT 1 OFFSET :others"
_SLIDES = f"""
    SELECT id, name, state, stage, reason, (
        SELECT CAST(document AS TEXT) FROM results WHERE scan_id = scans.id ORDER BY id DESC LIMIT 1
    ) {_CHOSEN} AND id >= :first ORDER BY id
"""
_COPIES = """
    SELECT scan_id, path FROM files WHERE path IS NOT NULL AND scan_id IN (
        SELECT scan_id FROM files WHERE scan_id >= :first GROUP BY scan_id HAVING count(*) > 1
    )
"""


class Status(NamedTuple):
    id: int
    name: str
    state: str
    stage: str | None
    reason: str | None
    result_json: str | None
    also_named: list[str]

    @property
    def result(self) -> Any:
        return json.loads(self.result_json or "null")

    def to_json(self) -> str:
        """The result goes out as it is stored: parsing it would take most of the time."""
        fields = self._asdict()
        result = fields.pop("result_json") or "null"
        return f'{json.dumps(fields)[:-1]}, "result": {result}}}'


def statuses(
    connection: Connection, states: Sequence[State] = (), newest: int | None = None
) -> Iterator[Status]:
    """Oldest first, and streamed, because an archive's results do not fit in memory."""
    first = newest and connection.scalar(_query(_FIRST_OF_NEWEST, states), {"others": newest - 1})
    since = {"first": first or 0}
    names = defaultdict(set)
    for scan_id, path in connection.execute(text(_COPIES), since):
        names[scan_id].add(printable(Path(os.fsdecode(path)).name))
    slides = _query(_SLIDES, states).execution_options(yield_per=_ROWS_AT_A_TIME)
    for scan_id, name, state, stage, reason, result in connection.execute(slides, since):
        others = sorted(names.get(scan_id, set()) - {name})
        yield Status(scan_id, name, state, stage, reason, result, others)


def counts(connection: Connection, states: Sequence[State] = ()) -> dict[State, int]:
    """How many slides are in each state that has any."""
    found: dict[str, int] = dict(connection.execute(_query(_COUNTS, states)).all())
    return {state: found[state] for state in State if state in found}


def _query(sql: str, states: Sequence[State]) -> TextClause:
    chosen = [state.value for state in states or State]
    return text(sql).bindparams(bindparam("states", chosen, expanding=True))
