"""A slide's pixels as a model wants them: at its scale and, if it asks, in its colours."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.migration import fit_migration, histogram_intersection, stained
from scanroom.grading.spec import ModelSpec
from scanroom.grading.windows import Reader
from scanroom.slides import Slide

_COLOUR_SAMPLE_PX = 150_000

Likeness = dict[str, dict[str, float]]
"""Histogram intersection with the model's colours in r, g and b, before and after migration."""


def slide_reader(
    slide: Slide, cell_tissue: NDArray[np.uint8], spec: ModelSpec
) -> tuple[Reader, Likeness | None]:
    def read(x: int, y: int, width: int, height: int) -> NDArray[np.uint8]:
        return slide.read(x * spec.um_per_px, y * spec.um_per_px, width, height, spec.um_per_px)

    if not (spec.migrate and spec.colour_reference and cell_tissue.any()):
        return read, None
    sample = _sample(read, cell_tissue, spec)
    migrate = fit_migration(sample, spec.colour_reference)
    likeness = None
    if len(dyed := stained(sample)):
        moments = {"before": dyed, "after": migrate(dyed[:, None])}
        likeness = {k: histogram_intersection(v, spec.colour_reference) for k, v in moments.items()}
    return lambda x, y, width, height: migrate(read(x, y, width, height)), likeness


def _sample(read: Reader, cell_tissue: NDArray[np.uint8], spec: ModelSpec) -> NDArray[np.uint8]:
    """Pixels from boxes spread evenly over the tissue, the fullest where there is a choice."""
    side, size = spec.box_cells, spec.window_px // 2
    fullness = cv2.resize(cell_tissue, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)
    boxes = np.argwhere(fullness >= 0.75 * fullness.max())
    count = min(max(_COLOUR_SAMPLE_PX // size**2, 32), len(boxes))
    chosen = boxes[np.linspace(0, len(boxes) - 1, count).astype(int)] * size
    return np.concatenate([read(x, y, size, size).reshape(-1, 3) for y, x in chosen.tolist()])
