"""File names as text."""

import os
import unicodedata


def readable(text: str) -> str:
    """A file's name need not be valid UTF-8, but JSON, databases and terminals need it to be."""
    return os.fsencode(text).decode(errors="replace")


def printable(text: str) -> str:
    """As the store keeps a name: the same however the file system spells its accents."""
    return unicodedata.normalize("NFC", readable(text))
