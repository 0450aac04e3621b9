"""The one way from the ordinary dashboard to a scan, so that blinding holds on every page."""

from typing import Any

from flask import abort, g
from sqlalchemy import ColumnElement, SQLColumnExpression, or_, true

from scanroom.app.context import db, me
from scanroom.store.queries import as_subquery
from scanroom.store.studies.blinding import hidden_scans
from scanroom.store.tables.scans import Scan


def visible(scan_id: SQLColumnExpression[Any] = Scan.id) -> ColumnElement[bool]:
    """The condition for every list, count and export. Rows that name no scan pass."""
    if not (hidden := _hidden()):
        return true()
    return or_(scan_id.is_(None), scan_id.not_in(as_subquery(db.session, hidden)))


def get_scan(scan_id: int) -> Scan:
    """A hidden scan gets the same answer as one that does not exist."""
    scan = db.session.get(Scan, scan_id)
    return scan if scan and scan_id not in _hidden() else abort(404)


def is_blinded() -> bool:
    return bool(_hidden())


def _hidden() -> frozenset[int]:
    """Worked out once for a request, however many queries it makes."""
    if "hidden_scans" not in g:
        g.hidden_scans = hidden_scans(db.session, me())
    hidden: frozenset[int] = g.hidden_scans
    return hidden
