"""File names as text."""

import os


def readable(text: str) -> str:
    """A file's name need not be valid UTF-8, but JSON, databases and terminals need it to be."""
    return os.fsencode(text).decode(errors="replace")
