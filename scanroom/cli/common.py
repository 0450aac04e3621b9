"""Options and output that commands share."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scanroom.config.settings import Settings
    from scanroom.store.database import Database

DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data folder.", show_default="scanroom-data"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON only.")]


def open_store(data: Path | None, *, create: bool = False) -> tuple["Settings", "Database"]:
    from scanroom.config.settings import load_settings
    from scanroom.store.database import Database

    settings = load_settings(data=data)
    return settings, Database.open(settings, create=create)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells stay text: Rich would otherwise read [brackets] in a file name as markup."""
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(title, overflow="fold") for title in header), box=None)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error. Call what it yields with the fraction that is done."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(escape(title), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
