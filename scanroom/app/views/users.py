"""The administrator's list of users."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import Role, allow
from scanroom.app.context import audit, db, external_url
from scanroom.app.views.profile import refuse_api_tokens
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import User

blueprint = Blueprint("users", __name__, url_prefix="/users")
blueprint.before_request(refuse_api_tokens)


@blueprint.get("")
@allow(Role.ADMIN)
def index(invited: User | None = None, link: str | None = None) -> str:
    users = accounts.all_users(db.session)
    return render_template("accounts/users.html", users=users, invited=invited, link=link)


@blueprint.post("")
@allow(Role.ADMIN)
def create() -> str:
    form = request.form
    user = accounts.create_user(
        db.session, form.get("username", ""), form.getlist("roles"), form.get("name", "")
    )
    audit("user.create", detail=user.summary)
    return index(user, _new_link(user))


@blueprint.get("/<int:user_id>")
@allow(Role.ADMIN)
def show(user_id: int, link: str | None = None) -> str:
    person = db.get_or_404(User, user_id)
    theirs = tokens.api_tokens(db.session, person)
    return render_template("accounts/user.html", person=person, tokens=theirs, link=link)


@blueprint.post("/<int:user_id>")
@allow(Role.ADMIN)
def reset(user_id: int) -> str:
    user = db.get_or_404(User, user_id)
    audit("user.new_link", detail=user.username)
    return show(user_id, _new_link(user))


@blueprint.post("/<int:user_id>/edit")
@allow(Role.ADMIN)
def edit(user_id: int) -> ResponseReturnValue:
    user = db.get_or_404(User, user_id)
    accounts.rename(user, request.form.get("name", ""))
    accounts.set_roles(db.session, user, request.form.getlist("roles"))
    accounts.set_active(db.session, user, "active" in request.form)
    audit("user.edit", detail=user.summary)
    db.session.commit()
    flash(f"{user.name} is saved.", "success")
    return redirect(url_for(".index"), 303)


def _new_link(user: User) -> str:
    secret = accounts.invite(db.session, user)
    db.session.commit()
    return external_url("accounts.accept", token=secret)
