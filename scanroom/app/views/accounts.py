"""The ways in and out: the first administrator, invitations, signing in and signing out."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import STAFF, Role, allow, can, end_session, public, start_session
from scanroom.app.context import audit, client_address, db, signed_in
from scanroom.app.errors import local_path
from scanroom.app.templating import AREAS, MENU
from scanroom.errors import ScanroomError
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import Purpose, User

blueprint = Blueprint("accounts", __name__)

_LINK_ENDED = "This link has been used or has expired. Sign in, or ask for a new one."


@blueprint.get("/")
@allow(*Role)
def home() -> ResponseReturnValue:
    return redirect(url_for(next(endpoint for endpoint, _ in AREAS + MENU if can(endpoint))))


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        if signed_in():
            return _onwards()
        return render_template("accounts/sign_in.html", unset=_nobody_can_sign_in())
    username = request.form.get("username", "")
    try:
        user = accounts.check_password(
            db.session, username, request.form.get("password", ""), client_address()
        )
    except accounts.Throttled as error:
        return _again("accounts/sign_in.html", error, status=429)
    if user:
        return _enter(user, "account.sign_in")
    known = accounts.find_user(db.session, username)
    audit("account.sign_in_failed", detail=known.username if known else "(no such user)")
    db.session.commit()
    return _again("accounts/sign_in.html", "The user name or the password is wrong.")


@blueprint.post("/sign-out")
@allow(*Role)
def sign_out() -> ResponseReturnValue:
    audit("account.sign_out")
    end_session()
    db.session.commit()
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
def setup(token: str) -> ResponseReturnValue:
    if request.method == "POST":
        accounts.lock_users(db.session)
    if not tokens.find(db.session, Purpose.SETUP, token) or accounts.has_administrator(db.session):
        abort(410, _LINK_ENDED)
    if request.method != "POST":
        return render_template("accounts/setup.html")
    username, name = request.form.get("username", ""), request.form.get("name", "")
    try:
        user = accounts.create_user(db.session, username, STAFF, name, new_password())
    except ScanroomError as error:
        return _again("accounts/setup.html", error)
    tokens.spend(db.session, Purpose.SETUP, token)
    return _enter(user, "account.setup")


@blueprint.route("/invitation/<token>", methods=["GET", "POST"])
@public
def accept(token: str) -> ResponseReturnValue:
    invitation = tokens.find(db.session, Purpose.INVITE, token)
    user = (invitation and invitation.user) or abort(410, _LINK_ENDED)
    if request.method != "POST":
        return render_template("accounts/accept.html", invited=user)
    if not tokens.spend(db.session, Purpose.INVITE, token):
        abort(410, _LINK_ENDED)
    try:
        accounts.set_password(db.session, user, new_password())
    except ScanroomError as error:
        return _again("accounts/accept.html", error, invited=user)
    return _enter(user, "account.accept_link")


def new_password() -> str:
    if request.form.get("password") != request.form.get("again"):
        raise ScanroomError("The two passwords differ. Type them again.")
    return request.form.get("password", "")


def _nobody_can_sign_in() -> bool:
    return not any(user.password_hash for user in accounts.all_users(db.session))


def _enter(user: User, action: str) -> ResponseReturnValue:
    start_session(user)
    audit(action)
    db.session.commit()
    return _onwards()


def _onwards() -> ResponseReturnValue:
    return redirect(local_path(request.args.get("next")) or url_for(".home"), 303)


def _again(
    template: str, error: object, status: int = 400, invited: User | None = None
) -> ResponseReturnValue:
    """The same form, with what was typed and what is wrong."""
    db.session.rollback()
    return render_template(template, error=error, invited=invited), status
