"""Which models there are, and which one serves each specimen type."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
    model = named(session, name) if name else active(session, specimen)
    return bundle_of(settings, model).folder if model else None


def every_model(session: Session) -> list[RegisteredModel | None]:
    return [None, *session.scalars(select(RegisteredModel).order_by(RegisteredModel.id))]


def describe_all(session: Session, settings: Settings) -> list[dict[str, Any]]:
    """One entry per model, the starter first. A damaged folder is a `fault`, and hides no other."""
    serving = {specimen: active(session, specimen) for specimen in Specimen}
    entries = []
    for model in every_model(session):
        entry: dict[str, Any] = {
            "name": name_of(model),
            "active_for": [str(specimen) for specimen in Specimen if serving[specimen] == model],
            "origin": model.origin if model else "Shipped with Scanroom",
            "created": model.created_at if model else None,
            "fault": None,
        }
        try:
            bundle = bundle_of(settings, model)
        except ScanroomError as error:
            entry["fault"] = str(error)
        else:
            entry |= bundle.spec.model_dump(
                mode="json", include={"licence", "specimens", "um_per_px"}
            )
            entry |= {"sha256": bundle.digest, "folder": str(bundle.folder)}
        entries.append(entry)
    return entries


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


def bundle_of(settings: Settings, model: RegisteredModel | None) -> Bundle:
    bundle = load_bundle(settings.models / model.digest if model else None)
    if model and bundle.digest != model.digest:
        raise ScanroomError(f"The files of {model.name} were changed. Restore {bundle.folder}.")
    return bundle


def active(session: Session, specimen: Specimen) -> RegisteredModel | None:
    promotion = standing(session, specimen)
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
    promotion = standing(session, specimen)
    if promotion is None:
        raise ScanroomError(f"No {specimen} model has been promoted, so the starter serves.")
    promotion.rolled_back_at = utcnow()
    session.flush()
    return active(session, specimen)


def promotions(session: Session, limit: int = 20) -> Sequence[Promotion]:
    return session.scalars(select(Promotion).order_by(Promotion.id.desc()).limit(limit)).all()


def standing(session: Session, specimen: Specimen) -> Promotion | None:
    kept = select(Promotion).filter_by(specimen=specimen, rolled_back_at=None)
    return session.scalar(kept.order_by(Promotion.id.desc()).limit(1))
