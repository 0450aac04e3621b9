"""A prepared slide's HDF5 file.

`features`  int8 [superpixels, 64], in units of `basis.STEP`
`cells`     each superpixel's cell, as row * columns + column
`sizes`     its area, in pixels of `codes`
`codes`     uint8 [rows * 8, columns * 8]: which of the nine nearest superpixels holds each pixel
`colours`   the slide's Reinhard table
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.blocks import Block
from scanroom.learning.basis import DIMENSIONS, Features
from scanroom.learning.reinhard import Reinhard
from scanroom.learning.superpixels import CELL_PX, OWN_CELL, Codes, owners
from scanroom.learning.tissue import grown, read_block
from scanroom.slides import Pixels, Slide

FILE_NAME = "superpixels.h5"
NONE = -1
"""In place of a superpixel's number, where there is none. It indexes the last row of a table."""

_CHUNK_ROWS, _CHUNK_PX = 1024, 256
_READ_ROWS = 2**18


@dataclass(frozen=True)
class Piece:
    """One block's superpixels."""

    block: Block
    codes: Codes
    cells: NDArray[np.integer]
    sizes: NDArray[Any]
    features: Features


def _open(path: Path, mode: str = "r") -> Any:
    import h5py

    # A file has one writer, and readers only after it. Network shares often cannot lock.
    return h5py.File(path, mode, locking=False)


@contextmanager
def writing(
    path: Path, shape: tuple[int, ...], cell_um: float, mpp: float, colours: Reinhard
) -> Iterator[Callable[[Piece], None]]:
    with _open(path, "w") as file:
        file.attrs.update(superpixel_um=cell_um, mpp=mpp)
        file["colours"] = colours.table
        size = [side * CELL_PX for side in shape]
        chunks = tuple(min(side, _CHUNK_PX) for side in size)
        codes = file.create_dataset(
            "codes", size, "u1", chunks=chunks, fillvalue=OWN_CELL, compression=1
        )
        layout = {"cells": ("i4", ()), "sizes": ("u2", ()), "features": ("i1", (DIMENSIONS,))}
        lists = {
            name: file.create_dataset(
                name, (0, *row), kind, maxshape=(None, *row), chunks=(_CHUNK_ROWS, *row)
            )
            for name, (kind, row) in layout.items()
        }

        def add(piece: Piece) -> None:
            codes[_in_px(piece.block).slices] = piece.codes
            for name, stored in lists.items():
                start = len(stored)
                stored.resize(start + len(piece.cells), axis=0)
                stored[start:] = getattr(piece, name)

        yield add


class Prepared:
    """Superpixels are numbered by their row in the file. No handle is kept open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _open(path) as file:
            self.cell_um = float(file.attrs["superpixel_um"])
            self.mpp = float(file.attrs["mpp"])
            self.rows, self.columns = (int(side) // CELL_PX for side in file["codes"].shape)
            self.cells: NDArray[np.int32] = file["cells"][:]
            self.sizes: NDArray[np.uint16] = file["sizes"][:]
            self.colours = Reinhard(file["colours"][:])

    @property
    def mm2_per_px(self) -> float:
        """Of the map of codes."""
        return (self.cell_um / CELL_PX) ** 2 / 1e6

    @cached_property
    def numbers(self) -> NDArray[np.int32]:
        """[rows, columns]: the number of each cell's superpixel."""
        numbers = np.full(self.rows * self.columns, NONE, np.int32)
        numbers[self.cells] = np.arange(len(self.cells))
        return numbers.reshape(self.rows, self.columns)

    def number_of(self, cell: int) -> int:
        return int(self.numbers.flat[cell]) if 0 <= cell < self.numbers.size else NONE

    def feature_runs(self) -> Iterator[Features]:
        """All features in order, a bounded number at a time."""
        with _open(self.path) as file:
            for start in range(0, len(self.cells), _READ_ROWS):
                yield file["features"][start : start + _READ_ROWS]

    def features(self, numbers: NDArray[np.integer]) -> Features:
        found = np.empty((len(numbers), DIMENSIONS), np.int8)
        chunks, rows = np.divmod(numbers, _CHUNK_ROWS)
        with _open(self.path) as file:
            stored = file["features"]
            for chunk in np.unique(chunks):
                own = chunks == chunk
                found[own] = stored[chunk * _CHUNK_ROWS : (chunk + 1) * _CHUNK_ROWS][rows[own]]
        return found

    def codes(self, block: Block) -> Codes:
        with _open(self.path) as file:
            return _window(file["codes"], _in_px(block), OWN_CELL)

    def number_map(self, block: Block, px_per_cell: int = CELL_PX) -> NDArray[np.int32]:
        """The superpixel at each pixel of a block. `px_per_cell` is a power of two."""
        if px_per_cell == 1:
            return _window(self.numbers, block, NONE)
        zoom, skip = max(px_per_cell // CELL_PX, 1), max(CELL_PX // px_per_cell, 1)
        rows, columns = owners(self.codes(grown(block, 1)), zoom)
        inner = slice(CELL_PX * zoom + skip // 2, -CELL_PX * zoom, skip)
        near = _window(self.numbers, grown(block, 2), NONE)
        return np.asarray(near[rows[inner, inner] + 1, columns[inner, inner] + 1])

    def image(self, slide: Slide, block: Block, px_per_cell: int) -> Pixels:
        """The same pixels as when it was prepared, even if its pixel size was corrected since."""
        return read_block(slide, self.cell_um * slide.info.mpp / self.mpp, block, px_per_cell)


@lru_cache(maxsize=16)
def open_prepared(path: Path) -> Prepared:
    """A file never changes once it is written."""
    return Prepared(path)


def _in_px(block: Block) -> Block:
    return Block(*(edge * CELL_PX for edge in block))


def _window(grid: Any, block: Block, outside: int) -> NDArray[Any]:
    """A block of an array, which may reach past its edges."""
    window = np.full((block.bottom - block.top, block.right - block.left), outside, grid.dtype)
    top, left = max(block.top, 0), max(block.left, 0)
    part = grid[top : max(block.bottom, top), left : max(block.right, left)]
    window[top - block.top :, left - block.left :][: part.shape[0], : part.shape[1]] = part
    return window
