"""`scanroom demo`."""

import signal
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import progress_bar

app = typer.Typer()


@app.command(rich_help_panel="Services")
def demo(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 0,
) -> None:
    """Try Scanroom on generated slides and a simulated study. Nothing is kept."""
    from scanroom.cli import demo as contents
    from scanroom.cli.services import run_all

    # So that the folder is removed after a `kill` too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="scanroom-demo-") as folder:
        settings = contents.settings_in(Path(folder).resolve(), host, port)
        print("Drawing and grading synthetic slides. None is a patient's tissue.", flush=True)
        with progress_bar("Filling the demo") as progress:
            contents.fill(settings, progress)
        print("Ctrl-C ends the demo and deletes all of it.", flush=True)
        run_all(settings)
