"""A user's own password and API tokens."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow, by_api_token, start_session
from scanroom.app.context import audit, client_address, db, me
from scanroom.app.views.accounts import new_password
from scanroom.errors import ScanroomError
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import Purpose, Token

blueprint = Blueprint("profile", __name__, url_prefix="/account")


@blueprint.before_request
def refuse_api_tokens() -> None:
    """Otherwise a leaked token could make itself a successor before it is revoked."""
    if by_api_token():
        abort(403, "Accounts are managed in the browser, not with an API token.")


@blueprint.get("")
@allow(*Role)
def index(secret: str | None = None) -> str:
    return render_template(
        "accounts/profile.html", tokens=tokens.api_tokens(db.session, me()), secret=secret
    )


@blueprint.post("/password")
@allow(*Role)
def change_password() -> ResponseReturnValue:
    user, password = me(), new_password()
    current = request.form.get("current", "")
    if not accounts.check_password(db.session, user.username, current, client_address()):
        raise ScanroomError("The current password is wrong.")
    accounts.set_password(db.session, user, password)
    start_session(user)
    audit("account.change_password")
    db.session.commit()
    flash("Your password is changed, and your other browsers are signed out.", "success")
    return redirect(url_for(".index"), 303)


@blueprint.post("")
@allow(*STAFF)
def create_token() -> str:
    label = request.form.get("label", "").strip()[: accounts.MAX_NAME_LENGTH] or "Unnamed"
    secret = tokens.issue(db.session, Purpose.API, me(), label)
    audit("token.create", detail=label)
    db.session.commit()
    return index(secret)


@blueprint.post("/tokens/<int:token_id>/revoke")
@allow(*STAFF)
def revoke_token(token_id: int) -> ResponseReturnValue:
    """One's own, or anyone's for an administrator."""
    token = db.session.get(Token, token_id)
    if not (token and token.user and token.purpose == Purpose.API):
        abort(404)
    if token.user != me() and not me().has(Role.ADMIN):
        abort(404)
    audit("token.revoke", detail=f"{token.user.username}: {token.label}")
    db.session.delete(token)
    db.session.commit()
    flash(f"The token {token.label} is revoked.", "success")
    owner = url_for("users.show", user_id=token.user_id)
    return redirect(url_for(".index") if token.user == me() else owner, 303)
