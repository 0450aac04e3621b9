"""Words that every layer shares."""

from enum import StrEnum

from scanroom.errors import ScanroomError

RESEARCH_NOTICE = "Research use only. Scanroom is not a medical device; do not diagnose from it."

MPP_RANGE = (0.05, 100.0)
"""Pixel sizes, in µm, that a slide scanner can plausibly have."""


def require_pixel_size(mpp: float | None) -> float | None:
    """Refuses one that no scanner has. None is not given."""
    low, high = MPP_RANGE
    if mpp is not None and not low <= mpp <= high:
        raise ScanroomError(
            f"{mpp:g} is not a pixel size. Give {low:g} to {high:g} µm; 20× is about 0.5."
        )
    return mpp


class Specimen(StrEnum):
    BIOPSY = "biopsy"
    PROSTATECTOMY = "prostatectomy"


class RuleSet(StrEnum):
    """Whose rules score a prostatectomy. Biopsies score the same under both."""

    ISUP = "isup"
    GUPS = "gups"


class QcProfile(StrEnum):
    """Names a set of thresholds in `scanroom.qc.profiles`."""

    LENIENT = "lenient"
    DEFAULT = "default"
    STRICT = "strict"


class State(StrEnum):
    """Where a slide stands."""

    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    HELD = "held"
    FAILED = "failed"
