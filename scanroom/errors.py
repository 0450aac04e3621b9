"""Errors whose message is written for the user: the file, the cause and the remedy, in one line."""


class ScanroomError(Exception):
    """Bad input or a refused request. Shown as it is, without a traceback."""


class SlideHeld(ScanroomError):
    """The slide needs something from a person, such as its pixel size."""


class SlideUnreadable(ScanroomError):
    """The file is not a slide that Scanroom can read. Trying again will not help."""


class SlideIncomplete(SlideUnreadable):
    """The file is empty, cut short or lacks a companion, as one still being copied is."""


class Outage(ScanroomError):
    """A share, disk or service is away. The slide is not at fault."""
