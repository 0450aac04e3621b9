"""The --model option of commands that work without services."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import open_store
from scanroom.config import Specimen
from scanroom.errors import ScanroomError

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="M",
        help="A model's folder, or its name in the registry.",
        show_default="the starter; with --data, the active model",
    ),
]


def model_folder(model: str | None, data: Path | None, specimen: Specimen) -> Path | None:
    """None is the starter. The registry is opened only for a name, or when `data` is given."""
    if model and (Path(model).exists() or len(Path(model).parts) > 1):
        return Path(model)
    if data is None and model in (None, "starter"):
        return None
    from scanroom.store.models import resolve

    try:
        settings, database = open_store(data)
    except ScanroomError:
        if data is not None:
            raise
        raise ScanroomError(
            f"{model}: there is no such model folder. For a model in the registry, give --data."
        ) from None
    with closing(database), database.read() as session:
        return resolve(session, settings, model, specimen)
