"""Who is asking, and whether they may. A route that names no roles is closed to everyone."""

from collections.abc import Callable
from typing import Any

from flask import abort, current_app, g, request, session
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from scanroom.app.context import db, signed_in
from scanroom.app.scans import get_scan
from scanroom.store import tokens
from scanroom.store.tables.accounts import STAFF, Purpose, Role, User

__all__ = ["STAFF", "Role", "allow", "can", "public"]


def allow[View: Callable[..., Any]](*roles: Role) -> Callable[[View], View]:
    """Open a route to users who hold any of these roles."""

    def mark(view: View) -> View:
        vars(view)["roles"] = roles
        return view

    return mark


def public[View: Callable[..., Any]](view: View) -> View:
    """Open a route to anyone at all."""
    vars(view)["public"] = True
    return view


def can(endpoint: str) -> bool:
    """Whether the endpoint is open to the current user."""
    view, user = current_app.view_functions.get(endpoint), signed_in()
    return hasattr(view, "public") or bool(user and user.has(*getattr(view, "roles", ())))


def guard() -> None:
    """Runs before every view, and before any of the request's body is parsed."""
    if request.endpoint == "static":
        return
    identify()
    if request.endpoint is None:
        return
    if not can(request.endpoint):
        abort(403 if signed_in() else 401)
    # A page of another site cannot make the browser send a bearer token, only the cookie.
    if request.method not in ("GET", "HEAD", "OPTIONS") and not by_api_token():
        _check_csrf()
    if request.view_args and "scan_id" in request.view_args:
        # Held for the request, so that the view's own `get_scan` costs no second query.
        g.scan = get_scan(request.view_args["scan_id"])


def by_api_token() -> bool:
    return g.get("proof") is Purpose.API


def start_session(user: User) -> None:
    end_session()
    session["token"] = tokens.issue(db.session, Purpose.SESSION, user)
    g.user = user


def end_session() -> None:
    tokens.spend(db.session, Purpose.SESSION, session.get("token", ""))
    session.clear()
    g.pop("csrf_token", None)


def identify() -> None:
    """Find the user by the request's API token or, where it has none, by its cookie."""
    bearer = request.authorization
    if bearer and bearer.type == "bearer":
        purpose, secret = Purpose.API, bearer.token
    else:
        purpose, secret = Purpose.SESSION, session.get("token")
    token = tokens.find(db.session, purpose, secret) if secret else None
    g.user, g.proof = (token.user, purpose) if token else (None, None)
    if token and tokens.note_use(db.session, token):
        db.session.commit()


def _check_csrf() -> None:
    if not current_app.config["WTF_CSRF_ENABLED"]:
        return
    try:
        validate_csrf(request.headers.get("X-CSRFToken") or request.form.get("csrf_token"))
    except ValidationError:
        abort(400, "The page was out of date, so nothing was changed. Reload it and try again.")
