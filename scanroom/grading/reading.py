"""A slide's pixels as a model wants them: at its scale and, if it asks, in its colours."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.migration import fit_migration
from scanroom.grading.spec import ModelSpec
from scanroom.grading.windows import Reader
from scanroom.slides import Slide

_COLOUR_SAMPLE_PX = 150_000


def slide_reader(slide: Slide, cell_tissue: NDArray[np.uint8], spec: ModelSpec) -> Reader:
    def read(x: int, y: int, width: int, height: int) -> NDArray[np.uint8]:
        return slide.read(x * spec.um_per_px, y * spec.um_per_px, width, height, spec.um_per_px)

    if not (spec.migrate and spec.colour_reference and cell_tissue.any()):
        return read
    migrate = fit_migration(_sample(read, cell_tissue, spec), spec.colour_reference)
    return lambda x, y, width, height: migrate(read(x, y, width, height))


def _sample(read: Reader, cell_tissue: NDArray[np.uint8], spec: ModelSpec) -> NDArray[np.uint8]:
    """Pixels from boxes spread evenly over the tissue, the fullest where there is a choice."""
    side, size = spec.box_cells, spec.window_px // 2
    fullness = cv2.resize(cell_tissue, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)
    boxes = np.argwhere(fullness >= 0.75 * fullness.max())
    count = min(max(_COLOUR_SAMPLE_PX // size**2, 32), len(boxes))
    chosen = boxes[np.linspace(0, len(boxes) - 1, count).astype(int)] * size
    return np.concatenate([read(x, y, size, size).reshape(-1, 3) for y, x in chosen.tolist()])
