"""Opens arriving files in a process apart, so that one which crashes a decoder stops no other."""

import time
from dataclasses import dataclass
from pathlib import Path

from scanroom.errors import ScanroomError, SlideIncomplete
from scanroom.slides import check_complete, content_id, slide_files
from scanroom.slides.apart import Apart, ProcessLost
from scanroom.store.intake import Content
from scanroom.watcher.tree import stamp_of

_TIME_LIMIT_S = 120
_IDLE_AFTER_S = 90


@dataclass(frozen=True)
class Complete:
    content: Content
    stamps: tuple[str | None, ...]
    """Of each of the content's files."""


@dataclass(frozen=True)
class Refused:
    reason: str
    may_pass: bool
    """Whether more of the copy, or the end of a lock, could cure it."""


@dataclass(frozen=True)
class Crashed:
    reason: str


Finding = Complete | Refused | Crashed


def examine(path: Path) -> Finding:
    try:
        files = tuple(slide_files(path))
        stamps = tuple(map(stamp_of, files))
        check_complete(files[0])
        size_bytes = sum(file.stat().st_size for file in files)
        return Complete(Content(content_id(files[0]), files, size_bytes), stamps)
    except ScanroomError as error:
        return Refused(str(error), may_pass=isinstance(error, SlideIncomplete))
    except OSError as error:
        return Refused(f"The file cannot be read: {error.strerror or error}.", may_pass=True)
    except Exception as error:  # Whatever a parser makes of a damaged file.
        return Crashed(f"Opening it raised {type(error).__name__}.")


class Examiner:
    def __init__(self) -> None:
        self._process = Apart()
        self._last_wanted = 0.0

    def start(self) -> None:
        """Call it early, and the process is ready by the time that a file has settled."""
        self._last_wanted = time.monotonic()
        self._process.start()

    def examine(self, path: Path) -> Finding:
        self.start()
        try:
            return self._process.call(examine, path, limit_s=_TIME_LIMIT_S)
        except ProcessLost as lost:
            how = f"took more than {_TIME_LIMIT_S} s" if lost.timed_out else "crashed the decoder"
            return Crashed(f"Opening it {how}.")

    def stop_if_idle(self) -> None:
        """Each folder has such a process, and the image libraries in it."""
        if time.monotonic() - self._last_wanted > _IDLE_AFTER_S:
            self._process.stop()
