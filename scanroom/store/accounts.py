"""Users, their roles and their passwords."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import delete, select, text
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from scanroom.errors import ScanroomError
from scanroom.store import tokens
from scanroom.store.database import begin_writing
from scanroom.store.tables.accounts import Purpose, Role, SignInAttempt, User
from scanroom.store.tables.base import utcnow

PASSWORD_LENGTH = range(10, 257)
MAX_NAME_LENGTH = 100

THROTTLE_WINDOW = timedelta(minutes=15)
TRIES_PER_USER_AND_ADDRESS = 5
TRIES_PER_USER_OR_ADDRESS = 50
"""Higher, so that one colleague's typing locks out neither the user nor a shared address."""


class Throttled(ScanroomError):
    """Too many wrong passwords of late."""


def find_user(session: Session, username: str) -> User | None:
    return session.scalar(select(User).filter_by(username=_fold(username)))


def all_users(session: Session) -> list[User]:
    return list(session.scalars(select(User).order_by(User.active.desc(), User.username)))


def users_with(session: Session, role: Role) -> list[User]:
    """Those who hold the role and are not disabled."""
    return [user for user in all_users(session) if user.active and user.has(role)]


def has_administrator(session: Session) -> bool:
    return bool(users_with(session, Role.ADMIN))


def create_user(
    session: Session,
    username: str,
    roles: Iterable[Role | str],
    name: str = "",
    password: str | None = None,
) -> User:
    """Without a password the user cannot sign in until they accept an invitation."""
    folded = _fold(username)
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", folded):
        raise ScanroomError(
            f"{username[:70]!r} cannot be a user name. Use up to 64 letters, digits and . _ - + @"
        )
    user = User(username=folded, role_names=_role_names(roles), active=True)
    user.password_hash = None if password is None else _hash(password)
    rename(user, name or username)
    lock_users(session)
    if find_user(session, folded):
        raise ScanroomError(f"The user name {folded} is taken. Choose another.")
    session.add(user)
    session.flush()
    return user


def rename(user: User, name: str) -> None:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH:
        raise ScanroomError(f"The name is too long. Use up to {MAX_NAME_LENGTH} characters.")
    user.name = name or user.username


def set_roles(session: Session, user: User, roles: Iterable[Role | str]) -> None:
    names = _role_names(roles)
    if Role.ADMIN not in names:
        _keep_an_administrator(session, user)
    user.role_names = names


def set_active(session: Session, user: User, active: bool) -> None:
    """Disabling ends the user's sessions, API tokens and links for good."""
    if not active:
        _keep_an_administrator(session, user)
        tokens.revoke_all(session, user, *Purpose)
    user.active = active


def set_password(session: Session, user: User, password: str) -> None:
    """Signs the user out everywhere."""
    user.password_hash = _hash(password)
    tokens.revoke_all(session, user, Purpose.SESSION, Purpose.INVITE)
    session.execute(delete(SignInAttempt).filter_by(username_digest=tokens.digest(user.username)))


def invite(session: Session, user: User) -> str:
    """The secret of a one-time link at which the user sets a password. Earlier links end."""
    tokens.revoke_all(session, user, Purpose.INVITE)
    return tokens.issue(session, Purpose.INVITE, user)


def check_password(session: Session, username: str, password: str, address: str) -> User | None:
    """The user, if the password is theirs. Commits, so that a wrong try always counts."""
    key = tokens.digest(_fold(username))
    _count_attempt(session, key, address)
    user = find_user(session, username)
    password = unicodedata.normalize("NFKC", password)
    if not (user and user.active and user.password_hash):
        generate_password_hash(password)  # As slow as a check, so that timing names no user.
        return None
    if not check_password_hash(user.password_hash, password):
        return None
    session.execute(delete(SignInAttempt).filter_by(username_digest=key, address=address))
    return user


def lock_users(session: Session) -> None:
    """Rules that span the table, such as "one administrator remains", hold under races."""
    begin_writing(session.connection())
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text("LOCK TABLE users IN SHARE ROW EXCLUSIVE MODE"))


def _count_attempt(session: Session, key: str, address: str) -> None:
    """Counted before the check, so that guesses sent in parallel gain nothing."""
    lock_users(session)
    session.execute(delete(SignInAttempt).where(SignInAttempt.at < utcnow() - THROTTLE_WINDOW))
    same_user, same_address = SignInAttempt.username_digest == key, SignInAttempt.address == address
    recent = session.execute(select(same_user, same_address).where(same_user | same_address)).all()
    by_user, by_address = sum(row[0] for row in recent), sum(row[1] for row in recent)
    if (
        sum(all(row) for row in recent) >= TRIES_PER_USER_AND_ADDRESS
        or max(by_user, by_address) >= TRIES_PER_USER_OR_ADDRESS
    ):
        raise Throttled(
            f"Too many wrong passwords. Wait {THROTTLE_WINDOW.seconds // 60} minutes, "
            "or ask an administrator for a new link."
        )
    session.add(SignInAttempt(username_digest=key, address=address))
    session.commit()


def _keep_an_administrator(session: Session, leaving: User) -> None:
    lock_users(session)
    if users_with(session, Role.ADMIN) == [leaving]:
        raise ScanroomError(f"{leaving.username} is the last administrator. Appoint another first.")


def _role_names(roles: Iterable[Role | str]) -> list[str]:
    asked = {role.strip().lower() for role in roles}
    if not asked or asked - set(Role):
        raise ScanroomError(f"Choose one or more of the roles {', '.join(Role)}.")
    return [role.value for role in Role if role in asked]


def _hash(password: str) -> str:
    if len(password) not in PASSWORD_LENGTH:
        raise ScanroomError(
            f"A password has {PASSWORD_LENGTH[0]} to {PASSWORD_LENGTH[-1]} characters. "
            "A few unrelated words work well."
        )
    return generate_password_hash(unicodedata.normalize("NFKC", password))


def _fold(username: str) -> str:
    return unicodedata.normalize("NFKC", username).strip().casefold()
