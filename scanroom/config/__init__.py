"""The product's vocabulary. Settings are in `scanroom.config.settings`, which is slower to load."""

from scanroom.config.terms import (
    MPP_RANGE,
    RESEARCH_NOTICE,
    QcProfile,
    RuleSet,
    Specimen,
    State,
    require_pixel_size,
)

__all__ = [
    "MPP_RANGE",
    "RESEARCH_NOTICE",
    "QcProfile",
    "RuleSet",
    "Specimen",
    "State",
    "require_pixel_size",
]
