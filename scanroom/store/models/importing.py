"""Taking a model into the registry: its files first, then the row that names them."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.grading.bundle import Bundle, load_bundle
from scanroom.grading.foreign import Description, assemble
from scanroom.store.models.registry import is_starter
from scanroom.store.tables.models import RegisteredModel
from scanroom.store.tables.scans import caseless


def require_free_name(session: Session, name: str) -> None:
    """Results name their model, so a name must never come to mean another."""
    if is_starter(name) or session.scalar(select(RegisteredModel).filter_by(key=caseless(name))):
        raise ScanroomError(f"There is already a model named {name!r}. Give this one another name.")


def shelve(session: Session, settings: Settings, source: Path, about: Description) -> Bundle:
    """Check a model and copy it into the data folder. This is the slow part, and writes no row."""
    settings.models.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".checking-", dir=settings.models) as scratch:
        staged = Path(scratch) / "model"
        staged.mkdir()
        try:
            bundle = assemble(source, about, staged)
        except ScanroomError as error:
            raise ScanroomError(str(error).replace(str(staged.resolve()), source.name)) from None
        require_free_name(session, bundle.spec.name)
        folder = settings.models / bundle.digest
        if not folder.exists():
            staged.rename(folder)
    return load_bundle(folder)


def register(
    session: Session, bundle: Bundle, origin: str, by: str, trained_on: Iterable[int] = ()
) -> RegisteredModel:
    """List a shelved model. It serves nothing until it is promoted."""
    name = bundle.spec.name
    require_free_name(session, name)
    model = RegisteredModel(
        name=name,
        key=caseless(name),
        digest=bundle.digest,
        origin=origin,
        trained_on=sorted(set(trained_on)),
        created_by=by,
    )
    session.add(model)
    session.flush()
    return model
