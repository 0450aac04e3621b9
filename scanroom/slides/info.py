"""What is known about a slide without reading its pixels."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

Pixels = NDArray[Any]
"""An image. OpenCV's stubs do not keep element types, so functions state theirs in words."""


class Box(NamedTuple):
    """A rectangle, measured from level-0 pixel (0, 0)."""

    x_um: float
    y_um: float
    width_um: float
    height_um: float


@dataclass(frozen=True)
class SlideInfo:
    name: str
    format: str
    width_px: int
    height_px: int
    mpp: float
    mpp_source: Literal["file", "given", "fallback"]
    bounds_px: tuple[int, int, int, int]
    """The scanned area as x, y, width, height. MRXS and Leica set it on a larger canvas."""
    scanner: str = ""
    fluorescence: bool = False
    """The file says so. QC also recognises fluorescence from pixels."""
    channels: tuple[str, ...] = ()
    icc_applied: bool = False
    synthetic: bool = False
    unread_scenes: int = 0
    """Further scanned areas in the same file. Only the largest is read."""

    @property
    def bounds(self) -> Box:
        return Box(*(length * self.mpp for length in self.bounds_px))

    @property
    def width_um(self) -> float:
        return self.width_px * self.mpp

    @property
    def height_um(self) -> float:
        return self.height_px * self.mpp
