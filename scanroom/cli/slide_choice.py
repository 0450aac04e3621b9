"""The slides that a command was given, as files or as folders of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scanroom.errors import ScanroomError


def slides_in(given: Sequence[Path]) -> Iterator[Path]:
    """Each slide's main file: a DICOM series is one slide, whichever of its files is named."""
    from scanroom.slides import slide_files

    for path in given:
        for file in _files_under(path) if path.is_dir() else [path]:
            try:
                yield slide_files(file)[0]
            except (ScanroomError, OSError):
                yield file  # It fails in its turn, with the reason.


def _files_under(folder: Path) -> list[Path]:
    from scanroom.pipeline.batch import is_output
    from scanroom.watcher.tree import Tree

    found = Tree(folder, set()).walk(had_files=False)
    if found.fault:
        raise ScanroomError(f"{folder}: {found.fault}")
    if files := [path for path in map(Path, sorted(found.appeared)) if not is_output(path)]:
        return files
    raise ScanroomError(f"{folder}: there is no slide in this folder. Check the path.")
