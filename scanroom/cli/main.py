"""Gathers the commands, and turns an error into one line."""

import gc
import importlib
import pkgutil
import sys

import typer

from scanroom.cli import commands
from scanroom.config import RESEARCH_NOTICE
from scanroom.errors import ScanroomError

app = typer.Typer(
    help=f"Quality control and Gleason grading of prostate slides.\n\n{RESEARCH_NOTICE}",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _found in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_found.name}").app)


def main() -> None:
    try:
        app(prog_name="scanroom")
    except (ScanroomError, OSError) as error:
        sys.exit(f"scanroom: {error}")
    except Exception as error:
        from scanroom.store.database import DATABASE_AWAY, cause_of

        if not isinstance(error, DATABASE_AWAY):
            raise
        sys.exit(f"scanroom: The database failed: {cause_of(error)}. Run `scanroom doctor`.")
    finally:
        gc.freeze()  # Or Python spends 0.15 s at exit on collecting what the system frees anyway.
