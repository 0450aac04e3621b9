"""A slide's tissue on the grid of superpixels, in normalised colours."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block
from scanroom.grading.grid import coverage
from scanroom.learning.reinhard import Reinhard
from scanroom.learning.superpixels import CELL_PX, Codes, segment
from scanroom.slides import Mask, Pixels, Slide

MARGIN_CELLS = 2
"""Read round every block, so that superpixels and features do not show where it ends."""
MAX_CELLS = 40_000_000

_COLOUR_SQUARES, _COLOUR_SQUARE_CELLS = 48, 8


def grown(block: Block, cells: int = MARGIN_CELLS) -> Block:
    return Block(block.top - cells, block.left - cells, block.bottom + cells, block.right + cells)


def read_block(slide: Slide, cell_um: float, block: Block, px_per_cell: int) -> Pixels:
    width, height = (block.right - block.left), (block.bottom - block.top)
    corner_um = block.left * cell_um, block.top * cell_um
    return slide.read(*corner_um, width * px_per_cell, height * px_per_cell, cell_um / px_per_cell)


def squares(wanted: NDArray[np.bool_], side: int, count: int) -> list[Block]:
    """Up to `count` squares of a grid, spread evenly over the wanted cells."""
    rows, columns = np.nonzero(wanted)
    across = -(-wanted.shape[1] // side)
    ordered = np.sort(rows // side * across + columns // side)
    chosen = np.unique(ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)])
    height, width = wanted.shape
    corners = (np.array(np.divmod(chosen, across)).T * side).tolist()
    return [Block(y, x, min(y + side, height), min(x + side, width)) for y, x in corners]


@dataclass(frozen=True)
class Tissue:
    slide: Slide
    cell_um: float
    wanted: NDArray[np.bool_]
    """The cells that seed a superpixel."""
    colours: Reinhard

    @classmethod
    def find(cls, slide: Slide, mask: Mask, cell_um: float) -> Tissue:
        info = slide.info
        shape = math.ceil(info.height_um / cell_um), math.ceil(info.width_um / cell_um)
        if math.prod(shape) > MAX_CELLS:
            raise ScanroomError(
                f"{info.name}: over {MAX_CELLS:,} superpixels of {cell_um:g} µm fit on it. "
                "Check its pixel size, or use larger superpixels."
            )
        wanted = coverage(mask, cell_um, shape) >= 96
        if not wanted.any():
            raise ScanroomError(f"{info.name}: QC found no usable tissue. Rescan it.")
        px_per_cell, sample = 2 * CELL_PX, []
        for square in squares(wanted, _COLOUR_SQUARE_CELLS, _COLOUR_SQUARES):
            inside = wanted[square.slices].repeat(px_per_cell, 0).repeat(px_per_cell, 1)
            sample.append(read_block(slide, cell_um, square, px_per_cell)[inside])
        return cls(slide, cell_um, wanted, Reinhard.fit(np.concatenate(sample)))

    def cut(self, block: Block, px_per_cell: int) -> tuple[Pixels, Codes, NDArray[np.bool_]]:
        """A block with its margin: normalised CIELAB, codes, and the block's own wanted cells."""
        outer = grown(block)
        lab = self.colours.lab(read_block(self.slide, self.cell_um, outer, px_per_cell))
        shrink = CELL_PX / px_per_cell
        codes = segment(cv2.resize(lab, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA))
        wanted = np.pad(self.wanted[block.slices], MARGIN_CELLS)
        # A tile that could not be decoded reads as glass, and must not be given a class.
        for box in self.slide.damaged:
            x, y, width, height = (length_um / self.cell_um for length_um in box)
            top, left = y - outer.top, x - outer.left
            ends = np.floor([top, left]), np.ceil([top + height, left + width])
            wanted[Block(*np.concatenate(ends).clip(0).astype(int)).slices] = False
        return lab, codes, wanted
