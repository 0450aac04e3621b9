"""Cover the tissue with rectangles that hold as little glass as is worth a separate pass."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# What one more read and one more call of the network cost, in cells' worth of inference.
_OVERHEAD_CELLS = 24
_LAST = 12


class Block(NamedTuple):
    """Rows and columns of a grid; `bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def cells(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)


def plan_blocks(wanted: NDArray[np.bool_], margin: int, max_cells: int) -> list[Block]:
    """Disjoint blocks that hold every wanted cell, none of more than `max_cells`.

    Each block is classified with `margin` cells of context on every side, so a cut pays only when
    it drops more glass than it adds margin.
    """
    planned = []
    pending = [Block(0, 0, *wanted.shape)] if wanted.any() else []
    while pending:
        block = _shrink(wanted, pending.pop())
        cells = wanted[block.slices]
        too_large = block.cells > max_cells
        across, row = _best_cut(cells, margin, too_large)
        down, column = _best_cut(cells.T, margin, too_large)
        if not too_large and min(across, down) >= _cost(len(cells), len(cells.T), margin):
            planned.append(block)
        elif across <= down:
            pending += block._replace(top=block.top + row), block._replace(bottom=block.top + row)
        else:
            cut = block.left + column
            pending += block._replace(left=cut), block._replace(right=cut)
    # Ending on small blocks, the threads finish together. The rest keep their neighbours' tiles.
    return planned[:-_LAST] + sorted(planned[-_LAST:], key=lambda block: -block.cells)


def _cost(height: NDArray[np.intp] | int, width: NDArray[np.intp] | int, margin: int) -> Any:
    return (height + 2 * margin) * (width + 2 * margin) + _OVERHEAD_CELLS


def _shrink(wanted: NDArray[np.bool_], block: Block) -> Block:
    cells = wanted[block.slices]
    rows = block.top + np.flatnonzero(cells.any(axis=1))
    columns = block.left + np.flatnonzero(cells.any(axis=0))
    return Block(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)


def _best_cut(cells: NDArray[np.bool_], margin: int, halve: bool) -> tuple[float, int]:
    """The cheapest cut between two rows: its cost, and the first row below it."""
    rows = np.flatnonzero(cells.any(axis=1))
    if len(rows) < 2:
        return np.inf, 0
    starts = cells.argmax(axis=1)[rows]
    ends = cells.shape[1] - cells[:, ::-1].argmax(axis=1)[rows]
    width_above = np.maximum.accumulate(ends) - np.minimum.accumulate(starts)
    width_below = (np.maximum.accumulate(ends[::-1]) - np.minimum.accumulate(starts[::-1]))[::-1]
    above = _cost(rows[:-1] - rows[0] + 1, width_above[:-1], margin)
    below = _cost(rows[-1] - rows[1:] + 1, width_below[1:], margin)
    imbalance = np.abs(above - below) / (above + below)
    # A block that must be cut is cut near its middle, or it would be shaved a sliver at a time.
    cost = above + below + imbalance * (0.1 * imbalance * cells.size if halve else 0.5)
    best = int(cost.argmin())
    return float(cost[best]), int(rows[best + 1])
