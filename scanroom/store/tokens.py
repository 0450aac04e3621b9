"""Sessions, API tokens and one-time links. Deleting the row revokes any of them at once."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from scanroom.errors import ScanroomError
from scanroom.store.tables.accounts import Purpose, Token, User
from scanroom.store.tables.base import utcnow

LIFETIME = {
    Purpose.SESSION: timedelta(hours=12),
    Purpose.INVITE: timedelta(days=14),
    Purpose.SETUP: timedelta(days=1),
}
"""API tokens last until they are revoked. A session's time starts again whenever it is used."""

_NOTE_USE_EVERY = timedelta(minutes=5)
_BY_DIGEST = select(Token).filter_by(digest=bindparam("digest"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def issue(session: Session, purpose: Purpose, user: User | None, label: str = "") -> str:
    """The secret, which cannot be had again."""
    if user and not user.active:
        raise ScanroomError(f"{user.username} is disabled. Enable the account first.")
    secret, now = secrets.token_hex(24), utcnow()
    session.execute(delete(Token).where(Token.expires_at < now))
    expires_at = now + LIFETIME[purpose] if purpose in LIFETIME else None
    session.add(
        Token(digest=digest(secret), purpose=purpose, user=user, label=label, expires_at=expires_at)
    )
    return secret


def find(session: Session, purpose: Purpose, secret: str) -> Token | None:
    """The token, unless it has expired or its user is disabled."""
    token = session.scalar(_BY_DIGEST, {"digest": digest(secret)})
    if token is None or token.purpose != purpose or (token.user and not token.user.active):
        return None
    return None if token.expires_at and token.expires_at < utcnow() else token


def spend(session: Session, purpose: Purpose, secret: str) -> bool:
    """Delete a token. Of two requests that race for it, one gets True."""
    gone = delete(Token).filter_by(digest=digest(secret), purpose=purpose).returning(Token.id)
    return session.scalar(gone) is not None


def note_use(session: Session, token: Token) -> bool:
    """Whether there is something to commit. Mostly not, so that reading stays free of writes."""
    now = utcnow()
    if now - (token.used_at or token.created_at - _NOTE_USE_EVERY) < _NOTE_USE_EVERY:
        return False
    expires_at = token.expires_at and now + LIFETIME[token.purpose]
    session.execute(update(Token).filter_by(id=token.id).values(used_at=now, expires_at=expires_at))
    return True


def revoke_all(session: Session, user: User, *purposes: Purpose) -> None:
    session.execute(delete(Token).where(Token.user_id == user.id, Token.purpose.in_(purposes)))


def api_tokens(session: Session, user: User) -> Sequence[Token]:
    theirs = select(Token).filter_by(user_id=user.id, purpose=Purpose.API)
    return session.scalars(theirs.order_by(Token.id)).all()
