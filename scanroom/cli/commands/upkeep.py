"""Check an installation, back it up and restore it."""

import socket
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from scanroom.cli.common import (
    DataOption,
    JsonOption,
    open_store,
    print_json,
    print_table,
    progress_bar,
)
from scanroom.errors import ScanroomError

app = typer.Typer()


@app.command(rich_help_panel="Administration")
def doctor(data: DataOption = None, as_json: JsonOption = False) -> None:
    """Check folders, database, broker, model, GPU, disk and stored files."""
    from scanroom.cli.checks import run_checks
    from scanroom.config.settings import load_settings

    with progress_bar("Checking") as progress:
        findings = list(run_checks(load_settings(data=data), progress))
    whole = all(finding.level != "fault" for finding in findings)
    if as_json:
        print_json({"ok": whole, "checks": [asdict(finding) for finding in findings]})
    else:
        print_table(["Check", "State", "Detail"], [(f.check, f.level, f.detail) for f in findings])
    raise typer.Exit(not whole)


@app.command(rich_help_panel="Administration")
def alive(role: Literal["watcher", "worker"], data: DataOption = None) -> None:
    """Exit with 0 if a role on this host has a recent heartbeat. For health checks."""
    from scanroom.store import heartbeats

    with open_store(data)[1].read() as session:
        signs = heartbeats.signs(session, role)
    if not any(sign.alive and sign.host == socket.gethostname() for sign in signs):
        raise ScanroomError(f"No {role} on this host has been heard from. Start or restart it.")


@app.command(rich_help_panel="Administration")
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder to write the backup into.")],
    data: DataOption = None,
) -> None:
    """Copy the database and stored files. Scanroom can keep running."""
    from scanroom.store.backup import back_up

    settings, database = open_store(data)
    with progress_bar("Backing up") as progress:
        faults = back_up(settings, database, folder, progress)
    if faults:
        raise ScanroomError(
            f"{folder} was written, but {len(faults)} stored files were missing or damaged, "
            f"such as {faults[0]}. Run `scanroom doctor`, then back up again."
        )
    typer.echo(f"Backed up to {folder}. The scanners' own files are not part of it.")


@app.command(rich_help_panel="Administration")
def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `backup` wrote.")],
    data: DataOption = None,
) -> None:
    """Fill an empty data folder and database from a backup."""
    from scanroom.config.settings import load_settings
    from scanroom.store import backup

    settings = load_settings(data=data)
    with progress_bar("Restoring") as progress:
        count = backup.restore(folder, settings, progress)
    typer.echo(f"Restored {count} slides into {settings.data}.")
