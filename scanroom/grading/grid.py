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


def measured_components(
    where: NDArray[np.bool_], connectivity: int = 8
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The areas numbered from 1, and a row for each: x, y, width, height and count of pixels.

    They are measured along runs. OpenCV's own measuring visits every pixel, at five times the cost.
    """
    count, found = cv2.connectedComponents(where.view(np.uint8), connectivity=connectivity)
    numbers = np.asarray(found, np.int32)
    padded = np.pad(where, ((0, 0), (1, 1))).ravel()
    starts, ends = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).T
    (y, x), lengths = np.divmod(starts, where.shape[1] + 2), ends - starts
    owners = numbers[y, x] - 1
    left, top = np.full((2, count - 1), padded.size)
    right, bottom, size = np.zeros((3, count - 1), np.intp)
    np.minimum.at(left, owners, x)
    np.minimum.at(top, owners, y)
    np.maximum.at(right, owners, x + lengths)
    np.maximum.at(bottom, owners, y + 1)
    np.add.at(size, owners, lengths)
    return numbers, np.stack([left, top, right - left, bottom - top, size], axis=1)
