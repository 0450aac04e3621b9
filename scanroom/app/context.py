"""What a view reaches for: the database, the settings, the user and the audit log."""

from typing import cast
from urllib.parse import urljoin

from flask import abort, current_app, g, request, url_for
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.store.audit import record
from scanroom.store.tables.accounts import User
from scanroom.store.tables.base import Base


class _Database(SQLAlchemy):
    # The scoped session stands in for a Session, which is what the store's functions take.
    session: Session  # type: ignore[assignment]


db = _Database(metadata=Base.metadata, session_options={"expire_on_commit": False})


def settings() -> Settings:
    return cast(Settings, current_app.config["SETTINGS"])


def signed_in() -> User | None:
    return cast(User | None, g.get("user"))


def me() -> User:
    return signed_in() or abort(401)


def audit(action: str, scan_id: int | None = None, detail: str = "") -> None:
    """Log what the user saw or changed, as "area.verb". The caller commits."""
    user = signed_in()
    username = user.username if user else "(nobody)"
    record(db.session, action, scan_id, detail, username=username, address=client_address())


def client_address() -> str:
    return request.remote_addr or ""


def external_url(endpoint: str, **values: object) -> str:
    """A link to hand to someone else."""
    path = url_for(endpoint, **values)  # type: ignore[arg-type]
    return urljoin(settings().public_url or request.host_url, path)
