"""Options and output that commands share."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from scanroom.config.settings import Settings
    from scanroom.store.database import Database

DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data folder.", show_default="scanroom-data"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON only.")]

_MIN_WRAPPED_WIDTH = 24


def open_store(data: Path | None, *, create: bool = False) -> tuple[Settings, Database]:
    from scanroom.config.settings import load_settings
    from scanroom.store.database import Database

    settings = load_settings(data=data)
    return settings, Database.open(settings, create=create)


@contextmanager
def writing(data: Path | None, *, create: bool = False) -> Iterator[tuple[Settings, Session]]:
    """For a command that is one transaction."""
    settings, database = open_store(data, create=create)
    with closing(database), database.write() as session:
        yield settings, session


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line a row, so that grep finds it whole. On a terminal the last column wraps in place.

    Rich's own table takes a millisecond a row, and folds file names to fit 80 columns in a pipe.
    """
    from rich.cells import cell_len

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip_longest(*lines, fillvalue="")]
    indent = sum(widths[:-1])
    room = shutil.get_terminal_size().columns - indent - 1 if sys.stdout.isatty() else 0
    for *cells, last in lines:
        start = "".join(
            cell + " " * (width - cell_len(cell))
            for cell, width in zip(cells, widths, strict=False)
        )
        if _MIN_WRAPPED_WIDTH <= room < len(last):
            last = f"\n{' ' * indent}".join(textwrap.wrap(last, room, break_on_hyphens=False))
        print((start + last).rstrip())


def _cell(value: object) -> str:
    """A file name can hold line breaks and terminal escapes."""
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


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
