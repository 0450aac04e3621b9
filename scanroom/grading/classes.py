"""The five tissue classes, in the order of a model's outputs, and how they are shown."""

from enum import IntEnum


class TissueClass(IntEnum):
    STROMA = 0
    NORMAL = 1
    G3 = 2
    G4 = 3
    G5 = 4

    @property
    def key(self) -> str:
        """The word in tables and JSON: stroma, normal, G3, G4, G5."""
        return self.name if self.pattern else self.name.lower()

    @property
    def title(self) -> str:
        """The words in a legend, and the class name in QuPath."""
        return f"Gleason {self.pattern}" if self.pattern else self.name.capitalize()

    @property
    def pattern(self) -> int | None:
        """The Gleason pattern, or None for benign tissue."""
        return self.value + 1 if self >= TissueClass.G3 else None

    @property
    def colour(self) -> str:
        return _COLOURS[self]

    @classmethod
    def of_pattern(cls, pattern: int) -> TissueClass:
        return cls[f"G{pattern}"]


TUMOUR_CLASSES = (TissueClass.G3, TissueClass.G4, TissueClass.G5)

# The patterns darken with grade, so their order survives colour blindness and a grey printer.
_COLOURS = ("#d8cfbf", "#009e73", "#f0e442", "#e66100", "#3b1a8c")

SUSPICIOUS = "Suspicious focus"
SUSPICIOUS_COLOUR = "#00a3e0"
NOT_ASSESSED = "Not assessed"
NOT_ASSESSED_COLOUR = "#6b6b6b"


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
