"""What annotation files need to know about their slide."""

from dataclasses import dataclass, replace
from pathlib import Path

from scanroom.errors import SlideHeld
from scanroom.slides import open_slide


@dataclass(frozen=True)
class Frame:
    size_px: tuple[int, int]
    mpp: float | None
    qupath_origin_px: tuple[float, float] = (0, 0)
    """The corner of the scanned area, from which QuPath counts."""


def read_frame(path: Path, *, mpp: float | None = None, fallback_mpp: float | None = None) -> Frame:
    """Annotations are in pixels, so a slide without a pixel size will do."""
    try:
        with open_slide(path, mpp=mpp, fallback_mpp=fallback_mpp) as slide:
            info = slide.info
    except SlideHeld:
        return replace(read_frame(path, mpp=1), mpp=None)
    return Frame((info.width_px, info.height_px), info.mpp, info.bounds_px[:2])
