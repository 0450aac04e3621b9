"""Quality control and Gleason grading of prostate slides. Research use only."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scanroom.pipeline import process

__all__ = ["process"]
__version__ = "0.1.0"

# Both libraries report to their makers unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    """Load the image libraries only for callers who grade."""
    if name == "process":
        from scanroom.pipeline import process

        return process
    raise AttributeError(f"module 'scanroom' has no attribute {name!r}")
