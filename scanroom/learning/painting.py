"""Heatmap tiles, maps of whole slides, and the gallery's pictures."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.blocks import Block
from scanroom.grading.classes import rgb
from scanroom.learning.classes import COLOURS
from scanroom.learning.prepared import NONE, Prepared
from scanroom.learning.shapes import OUTLINE_PX, outlines
from scanroom.learning.survey import Prediction
from scanroom.learning.tissue import grown
from scanroom.slides import Pixels, Slide

TILE_PX = 256
FINEST_PX_PER_CELL = 64
VIEWS = ("borders", "classes", "uncertainty", *(f"class-{n}" for n in range(len(COLOURS))))
UNCERTAIN_COLOURS = ("#2a6fdb", "#00d0d0", "#ffe600")

_BORDERS_FROM_PX = 32
_PICTURE_REACH_CELLS, _PICTURE_PX_PER_CELL = 3, 48


@dataclass(frozen=True)
class Heatmap:
    prepared: Prepared
    predicted: Prediction | None
    view: str

    def tile(self, halvings: int, column: int, row: int) -> bytes | None:
        """A PNG of the pyramid whose finest level has FINEST_PX_PER_CELL. None outside it."""
        side = (TILE_PX << halvings) // FINEST_PX_PER_CELL
        top, left = row * side, column * side
        bottom, right = min(top + side, self.prepared.rows), min(left + side, self.prepared.columns)
        if top >= bottom or left >= right:
            return None
        block = Block(top, left, bottom, right)
        if side > TILE_PX:
            return _png(self._averaged(block, side / TILE_PX))
        px_per_cell = TILE_PX // side
        if px_per_cell < _BORDERS_FROM_PX:
            return _png(self._colours(self.prepared.number_map(block, px_per_cell)))
        numbers = self.prepared.number_map(grown(block, 1), px_per_cell)
        image = self._colours(numbers)
        # Close up, the tissue must show through: the colour moves from the fill to the border.
        spread, ink = np.ones((3, 3), np.uint8), numbers.astype(np.float32)
        border = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, spread) > 0
        image[..., 3][~border] //= 4
        image[border & (numbers != NONE) & (image[..., 3] < 90)] = (255, 255, 255, 90)
        return _png(image[px_per_cell:-px_per_cell, px_per_cell:-px_per_cell])

    def overview(self, max_px: int) -> bytes:
        """The tissue's extent as one small PNG, grey where nothing is marked."""
        rows, columns = np.divmod(self.prepared.cells, self.prepared.columns)
        block = Block(rows.min(), columns.min(), rows.max() + 1, columns.max() + 1)
        shrink = max(block.bottom - block.top, block.right - block.left, max_px) / max_px
        return _png(self._averaged(block, shrink, under=(214, 218, 224)))

    def _averaged(
        self, block: Block, shrink: float, under: tuple[int, ...] | None = None
    ) -> Pixels:
        # Sixteen cells to a pixel give its mean well enough, however large the slide.
        skip = max(int(shrink / 4), 1)
        numbers = self.prepared.numbers[block.slices]
        size = [max(round(side / shrink), 1) for side in numbers.shape[::-1]]
        numbers = numbers[::skip, ::skip]
        weighted = cv2.cvtColor(self._colours(numbers), cv2.COLOR_RGBA2mRGBA)
        if under:
            showing = (255 - weighted[..., 3:]) * (numbers != NONE)[..., None] / 255
            weighted = (weighted + showing * (*under, 255)).astype(np.uint8)
        mean = cv2.resize(weighted, size, interpolation=cv2.INTER_AREA)
        image = cv2.cvtColor(mean, cv2.COLOR_mRGBA2RGBA)
        image[..., 3] = np.sqrt(image[..., 3] * 255.0)  # A rare class must not fade from sight.
        return image

    def _colours(self, numbers: NDArray[np.int32]) -> Pixels:
        """RGBA for each number."""
        image = np.zeros((*numbers.shape, 4), np.uint8)
        if self.predicted and self.view != "borders":
            is_class = self.view != "uncertainty"
            values = (self.predicted.labels if is_class else self.predicted.uncertainty)[numbers]
            image = _palette(self.view).take(values, axis=0)
            image[..., 3] *= numbers != NONE
        return image


def picture(slide: Slide, prepared: Prepared, cell: int) -> bytes:
    """A JPEG of the tissue round a superpixel, in the slide's own colours, with its border."""
    row, column = divmod(cell, prepared.columns)
    block = grown(Block(row, column, row + 1, column + 1), _PICTURE_REACH_CELLS)
    image = cv2.cvtColor(prepared.image(slide, block, _PICTURE_PX_PER_CELL), cv2.COLOR_RGB2BGR)
    in_cells = (outlines(prepared, [cell])[0] + 0.5) / OUTLINE_PX + _PICTURE_REACH_CELLS
    border = [(in_cells * _PICTURE_PX_PER_CELL).astype(np.int32)]
    cv2.polylines(image, border, True, (60, 255, 255), 2, cv2.LINE_AA)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


@cache
def _palette(view: str) -> NDArray[np.uint8]:
    palette = np.zeros((256, 4), np.uint8)
    if view == "uncertainty":
        stops = np.array([rgb(colour) for colour in UNCERTAIN_COLOURS])
        for channel in range(3):
            palette[:, channel] = np.interp(range(256), (48, 144, 224), stops[:, channel])
        palette[:, 3] = np.interp(range(256), (24, 176), (0, 255))
    for label, colour in enumerate(COLOURS):
        if view in ("classes", f"class-{label}"):
            palette[label] = (*rgb(colour), 255)
    return palette


def _png(rgba: Pixels) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes()
