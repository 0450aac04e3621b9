"""What is at a path, for callers that must not take an unreachable file for an absent one.

`Path.exists`, `is_file` and `is_dir` say no when access is denied or the disk fails. These raise.
"""

import stat
from pathlib import Path


def present(path: Path) -> bool:
    return bool(_mode(path))


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_folder(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError, ValueError:  # The last for a NUL in the name.
        return 0
