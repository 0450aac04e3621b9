"""`scanroom users`: accounts from the server's command line, such as for a lost password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import DataOption, JsonOption, print_json, print_table, writing
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from scanroom.store.tables.accounts import User

app = typer.Typer()
users = typer.Typer(help="List and add users, or reset a lost password.", no_args_is_help=True)
app.add_typer(users, name="users", rich_help_panel="Administration")

Username = Annotated[str, typer.Argument(metavar="USER")]
Roles = Annotated[
    list[str],
    typer.Argument(metavar="ROLE...", help="admin, technician, pathologist, coordinator, reader"),
]
PortOption = Annotated[int | None, typer.Option(help="The dashboard's port, for the link.")]


@users.command("list")
def list_users(data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show every user and their roles."""
    from scanroom.store import accounts

    with writing(data) as (_, session):
        found = accounts.all_users(session)
    if as_json:
        print_json(
            [
                {"username": u.username, "name": u.name, "roles": u.role_names, "state": u.state}
                for u in found
            ]
        )
    else:
        rows = [(u.username, u.name, ", ".join(u.role_names), u.state) for u in found]
        print_table(("User", "Name", "Roles", "State"), rows)


@users.command()
def add(
    username: Username,
    roles: Roles,
    name: Annotated[str, typer.Option(help="The full name, for reports.")] = "",
    data: DataOption = None,
    port: PortOption = None,
) -> None:
    """Add a user, and print the link at which they choose a password."""
    from scanroom.store import accounts, audit

    with writing(data, create=True) as (_, session):
        user = accounts.create_user(session, username, roles, name)
        audit.record(session, "user.create", detail=user.summary)
        link = _link(session, user, port)
    print(link)


@users.command()
def reset(username: Username, data: DataOption = None, port: PortOption = None) -> None:
    """Print a one-time link at which a user chooses a new password."""
    from scanroom.store import audit

    with writing(data) as (_, session):
        user = _user(session, username)
        audit.record(session, "user.new_link", detail=user.username)
        link = _link(session, user, port)
    print(link)


@users.command("roles")
def set_roles(username: Username, roles: Roles, data: DataOption = None) -> None:
    """Replace a user's roles."""
    from scanroom.store import accounts

    with _editing(data, username) as (session, user):
        accounts.set_roles(session, user, roles)


@users.command()
def disable(username: Username, data: DataOption = None) -> None:
    """Shut a user out, and revoke their sessions and API tokens."""
    from scanroom.store import accounts

    with _editing(data, username) as (session, user):
        accounts.set_active(session, user, False)


@users.command()
def enable(username: Username, data: DataOption = None) -> None:
    """Let a disabled user sign in again."""
    from scanroom.store import accounts

    with _editing(data, username) as (session, user):
        accounts.set_active(session, user, True)


@users.command()
def token(
    username: Username,
    label: Annotated[str, typer.Option(help="What the token is for.")] = "Command line",
    data: DataOption = None,
) -> None:
    """Print a new API token that acts with a user's roles."""
    from scanroom.store import audit, tokens
    from scanroom.store.tables.accounts import Purpose

    with writing(data) as (_, session):
        user = _user(session, username)
        secret = tokens.issue(session, Purpose.API, user, label)
        audit.record(session, "token.create", detail=f"{user.username}: {label}")
    print(secret)


@contextmanager
def _editing(data: Path | None, username: str) -> Iterator[tuple[Session, User]]:
    from scanroom.store import audit

    with writing(data) as (_, session):
        user = _user(session, username)
        yield session, user
        audit.record(session, "user.edit", detail=user.summary)
    print(user.summary)


def _user(session: Session, username: str) -> User:
    from scanroom.store import accounts

    if user := accounts.find_user(session, username):
        return user
    raise ScanroomError(f"There is no user {username!r}. See `scanroom users list`.")


def _link(session: Session, user: User, port: int | None) -> str:
    from scanroom.app.server import dashboard_url
    from scanroom.config.settings import load_settings
    from scanroom.store import accounts

    settings = load_settings(port=port)
    return f"{dashboard_url(settings, settings.port)}/invitation/{accounts.invite(session, user)}"
