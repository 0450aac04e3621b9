"""Which slide files a folder holds, found by names alone: a stat for each would cost far more."""

import os
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from scanroom.errors import Outage
from scanroom.slides import SLIDE_SUFFIXES

_NOT_THE_SCANNERS = {
    "$RECYCLE.BIN",
    "System Volume Information",
    "#recycle",
    "@eaDir",
    "lost+found",
}


@dataclass(frozen=True)
class _Listing:
    names: list[str] = field(default_factory=list)
    slides: frozenset[str] = frozenset()
    folders: tuple[str, ...] = ()


@dataclass
class Changes:
    appeared: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)
    fault: str | None = None
    """A subfolder that could not be listed. Its files are taken to be there still."""


class Tree:
    """Remembers the last walk, to tell what changed. Paths are strings, which are cheap."""

    def __init__(self, root: Path, excluded: Set[Path]) -> None:
        self._root = str(root)
        self._excluded = {str(path) for path in excluded}
        self._listings: dict[str, _Listing] = {}
        self._device: int | None = None

    def walk(self, *, had_files: bool) -> Changes:
        """Raises Outage, and forgets nothing, when the folder as a whole is away."""
        self._require_root(had_files)
        changes, listings, folders = Changes(), {}, [self._root]
        while folders:
            folder = folders.pop()
            before = self._listings.get(folder, _Listing())
            listings[folder] = now = self._list(folder, before, changes)
            if now is not before:
                changes.appeared += sorted(now.slides - before.slides)
                changes.vanished += before.slides - now.slides
            folders += now.folders
        for folder in self._listings.keys() - listings.keys():
            changes.vanished += self._listings[folder].slides
        if changes.vanished:
            self._require_root(had_files)  # It may have gone during the walk.
        self._listings = listings
        return changes

    def _require_root(self, had_files: bool) -> None:
        try:
            device = Path(self._root).stat().st_dev
            with os.scandir(self._root) as entries:
                empty = next(entries, None) is None
        except OSError as error:
            raise Outage(f"The folder cannot be read: {error.strerror}.") from None
        # An unmounted share leaves its empty mount point behind, on another device.
        if empty and had_files and device != self._device:
            raise Outage("The folder is empty, though it held slides. Is its share mounted?")
        self._device = device

    def _list(self, folder: str, before: _Listing, changes: Changes) -> _Listing:
        try:
            if before.names and os.listdir(folder) == before.names:  # noqa: PTH208
                return before
            with os.scandir(folder) as found:
                entries = list(found)
            visible = [entry for entry in entries if not entry.name.startswith(".")]
            return _Listing(
                [entry.name for entry in entries],
                frozenset(entry.path for entry in visible if _is_slide(entry)),
                tuple(entry.path for entry in visible if self._is_watched_folder(entry)),
            )
        except FileNotFoundError, NotADirectoryError:
            return _Listing()
        except OSError as error:
            changes.fault = f"A subfolder cannot be read: {error}."
            return before

    def _is_watched_folder(self, entry: os.DirEntry[str]) -> bool:
        return (
            entry.is_dir(follow_symlinks=False)
            and entry.name not in _NOT_THE_SCANNERS
            and entry.path not in self._excluded
        )


def _is_slide(entry: os.DirEntry[str]) -> bool:
    return "." + entry.name.rpartition(".")[2].lower() in SLIDE_SUFFIXES and entry.is_file()


def stamp_of(path: str | Path) -> str | None:
    """Size and modification time; None if the file is not there. Compared only with itself."""
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}"
    if str(path).lower().endswith(".mrxs"):
        # A rescan's data can arrive long after its small main file, and brings a new index.
        stamp += f" {stamp_of(Path(path).with_suffix('') / 'Index.dat')}"
    return stamp
