"""The classes of a training or validation set."""

from collections.abc import Sequence

from scanroom.annotations.region import plain_text
from scanroom.errors import ScanroomError
from scanroom.sheets import fold

COLOURS = ("#00b386", "#e69f00", "#56b4e9", "#f0e442", "#0059b3", "#d55e00")
"""Apart for colour-blind eyes, and none near the pink and purple of H&E."""
MAX_CLASSES = len(COLOURS)
MAX_NAME_LENGTH = 60


def checked_name(name: str) -> str:
    name = " ".join(plain_text(name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ScanroomError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    return name


def checked_classes(names: Sequence[str]) -> list[str]:
    classes = [checked_name(name) for name in names if name.strip()]
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ScanroomError(f"Name 2 to {MAX_CLASSES} classes: the patterns, and one for the rest.")
    if len(set(map(class_key, classes))) < len(classes):
        raise ScanroomError("Two classes have the same name. Rename one.")
    return classes


def class_key(name: str) -> str:
    """Letter case and spacing do not tell classes apart, but signs do, as in CD8+ and CD8-."""
    return fold(name) + "".join(sign for sign in name.strip()[-1:] if sign in "+-")
