"""Which models there are, and which one serves each specimen type."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config import Specimen
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.grading.bundle import Bundle, load_bundle
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.models import Promotion, RegisteredModel
from scanroom.store.tables.scans import caseless

STARTER = "starter"
"""The name that stands for the model shipped with Scanroom, as None does in code."""


def resolve(
    session: Session, settings: Settings, name: str | None, specimen: Specimen
) -> Path | None:
    """The folder of a named model, or else of the active one. None is the starter."""
    return folder_of(settings, named(session, name) if name else active(session, specimen))


def every_model(session: Session) -> list[RegisteredModel | None]:
    return [None, *session.scalars(select(RegisteredModel).order_by(RegisteredModel.id))]


def named(session: Session, name: str) -> RegisteredModel | None:
    key = caseless(name.strip())
    model = session.scalar(select(RegisteredModel).filter_by(key=key))
    if model is None and not is_starter(key):
        raise ScanroomError(f"There is no model named {name!r}. See `scanroom models list`.")
    return model


def is_starter(name: str) -> bool:
    return caseless(name) in (STARTER, caseless(load_bundle().spec.name))


def name_of(model: RegisteredModel | None) -> str:
    return model.name if model else STARTER


def folder_of(settings: Settings, model: RegisteredModel | None) -> Path | None:
    return settings.models / model.digest if model else None


def bundle_of(settings: Settings, model: RegisteredModel | None) -> Bundle:
    return load_bundle(folder_of(settings, model))


def active(session: Session, specimen: Specimen) -> RegisteredModel | None:
    promotion = _standing(session, specimen)
    return promotion.model if promotion else None


def promote(session: Session, settings: Settings, name: str, specimen: Specimen, by: str) -> None:
    """New slides of this type get this model. Finished results stay until they are regraded."""
    model = named(session, name)
    if specimen not in bundle_of(settings, model).spec.specimens:
        raise ScanroomError(f"{name_of(model)} was not made for a {specimen}. Choose another.")
    if model == active(session, specimen):
        raise ScanroomError(f"{name_of(model)} is already the active {specimen} model.")
    session.add(Promotion(specimen=specimen, model=model, created_by=by))
    session.flush()


def roll_back(session: Session, specimen: Specimen) -> RegisteredModel | None:
    """Undo the newest promotion that still stands, and give the model that now serves."""
    promotion = _standing(session, specimen)
    if promotion is None:
        raise ScanroomError(f"No {specimen} model has been promoted, so the starter serves.")
    promotion.rolled_back_at = utcnow()
    session.flush()
    return active(session, specimen)


def promotions(session: Session, limit: int = 20) -> Sequence[Promotion]:
    return session.scalars(select(Promotion).order_by(Promotion.id.desc()).limit(limit)).all()


def _standing(session: Session, specimen: Specimen) -> Promotion | None:
    standing = select(Promotion).filter_by(specimen=specimen, rolled_back_at=None)
    return session.scalar(standing.order_by(Promotion.id.desc()).limit(1))
