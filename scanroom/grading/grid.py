"""Move between grids that share the slide's origin."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.slides import Mask


def grid_shape(mask: Mask, um_per_px: float) -> tuple[int, int]:
    """Rows and columns of the grid that covers the mask."""
    rows, columns = (math.ceil(n * mask.um_per_px / um_per_px - 1e-9) for n in mask.pixels.shape)
    return rows, columns


def coverage(mask: Mask, um_per_px: float, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """How much of each square of the grid the mask fills, from 0 to 255."""
    scale = mask.um_per_px / um_per_px
    padded = np.zeros([math.ceil((n + 1) / scale) + 1 for n in shape], np.uint8)
    rows, columns = np.minimum(padded.shape, mask.pixels.shape)
    padded[:rows, :columns][mask.pixels[:rows, :columns]] = 255
    scaled = cv2.resize(padded, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(scaled[: shape[0], : shape[1]], np.uint8)


def components(where: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Number the connected areas from 1. Corners connect."""
    return np.asarray(cv2.connectedComponents(where.astype(np.uint8))[1], np.int32)
