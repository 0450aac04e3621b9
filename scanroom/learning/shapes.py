"""Between superpixels and what a person sees or draws."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.annotations import Region, label_mask
from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block
from scanroom.learning.classes import class_key
from scanroom.learning.prepared import NONE, Prepared
from scanroom.learning.superpixels import CELL_PX

OUTLINE_PX = 32
"""Outlines are in 32nds of a cell, from the corner of their own."""
MAX_STROKE_CELLS = 512

_TRACED_TOGETHER = 8


def under_stroke(
    prepared: Prepared, points: Sequence[tuple[float, float]], radius: float
) -> list[int]:
    """The cells of the superpixels that a brush touches. Its path and radius are in cells."""
    path = np.array(points)
    (left, top), (right, bottom) = path.min(axis=0) - radius, path.max(axis=0) + radius
    if max(right - left, bottom - top) > MAX_STROKE_CELLS:
        raise ScanroomError("That stroke covers too much tissue. Zoom in to paint.")
    block = Block(*np.floor([top, left, bottom + 1, right + 1]).astype(int).tolist())
    px_per_cell = OUTLINE_PX if block.cells <= 256 else CELL_PX
    numbers = prepared.number_map(block, px_per_cell)
    line = ((path - (block.left, block.top)) * px_per_cell).astype(np.int32)
    brush = np.zeros(numbers.shape, np.uint8)
    cv2.polylines(brush, [np.r_[line[:1], line]], False, 1, round(2 * radius * px_per_cell) or 1)
    touched = np.unique(numbers[brush > 0])
    return [int(cell) for cell in prepared.cells[touched[touched != NONE]]]


def outlines(prepared: Prepared, cells: Sequence[int]) -> list[NDArray[np.int8]]:
    """Each superpixel's border, as rows of x and y."""
    found = {}
    places = {cell: divmod(cell, prepared.columns) for cell in cells}
    groups: dict[tuple[int, int], list[int]] = {}
    for cell, (row, column) in places.items():
        groups.setdefault((row // _TRACED_TOGETHER, column // _TRACED_TOGETHER), []).append(cell)
    for group in groups.values():
        rows, columns = zip(*(places[cell] for cell in group), strict=True)
        top, left = min(rows), min(columns)
        block = Block(top - 1, left - 1, max(rows) + 2, max(columns) + 2)
        numbers = prepared.number_map(block, OUTLINE_PX)
        for cell, row, column in zip(group, rows, columns, strict=True):
            near = numbers[(row - top) * OUTLINE_PX :, (column - left) * OUTLINE_PX :]
            inside = near[: 3 * OUTLINE_PX, : 3 * OUTLINE_PX] == prepared.number_of(cell)
            found[cell] = (_border(inside) - OUTLINE_PX).astype(np.int8)
    return [found[cell] for cell in cells]


def _border(inside: NDArray[np.bool_]) -> NDArray[np.int32]:
    pieces = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not pieces:  # A superpixel of a pixel or two is lost when borders are rounded.
        return np.array([(46, 46), (50, 46), (50, 50), (46, 50)], np.int32)
    largest = max(pieces, key=cv2.contourArea)
    return np.asarray(cv2.approxPolyDP(largest, 0.9, True), np.int32).reshape(-1, 2)


def annotated_cells(
    regions: Sequence[Region], classes: Sequence[str], shape: tuple[int, int], cell_px: float
) -> NDArray[np.uint8]:
    """For each cell, 1 + the class of the region that holds all four of its corners, or else 0.

    A region that a model suggested and nobody checked is no ground truth.
    """
    numbers = {class_key(name): number for number, name in enumerate(classes, 1)}
    drawn = [region for region in regions if not region.suggested]
    codes = {region.label: numbers.get(class_key(region.label), 0) for region in drawn}
    lattice, origin = (shape[0] + 1, shape[1] + 1), (-cell_px / 2, -cell_px / 2)
    at = label_mask(drawn, codes, shape=lattice, step_px=cell_px, origin_px=origin)
    first = at[:-1, :-1]
    return np.asarray(
        first * ((first == at[1:, 1:]) & (first == at[1:, :-1]) & (first == at[:-1, 1:]))
    )
