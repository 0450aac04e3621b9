"""What a file format must offer: levels of tiles, and what the file says of itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from scanroom.errors import SlideUnreadable
from scanroom.slides.info import Pixels

MAX_SIDE_PX = 500_000
MAX_PIXELS = 100_000_000_000
MAX_UNTILED_PIXELS = 200_000_000
"""The most that is decoded in one piece: a JPEG, a PNG, or one TIFF strip or tile."""

SYNTHETIC_MARK = "Scanroom synthetic slide"


class DamagedTile(Exception):
    """The bytes were read, and are not an image."""


@dataclass(frozen=True)
class Level:
    width_px: int
    height_px: int
    downsample: float
    tile_width_px: int
    tile_height_px: int


@dataclass(frozen=True)
class Metadata:
    format: str
    mpp_xy: tuple[float, float] | None = None
    bounds_px: tuple[int, int, int, int] | None = None
    scanner: str = ""
    fluorescence: bool = False
    channels: tuple[str, ...] = ()
    icc_profile: bytes | None = None
    synthetic: bool = False
    unread_scenes: int = 0


class Source(ABC):
    """Safe to call from several threads. Levels run from fine to coarse, and hold no label."""

    levels: list[Level]
    metadata: Metadata

    @abstractmethod
    def tile(self, level: int, column: int, row: int, shrink: int) -> tuple[Pixels, int] | None:
        """A tile as uint8 RGB and the factor it was shrunk by, or None where nothing was scanned.

        `shrink` is a power of two that the caller is about to shrink the tile by. A decoder
        that can do part of that for free does. Edge tiles may be padded.
        """

    @abstractmethod
    def close(self) -> None: ...


def refuse_oversize(name: str, width_px: int, height_px: int) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX or width_px * height_px > MAX_PIXELS:
        raise SlideUnreadable(
            f"{name}: {width_px:,} × {height_px:,} px is past the limit of {MAX_SIDE_PX:,} px a "
            f"side and {MAX_PIXELS // 10**9} gigapixels. Scan a smaller area."
        )


def refuse_oversize_piece(name: str, width_px: int, height_px: int) -> None:
    if width_px * height_px > MAX_UNTILED_PIXELS:
        raise SlideUnreadable(
            f"{name}: {width_px:,} × {height_px:,} px in one piece is past the limit of "
            f"{MAX_UNTILED_PIXELS // 10**6} megapixels. Save it as a tiled TIFF."
        )


def not_a_slide(
    name: str, cause: object = "it is not a slide in a known format"
) -> SlideUnreadable:
    return SlideUnreadable(f"{name}: {cause}. Export it again from the scanner's software.")
