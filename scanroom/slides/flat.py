"""Images that are decoded in one piece: JPEG, PNG, and arrays already in memory."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from scanroom.slides.channels import full_scale
from scanroom.slides.colour import flatten
from scanroom.slides.info import Pixels
from scanroom.slides.source import Level, Metadata, Source, not_a_slide, refuse_oversize_piece

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_TILE_PX = 1024


class ArraySource(Source):
    """Decodes on the first read, so that a held image costs only its header."""

    def __init__(
        self, decode: Callable[[], Pixels], width_px: int, height_px: int, metadata: Metadata
    ) -> None:
        self.levels = [Level(width_px, height_px, 1, _TILE_PX, _TILE_PX)]
        self.metadata = metadata
        self._decode = decode
        self._rgb: Pixels | None = None
        self._lock = threading.Lock()

    @classmethod
    def of(cls, rgb: Pixels) -> ArraySource:
        return cls(lambda: rgb, rgb.shape[1], rgb.shape[0], Metadata("array"))

    def tile(self, level: int, column: int, row: int, shrink: int) -> tuple[Pixels, int]:
        with self._lock:
            if self._rgb is None:
                self._rgb = self._decode()
            rgb = self._rgb
        x, y = column * _TILE_PX, row * _TILE_PX
        return rgb[y : y + _TILE_PX, x : x + _TILE_PX].copy(), 1

    def close(self) -> None:
        self._rgb = None


def open_flat_image(path: Path) -> ArraySource:
    """The resolution in these files describes a screen or a printer, so it is not read."""
    with path.open("rb") as file:
        header = _header(path, file)
    refuse_oversize_piece(path.name, *header.size)
    metadata = Metadata(str(header.format).lower(), icc_profile=header.info.get("icc_profile"))
    return ArraySource(lambda: _decode(path), *header.size, metadata)


def _header(path: Path, file: io.BufferedReader) -> ImageFile:
    # Image.open would apply Pillow's own, lower, size limit.
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    try:
        return (PngImageFile if file.peek(4).startswith(b"\x89PNG") else JpegImageFile)(file)
    except (SyntaxError, ValueError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise not_a_slide(path.name, "the image's header is damaged") from None


def _decode(path: Path) -> Pixels:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise not_a_slide(path.name, "the image is damaged")
    if image.dtype == np.uint16:
        image = cv2.convertScaleAbs(image, alpha=255 / full_scale(image.max(keepdims=True)))
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    if image.shape[2] == 3:
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)
    rgb = np.empty((*image.shape[:2], 3), np.uint8)
    for y in range(0, len(image), _TILE_PX):
        rgb[y : y + _TILE_PX] = flatten(image[y : y + _TILE_PX])[..., ::-1]
    return rgb
