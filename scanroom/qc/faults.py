"""Every kind of fault that QC reports: what it is called, and what cures it."""

from enum import Enum, StrEnum


class Action(StrEnum):
    RESCAN = "rescan"
    RECUT = "recut"
    RESTAIN = "restain"
    LOOK = "look"


class Fault(Enum):
    """In order of precedence: tissue with several faults is counted under the first."""

    DAMAGED = "Damaged tiles", Action.RESCAN, "Copy the file again, or rescan.", "#000000"
    BLANK = "Blank tiles", Action.RESCAN, "Rescan.", "#999999"
    PEN = "Pen ink", Action.RESCAN, "Wipe the slide and rescan.", "#009e73"
    EDGE = "Bubble or coverslip edge", Action.RESCAN, "Remount and rescan.", "#56b4e9"
    FOLD = "Folded tissue", Action.RECUT, "Recut.", "#cc79a7"
    DIRT = "Dirt", Action.RESCAN, "Clean the slide and rescan.", "#e69f00"
    SATURATED = "Saturated", Action.RESCAN, "Adjust the exposure and rescan.", "#f0e442"
    BLUR = "Out of focus", Action.RESCAN, "Rescan with more focus points.", "#d55e00"
    FLAT = "No visible structure", Action.LOOK, "Look at it.", "#0072b2"

    def __init__(self, title: str, action: Action, remedy: str, colour: str) -> None:
        self.title, self.action, self.remedy, self.colour = title, action, remedy, colour

    @property
    def key(self) -> str:
        return self.name.lower()
