"""Whether a path is there, for callers that must not take an unreachable file for an absent one."""

from pathlib import Path


def present(path: Path) -> bool:
    """`Path.exists` also says no when access is denied or the disk fails. This raises then."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:  # The last for a NUL in the name.
        return False
    return True
