"""People, what proves who they are, and the log of what they saw and changed."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scanroom.store.tables.base import Base, utcnow


class Role(StrEnum):
    """No role implies another: an administrator who signs off is a pathologist as well."""

    ADMIN = "admin"
    TECHNICIAN = "technician"
    PATHOLOGIST = "pathologist"
    COORDINATOR = "coordinator"
    READER = "reader"


STAFF = (Role.ADMIN, Role.TECHNICIAN, Role.PATHOLOGIST, Role.COORDINATOR)


class User(Base):
    """Never deleted, only disabled, because sign-offs and reads name their author."""

    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    username: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    password_hash: Mapped[str | None]
    """None until the invitation is accepted."""
    role_names: Mapped[list[Any]]
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    @property
    def roles(self) -> frozenset[Role]:
        return frozenset(map(Role, self.role_names))

    @property
    def state(self) -> str:
        return "disabled" if not self.active else "active" if self.password_hash else "invited"

    @property
    def summary(self) -> str:
        return f"{self.username} ({self.state}): {', '.join(self.role_names)}"

    def has(self, *roles: Role) -> bool:
        """Whether the user holds any of these."""
        return any(role in self.role_names for role in roles)


class Purpose(StrEnum):
    SESSION = "session"
    API = "api"
    INVITE = "invite"
    SETUP = "setup"


class Token(Base):
    """A random secret that was handed out. Only its hash is kept."""

    __tablename__ = "tokens"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[Purpose]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    used_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]

    user: Mapped[User | None] = relationship(lazy="joined")


class SignInAttempt(Base):
    """A recent try at a password that has not succeeded."""

    __tablename__ = "sign_in_attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    username_digest: Mapped[str]
    """Hashed, because people type their password into the wrong field."""
    address: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=utcnow)


class AuditEntry(Base):
    """It has no foreign keys, so that it outlives what it describes."""

    __tablename__ = "audit"
    __table_args__ = (
        Index(None, "username", "id"),
        Index(None, "action", "id"),
        Index(None, "scan_id", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=utcnow)
    username: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    scan_id: Mapped[int | None]
    detail: Mapped[str]
