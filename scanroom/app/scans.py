"""The one way from the ordinary dashboard to a scan, so that blinding holds on every page."""

from collections.abc import Callable
from typing import Any

from flask import abort, g
from sqlalchemy import ColumnElement, SelectBase, SQLColumnExpression, and_, or_, select, true
from sqlalchemy.orm import Session

from scanroom.app.context import db, me
from scanroom.store.tables.accounts import User
from scanroom.store.tables.scans import Scan

Hider = Callable[[Session, User], SelectBase | None]

_hiders: list[Hider] = []


def hide_scans(hider: Hider) -> Hider:
    """Register a function that selects the ids of scans that a user must not see, or gives None."""
    _hiders.append(hider)
    return hider


def visible(scan_id: SQLColumnExpression[Any] = Scan.id) -> ColumnElement[bool]:
    """The condition for every list, count and export. Rows that name no scan pass."""
    if not _hidden():
        return true()
    # One NULL among the ids would make NOT IN hide everything, which errs on the safe side.
    return or_(scan_id.is_(None), and_(*(scan_id.not_in(ids) for ids in _hidden())))


def get_scan(scan_id: int) -> Scan:
    """A hidden scan gets the same answer as one that does not exist."""
    scan: Scan | None = g.get("scan")
    if scan is None or scan.id != scan_id:
        scan = db.session.get(Scan, scan_id)
        if scan and _hidden():
            scan = db.session.scalar(select(Scan).where(Scan.id == scan_id, visible()))
    return scan or abort(404)


def _hidden() -> list[SelectBase]:
    if "hidden_scans" not in g:
        selections = (hider(db.session, me()) for hider in _hiders)
        g.hidden_scans = [ids for ids in selections if ids is not None]
    hidden: list[SelectBase] = g.hidden_scans
    return hidden
