"""`scanroom manifest`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import DataOption, JsonOption, print_json, print_table, writing

app = typer.Typer()


@app.command(rich_help_panel="Slides")
def manifest(
    table: Annotated[Path, typer.Argument(help="CSV or Excel, with columns slide and case.")],
    check: Annotated[
        bool, typer.Option("--check", help="Show what is read; import nothing.")
    ] = False,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put slides into cases, including slides that have yet to arrive."""
    from sqlalchemy import true

    from scanroom.store import audit
    from scanroom.store import manifest as manifests

    entries = manifests.read(table)
    if check and as_json:
        print_json([asdict(entry) for entry in entries])
    elif check:
        rows = (vars(entry).values() for entry in entries)
        print_table(["Slide", "Case", "Block", "Specimen", "µm/px"], map(list, rows))
    else:
        with writing(data) as (_, session):
            imported = manifests.store(session, entries, true())
            audit.record(session, "case.manifest", detail=str(imported))
        if as_json:
            print_json(asdict(imported))
        else:
            print(imported)
