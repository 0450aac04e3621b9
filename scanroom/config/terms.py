"""Words that every layer shares."""

from enum import StrEnum

RESEARCH_NOTICE = "Research use only. Scanroom is not a medical device; do not diagnose from it."

MPP_RANGE = (0.05, 100.0)
"""Pixel sizes, in µm, that a slide scanner can plausibly have."""


class Specimen(StrEnum):
    BIOPSY = "biopsy"
    PROSTATECTOMY = "prostatectomy"


class RuleSet(StrEnum):
    """Whose rules score a prostatectomy. Biopsies score the same under both."""

    ISUP = "isup"
    GUPS = "gups"


class State(StrEnum):
    """Where a slide stands."""

    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    HELD = "held"
    FAILED = "failed"
