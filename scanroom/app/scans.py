"""The one way from the ordinary dashboard to a scan, so that blinding holds on every page."""

from typing import Any

from flask import abort, g
from sqlalchemy import ColumnElement, SelectBase, SQLColumnExpression, or_, select, true

from scanroom.app.context import db, me
from scanroom.store.studies.blinding import hidden_scans
from scanroom.store.tables.scans import Scan


def visible(scan_id: SQLColumnExpression[Any] = Scan.id) -> ColumnElement[bool]:
    """The condition for every list, count and export. Rows that name no scan pass."""
    hidden = _hidden()
    # One NULL among the ids would make NOT IN hide everything, which errs on the safe side.
    return true() if hidden is None else or_(scan_id.is_(None), scan_id.not_in(hidden))


def get_scan(scan_id: int) -> Scan:
    """A hidden scan gets the same answer as one that does not exist."""
    scan: Scan | None = g.get("scan")
    if scan is None or scan.id != scan_id:
        scan = db.session.get(Scan, scan_id)
        if scan and _hidden() is not None:
            scan = db.session.scalar(select(Scan).where(Scan.id == scan_id, visible()))
    return scan or abort(404)


def _hidden() -> SelectBase | None:
    if "hidden_scans" not in g:
        g.hidden_scans = hidden_scans(db.session, me())
    hidden: SelectBase | None = g.hidden_scans
    return hidden
