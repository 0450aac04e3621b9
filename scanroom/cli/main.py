"""Gathers the commands, and turns an error into one line."""

import importlib
import pkgutil
import sys

import typer

from scanroom.cli import commands
from scanroom.cli.tuning import tune_process
from scanroom.config import RESEARCH_NOTICE
from scanroom.errors import ScanroomError

app = typer.Typer(
    help=f"Quality control and Gleason grading of prostate slides.\n\n{RESEARCH_NOTICE}",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_LEADING = ["services", "demo", "process", "qc", "jobs"]
"""What a newcomer needs comes first in `--help`."""
_found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
for _name in dict.fromkeys(_LEADING + _found):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_name}").app)


def main() -> None:
    tune_process()
    try:
        app(prog_name="scanroom")
    except ScanroomError as error:
        sys.exit(f"scanroom: {error}")
    except OSError as error:
        if error.filename is None:
            sys.exit(f"scanroom: {error}")
        sys.exit(f"scanroom: {error.filename}: {error.strerror}. Check the path and its disk.")
    except Exception as error:
        from scanroom.store.database import DATABASE_AWAY, cause_of

        if not isinstance(error, DATABASE_AWAY):
            raise
        sys.exit(f"scanroom: The database failed: {cause_of(error)}. Run `scanroom doctor`.")
