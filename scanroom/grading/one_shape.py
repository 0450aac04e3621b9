"""Feed a network inputs of one shape only.

A GPU compiles and tunes a network anew for every shape, which takes seconds, and no two blocks
of a slide are alike. Padding costs it a millisecond.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.spec import ModelSpec

Arrays = list[NDArray[np.float32]]
Run = Callable[[NDArray[Any]], Arrays]

BATCH_WINDOWS = 32
TILE_PX = 800
"""Without its context."""


def with_one_shape(run: Run, spec: ModelSpec) -> Run:
    """Gives what `run` gives, but for the cells within `context_px` of an image's far edges."""
    if spec.classifier:
        return lambda windows: _in_a_full_batch(run, windows)
    return lambda image: _in_tiles(run, image, spec.cell_px, spec.context_px // spec.cell_px)


def _in_a_full_batch(run: Run, windows: NDArray[Any]) -> Arrays:
    full = np.resize(windows, (BATCH_WINDOWS, *windows.shape[1:]))
    return [scores[: len(windows)] for scores in run(full)]


def _in_tiles(run: Run, image: NDArray[Any], cell_px: int, margin: int) -> Arrays:
    rows, columns = (px // cell_px for px in image.shape[1:3])
    step = -(-TILE_PX // cell_px)
    side_px = (step + 2 * margin) * cell_px
    wholes: Arrays = []
    for top, left in product(*(range(0, max(n - 2 * margin, 1), step) for n in (rows, columns))):
        cut = image[:, top * cell_px :, left * cell_px :][:, :side_px, :side_px]
        tile = np.zeros((len(image), side_px, side_px, 3), image.dtype)
        tile[:, : cut.shape[1], : cut.shape[2]] = cut
        parts = run(tile)
        wholes = wholes or [np.empty((len(p), rows, columns, p.shape[3]), p.dtype) for p in parts]
        # The tiles above and to the left saw this one's first cells with their context.
        down, across = margin if top else 0, margin if left else 0
        for whole, part in zip(wholes, parts, strict=True):
            kept = part[:, down : rows - top, across : columns - left]
            whole[:, top + down :, left + across :][:, : kept.shape[1], : kept.shape[2]] = kept
    return wholes
