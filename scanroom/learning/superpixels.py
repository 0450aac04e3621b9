"""SLIC (Achanta et al. 2012) on a fixed grid.

Each cell of the grid seeds one superpixel, and a pixel joins its own cell's or one of the eight
around it. So a superpixel is named by its cell, a pixel's membership fits in a `code` from 0 to 8,
and both steps of SLIC become one batched matrix product.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.slides import Pixels

Floats = NDArray[np.float32]
Codes = NDArray[np.uint8]

CELL_PX = 8
"""Pixels along a cell, in the map of codes."""
OWN_CELL = 4

ITERATIONS = 4
COMPACTNESS = 80.0
"""The difference in 8-bit CIELAB that counts as much as one cell of distance."""

_STEPS = [(row, column) for row in range(3) for column in range(3)]
_CODES = np.arange(9, dtype=np.uint8)[:, None]


def segment(lab: Pixels) -> Codes:
    """The code of each pixel of an 8-bit CIELAB image, whose sides are whole cells."""
    colour = cv2.GaussianBlur(lab.astype(np.float32), (0, 0), 1.0)
    rows, columns = lab.shape[0] // CELL_PX, lab.shape[1] // CELL_PX
    points = np.ones((rows, columns, CELL_PX**2, 6), np.float32)
    points[..., :3] = (_by_cell(colour) - 128) / COMPACTNESS
    points[..., 3:5] = (np.indices((CELL_PX, CELL_PX)).reshape(2, -1).T + 0.5) / CELL_PX - 0.5
    # Places are measured from a cell's middle, so they shift by a step when seen from another.
    shifts = np.zeros((9, 5), np.float32)
    shifts[:, 3:] = np.array(_STEPS) - 1
    transposed = np.ascontiguousarray(points.swapaxes(2, 3))
    centres = transposed[:, :, :5].mean(axis=3)
    for _ in range(ITERATIONS):
        members = _nearest(centres, shifts, transposed).astype(np.float32)
        sums = members @ points
        sums[..., :5] -= sums[..., 5:] * shifts
        totals = _gather(sums)
        np.divide(totals[..., :5], totals[..., 5:], out=centres, where=totals[..., 5:] > 0)
    codes = (_nearest(centres, shifts, transposed) * _CODES).max(axis=2)
    by_row = codes.reshape(rows, columns, CELL_PX, CELL_PX).swapaxes(1, 2)
    return np.asarray(by_row.reshape(lab.shape[:2]))


def pool(codes: Codes, values: Floats) -> tuple[Floats, Floats]:
    """Each superpixel's mean of `values` [h, w, d], and its number of pixels, by cell."""
    members = (_by_cell(codes[..., None]).swapaxes(2, 3) == _CODES).astype(np.float32)
    sizes = _gather(members.sum(axis=3, keepdims=True))
    means = _gather(members @ _by_cell(values)) / np.maximum(sizes, 1)
    return np.asarray(means, np.float32), sizes[..., 0]


def owners(codes: Codes, zoom: int = 1) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and column of the cell whose superpixel holds each pixel.

    With a `zoom`, the map is enlarged and its borders are rounded.
    """
    row = np.arange(codes.shape[0])[:, None] // CELL_PX
    column = np.arange(codes.shape[1])[None] // CELL_PX
    down, across = row + codes // 3 - 1, column + codes % 3 - 1
    if zoom == 1:
        return down, across
    # No two of the nine superpixels that can hold a pixel have the same row and column modulo 3.
    shares = np.eye(9, dtype=np.float32)[down % 3 * 3 + across % 3]
    shares = cv2.resize(shares, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    down, across = np.divmod(shares.argmax(axis=2), 3)
    row, column = row.repeat(zoom, axis=0), column.repeat(zoom, axis=1)
    return row + (down - row + 1) % 3 - 1, column + (across - column + 1) % 3 - 1


def _nearest(centres: Floats, shifts: Floats, transposed: Floats) -> NDArray[np.bool_]:
    """[rows, columns, 9, pixels of a cell]: whether that neighbour's centre is the nearest."""
    rows, columns = centres.shape[:2]
    far = np.pad(centres, ((1, 1), (1, 1), (0, 0)), constant_values=1e3)
    near = np.stack([far[r : r + rows, c : c + columns] for r, c in _STEPS], axis=2) + shifts
    length = np.einsum("...i,...i", near, near)[..., None]
    distances = np.concatenate([-2 * near, length], axis=3) @ transposed
    return np.asarray(distances == distances.min(axis=2, keepdims=True))


def _gather(sums: Floats) -> Floats:
    """Add what each cell holds for its nine neighbours, [rows, columns, 9, d], into theirs."""
    rows, columns, _, depth = sums.shape
    totals = np.zeros((rows + 2, columns + 2, depth), np.float32)
    for code, (row, column) in enumerate(_STEPS):
        totals[row : row + rows, column : column + columns] += sums[:, :, code]
    return totals[1:-1, 1:-1]


def _by_cell(image: Pixels) -> Pixels:
    height, width, depth = image.shape
    cells = image.reshape(height // CELL_PX, CELL_PX, width // CELL_PX, CELL_PX, depth)
    return cells.swapaxes(1, 2).reshape(height // CELL_PX, width // CELL_PX, CELL_PX**2, depth)
