"""Tells the user which slides some work goes ahead without."""

from collections.abc import Mapping

from flask import flash
from sqlalchemy import select

from scanroom.app.context import db
from scanroom.app.scans import visible
from scanroom.store.tables.scans import Scan

_NAMED = 3


def flash_left_out(reasons: Mapping[Scan, str]) -> None:
    """A slide that is hidden from the user is neither named nor counted."""
    among = select(Scan.id).where(Scan.id.in_([scan.id for scan in reasons]), visible())
    shown = set(db.session.scalars(among))
    if lines := [f"{scan.name[:80]}: {why}." for scan, why in reasons.items() if scan.id in shown]:
        more = f" And {len(lines) - _NAMED:,} more." if lines[_NAMED:] else ""
        flash(f"Left out. {' '.join(lines[:_NAMED])}{more}", "warning")
