"""Morphology on boolean maps, with sizes in micrometres."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.grid import measured_components
from scanroom.slides import Pixels

Where = NDArray[np.bool_]

_MAX_KERNEL_RADIUS_PX = 4
_BRIDGE_REACH_PX = 32


def grow(where: Where, radius_um: float, um_per_px: float) -> Where:
    radius_px = round(radius_um / um_per_px)
    if radius_px == 0 or not where.any():
        return where
    if radius_px > _MAX_KERNEL_RADIUS_PX:  # Costs the same for any radius.
        return cv2.distanceTransform((~where).view(np.uint8), cv2.DIST_L2, 3) <= radius_px
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return cv2.dilate(where.view(np.uint8), disc).view(np.bool_)


def shrink(where: Where, radius_um: float, um_per_px: float) -> Where:
    return ~grow(~where, radius_um, um_per_px) if where.any() else where


def closed(where: Where, radius_um: float, um_per_px: float) -> Where:
    """With gaps narrower than twice the radius filled."""
    return shrink(grow(where, radius_um, um_per_px), radius_um, um_per_px)


def opened(where: Where, radius_um: float, um_per_px: float) -> Where:
    """Without what is narrower than twice the radius."""
    return grow(shrink(where, radius_um, um_per_px), radius_um, um_per_px) & where


def bridged(where: Where, gap_um: float, um_per_px: float) -> Where:
    """What lies on a short straight line between two parts. Closing would pinch a narrow core."""
    step = max(1, round(gap_um / um_per_px / (2 * _BRIDGE_REACH_PX)))
    reach = max(1, round(gap_um / um_per_px / step / 2))
    coarse = np.pad(where[step // 2 :: step, step // 2 :: step], reach).view(np.uint8)
    bridges: Pixels = np.zeros_like(coarse)
    for angle in np.linspace(0, np.pi, 8, endpoint=False):
        line = np.zeros((2 * reach + 1,) * 2, np.uint8)
        along = np.arange(-reach, reach + 1)
        line[tuple(reach + np.round(along * f(angle)).astype(int) for f in (np.sin, np.cos))] = 1
        bridges |= cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, line)
    return resampled(bridges[reach:, reach:] > 0, step, 1, where.shape)


class Pieces:
    """The connected pieces of a map. Each array has one entry per piece."""

    def __init__(self, where: Where, um_per_px: float) -> None:
        self._labels, measures = measured_components(where)
        left, top, width, height, count = measures.T.astype(np.float64)
        self.box_um = np.stack([left, top, width, height], axis=1) * um_per_px
        self.area_um2 = count * um_per_px**2
        self.length_um = np.hypot(width, height) * um_per_px
        self.box_fill = count / (width * height)
        rows, columns = where.shape
        self.enclosed = (left > 0) & (top > 0) & (left + width < columns) & (top + height < rows)

    def touch(self, other: Where) -> Where:
        return np.bincount(self._labels[other], minlength=len(self.area_um2) + 1)[1:] > 0

    def total(self, values: Pixels) -> Pixels:
        inside = self._labels > 0
        return np.bincount(self._labels[inside], values[inside], len(self.area_um2) + 1)[1:]

    def keep(self, chosen: Where) -> Where:
        return np.concatenate([[False], chosen])[self._labels]


def pieces_where(where: Where, um_per_px: float, test: Callable[[Pieces], Where]) -> Where:
    if not where.any():
        return where
    pieces = Pieces(where, um_per_px)
    return pieces.keep(test(pieces))


def resampled(values: Pixels, from_um: float, to_um: float, shape: tuple[int, ...]) -> Pixels:
    """A grid that starts at the slide's origin, on another that does: the nearest value."""
    rows, columns = (
        np.minimum(((np.arange(size) + 0.5) * to_um / from_um).astype(np.intp), had - 1)
        for size, had in zip(shape, values.shape, strict=True)
    )
    nearest: Pixels = values.take(rows, axis=0).take(columns, axis=1)
    return nearest
