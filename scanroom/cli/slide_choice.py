"""What `process` and `qc` share: the slides that they are given, and the run through them."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import print_json, progress_bar
from scanroom.config import State, require_pixel_size
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from scanroom.pipeline import Request
    from scanroom.pipeline.batch import Batch, Outcome

SlidesArgument = Annotated[
    list[Path], typer.Argument(metavar="SLIDE...", help="Slides, or folders of slides.")
]
MppOption = Annotated[
    float | None,
    typer.Option(
        callback=require_pixel_size, help="Pixel size in µm. It overrides the files' own."
    ),
]
FallbackMppOption = Annotated[
    float | None,
    typer.Option(
        callback=require_pixel_size, help="Pixel size in µm, only for files that state none."
    ),
]


def run_batch(
    batch: Batch,
    requests: Sequence[Request],
    describe: Callable[[Outcome], str],
    as_json: bool,
) -> None:
    """Print each outcome as it comes. Exits with 1 if any slide was held or failed."""
    from scanroom.slides.apart import Apart

    if len(requests) > 1:  # Alone, a slide's crash costs no other, and a process takes 0.4 s.
        batch.apart = Apart()
    try:
        for number, request in enumerate(requests, 1):
            with progress_bar(f"{number}/{len(requests)} {request.title}") as progress:
                outcome = batch.attempt(request, progress)
            if outcome.state != State.DONE:
                print(f"{outcome.state}: {outcome.reason}", file=sys.stderr)
            elif not as_json:
                print(describe(outcome), flush=True)
    finally:
        if batch.apart:
            batch.apart.stop()
        batch.write_summary()
    if as_json:
        print_json([outcome.summary() for outcome in batch.outcomes])
    if any(outcome.state != State.DONE for outcome in batch.outcomes):
        raise typer.Exit(1)


def slides_in(given: Sequence[Path]) -> list[Path]:
    """Each slide once, by its main file: a DICOM series is one, whichever file of it is named."""
    files = (file for path in given for file in (_files_under(path) if path.is_dir() else [path]))
    return list(dict.fromkeys(map(_main_file, files)))


def _main_file(file: Path) -> Path:
    from scanroom.slides import slide_files

    try:
        return slide_files(file)[0]
    except ScanroomError, OSError:
        return file  # It fails in its turn, with the reason.


def _files_under(folder: Path) -> list[Path]:
    from scanroom.pipeline.batch import is_output
    from scanroom.watcher.tree import Tree

    found = Tree(folder, set()).walk(had_files=False)
    if found.fault:
        raise ScanroomError(f"{folder}: {found.fault}")
    if files := [path for path in map(Path, found.appeared) if not is_output(path)]:
        # A folder's own slides come first, and so keep their plain names in the results.
        return sorted(files, key=lambda path: (path.parent, path.name))
    raise ScanroomError(f"{folder}: there is no slide in this folder. Check the path.")
