"""The audit log, for administrators."""

from collections.abc import Iterator

from flask import Blueprint, Response, render_template, request
from sqlalchemy import ColumnElement

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db
from scanroom.app.downloads import table_download
from scanroom.app.scans import visible
from scanroom.store import accounts
from scanroom.store import audit as log
from scanroom.store.tables.accounts import AuditEntry

blueprint = Blueprint("audit", __name__, url_prefix="/audit")

PAGE_ROWS = 100
_COLUMNS = ("at", "username", "address", "action", "scan_id", "detail")


@blueprint.get("")
@allow(Role.ADMIN)
def index() -> str:
    entries = log.entries(db.session, _filters(), PAGE_ROWS + 1)
    return render_template(
        "accounts/audit.html",
        entries=entries[:PAGE_ROWS],
        has_older=len(entries) > PAGE_ROWS,
        actions=log.actions(db.session),
        users=accounts.all_users(db.session),
    )


@blueprint.get("/log.csv")
@allow(Role.ADMIN)
def export() -> Response:
    audit("audit.export")
    db.session.commit()
    return table_download("audit.csv", _COLUMNS, _rows(_filters()))


def _filters() -> list[ColumnElement[bool]]:
    conditions = [visible(AuditEntry.scan_id)]
    if username := request.args.get("user"):
        conditions.append(AuditEntry.username == username)
    if action := request.args.get("action"):
        conditions.append(AuditEntry.action == action)
    if scan_id := request.args.get("slide", type=int):
        conditions.append(AuditEntry.scan_id == scan_id)
    if before := request.args.get("before", type=int):
        conditions.append(AuditEntry.id < before)
    return conditions


def _rows(conditions: list[ColumnElement[bool]]) -> Iterator[list[object]]:
    older: list[ColumnElement[bool]] = []
    while entries := log.entries(db.session, conditions + older, 5000):
        yield from ([getattr(entry, column) for column in _COLUMNS] for entry in entries)
        older = [AuditEntry.id < entries[-1].id]
