"""Every refusal becomes one plain sentence: on a page, on the form's page, or as JSON."""

from urllib.parse import urlsplit

from flask import Flask, current_app, flash, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import DataError
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES

from scanroom.app.context import db
from scanroom.errors import Outage, ScanroomError
from scanroom.store.database import DATABASE_AWAY, cause_of

_SENTENCES = {
    400: "The request lacks something, or holds something that Scanroom cannot read.",
    401: "Sign in, or send an API token as 'Authorization: Bearer TOKEN'.",
    403: "Your roles do not include this. An administrator can change them.",
    404: "There is nothing here, or it is not available to you.",
    413: "What was sent is larger than Scanroom accepts here.",
    500: "Scanroom met a fault of its own. The server's log has the details.",
}


def register(app: Flask) -> None:
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(ScanroomError, _refusal)
    for unstorable in (DataError, OverflowError):
        app.register_error_handler(unstorable, lambda _: _answer(400, _SENTENCES[400]))
    for away in DATABASE_AWAY:
        app.register_error_handler(away, _database_away)


def local_path(url: str | None) -> str | None:
    """The URL if it is a path on this site, so that no link can send a user elsewhere."""
    if url and url.startswith("/") and url[1:2] != "/" and "\\" not in url and url.isprintable():
        return url
    return None


def _wants_json() -> bool:
    best = request.accept_mimetypes.best_match(["text/html", "application/json"])
    return (
        request.path.startswith(("/api/", "/metrics"))
        or best == "application/json"
        or request.is_json
        or "HX-Request" in request.headers
    )


def _answer(
    status: int, message: str, headers: dict[str, str] | None = None
) -> ResponseReturnValue:
    db.session.rollback()
    if _wants_json():
        return jsonify(error=message), status, headers or {}
    heading = HTTP_STATUS_CODES[status].capitalize()
    return render_template("error.html", heading=heading, message=message), status, headers or {}


def _http_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if status == 401:
        return _ask_to_sign_in()
    is_stock = error.description == type(error).description
    message = (is_stock and _SENTENCES.get(status)) or str(error.description)
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    return _answer(status, message, headers)


def _ask_to_sign_in() -> ResponseReturnValue:
    if "HX-Request" in request.headers:
        return _answer(401, _SENTENCES[401], {"HX-Refresh": "true"})
    if _wants_json() or request.authorization:
        return jsonify(error=_SENTENCES[401]), 401, {"WWW-Authenticate": "Bearer"}
    wanted = request.script_root + request.full_path.removesuffix("?")
    back = wanted if request.method == "GET" and request.path != "/" else None
    return redirect(url_for("accounts.sign_in", next=back))


def _refusal(error: ScanroomError) -> ResponseReturnValue:
    """After a form, go back to its page with the message on top."""
    came_from = urlsplit(request.referrer or "")
    back = local_path(came_from._replace(scheme="", netloc="").geturl())
    if request.method == "POST" and back and not _wants_json():
        db.session.rollback()
        flash(str(error)[:1000], "danger")
        return redirect(back, 303)
    return _answer(503 if isinstance(error, Outage) else 400, str(error))


def _database_away(error: Exception) -> ResponseReturnValue:
    """No template, since its navigation would ask the database who the user is."""
    current_app.logger.error("The database is away: %s", cause_of(error))
    message = "The database does not answer. Try again in a moment."
    return jsonify(error=message) if _wants_json() else message, 503, {"Retry-After": "5"}
