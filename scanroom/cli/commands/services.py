"""`run`, and its roles one at a time."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import DataOption
from scanroom.config.paths import is_folder
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from scanroom.config.settings import Settings

app = typer.Typer()

Folders = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FOLDER...", help="Folders to watch. Default: those in scanroom.toml."),
]
Host = Annotated[
    str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
]
Port = Annotated[
    int | None, typer.Option(metavar="N", help="The dashboard's port.", show_default="8000")
]


class Queue(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


@app.command(rich_help_panel="Services")
def run(
    folders: Folders = None, data: DataOption = None, host: Host = None, port: Port = None
) -> None:
    """Watch folders, grade what arrives, and serve the dashboard."""
    from scanroom.cli.services import run_all

    run_all(_settings_to_watch(folders, data=data, host=host, port=port))


@app.command(rich_help_panel="Services")
def watch(folders: Folders = None, data: DataOption = None) -> None:
    """Only watch folders, and queue the slides that arrive."""
    from scanroom.cli.services import run_roles

    run_roles(_settings_to_watch(folders, data=data), watch=True)


@app.command(rich_help_panel="Services")
def worker(
    queue: Annotated[
        list[Queue] | None, typer.Option(help="Serve only this queue.", show_default="both")
    ] = None,
    data: DataOption = None,
) -> None:
    """Only work on queued slides."""
    from scanroom.cli.services import run_roles
    from scanroom.config.settings import load_settings

    run_roles(load_settings(data=data), queues=queue or list(Queue))


@app.command(rich_help_panel="Services")
def web(data: DataOption = None, host: Host = None, port: Port = None) -> None:
    """Only serve the dashboard."""
    from scanroom.cli.services import run_roles
    from scanroom.config.settings import load_settings

    run_roles(load_settings(data=data, host=host, port=port), web=True)


def _settings_to_watch(paths: list[Path] | None, **flags: object) -> Settings:
    """A folder named on the command line keeps what scanroom.toml says about it."""
    from scanroom.config.settings import Folder, load_settings

    settings = load_settings(**flags)
    configured = {folder.path: folder for folder in settings.folders}
    named = {folder.path: folder for folder in (Folder(path=path) for path in paths or ())}
    for path in named.keys() - configured.keys():
        if not is_folder(path):
            raise ScanroomError(f"{path} is not a folder. Create or mount it first.")
    if not named and not configured:
        raise ScanroomError("There is no folder to watch. Name one, or list them in scanroom.toml.")
    chosen = [configured.get(path, folder) for path, folder in named.items()]
    return settings.model_copy(update={"folders": tuple(chosen or configured.values())})
