"""Makes sure that a stage read the scan that it was meant to, from start to end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanroom.errors import Outage, SlideHeld, SlideUnreadable
from scanroom.slides import content_id
from scanroom.store import ledger
from scanroom.tasks.kinds import FileMissing


@contextmanager
def same_file_throughout(path: Path, expected: str | None) -> Iterator[None]:
    """Neither a result nor a failure counts if the file left or changed while it was read."""
    before = _verify(path, expected)
    try:
        yield
    finally:
        if _verify(path, expected) != before:
            raise Outage("The file was written to while it was being read.")


def _verify(path: Path, expected: str | None) -> int:
    """The file's modification time, if it still holds the scan."""
    try:
        modified_ns = path.stat().st_mtime_ns
        found = content_id(path)
    except FileNotFoundError, NotADirectoryError, SlideUnreadable:
        raise FileMissing from None
    if found != expected:
        raise SlideHeld(ledger.FILE_GONE)
    return modified_ns
