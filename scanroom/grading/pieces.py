"""The separate pieces of tissue on a slide, each with a line along its middle."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from scanroom.grading.grid import coverage, grid_shape
from scanroom.slides import Mask

_UM_PER_PX = 30.0
_CRACK_PX = 3
_MIN_PIECE_MM2 = 0.05
_STEP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_STEP_PX = 2

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Piece:
    """In µm. The centreline runs from tip to tip, so its length follows a bent core."""

    outline: shapely.Polygon
    centreline: shapely.LineString

    def tips(self) -> list[tuple[Points, Points]]:
        """Each end, and the unit vector in which it points."""
        line, length = self.centreline, self.centreline.length
        inward = min(length / 2, 1000)
        ends = shapely.line_interpolate_point(line, [0, inward, length, length - inward])
        start, after, end, before = shapely.get_coordinates(ends)
        return [(start, unit(start - after)), (end, unit(end - before))]


def find_pieces(tissue: Mask, limit: int) -> list[Piece] | None:
    """None if there are more than `limit`. Specks are left out."""
    filled = coverage(tissue, _UM_PER_PX, grid_shape(tissue, _UM_PER_PX)) >= 128
    crack = np.ones((_CRACK_PX, _CRACK_PX), np.uint8)
    closed = cv2.morphologyEx(filled.astype(np.uint8), cv2.MORPH_CLOSE, crack)
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    large = [c for c in contours if cv2.contourArea(c) * _UM_PER_PX**2 >= _MIN_PIECE_MM2 * 1e6]
    return [_piece(np.asarray(c, np.int32)[:, 0]) for c in large] if len(large) <= limit else None


def unit(vector: Points) -> Points:
    return vector / max(float(np.hypot(*vector)), 1e-9)


def long_axis(points: Points) -> Points:
    """The direction of a set of points' greatest extent."""
    _, (width, height), degrees = cv2.minAreaRect(points.astype(np.float32))
    angle = np.radians(degrees if width >= height else degrees + 90)
    return np.array([np.cos(angle), np.sin(angle)])


def _piece(contour: NDArray[np.int32]) -> Piece:
    corner = contour.min(axis=0)
    inside = np.zeros((contour.max(axis=0) - corner + 1)[::-1], np.uint8)
    cv2.fillPoly(inside, [contour - corner], 1)
    middle = (_middle(inside) + corner + 0.5) * _UM_PER_PX
    # A contour runs through the centres of the outermost pixels.
    border = shapely.LinearRing((contour + 0.5) * _UM_PER_PX).simplify(_UM_PER_PX / 2)
    widened = border.buffer(_UM_PER_PX / 2, quad_segs=1)
    outline = shapely.Polygon(shapely.get_exterior_ring(widened))

    reach = outline.length
    before = middle[0] + reach * unit(middle[0] - middle[1])
    after = middle[-1] + reach * unit(middle[-1] - middle[-2])
    extended = shapely.LineString([before, *middle, after])
    along = shapely.line_locate_point(extended, shapely.points(outline.exterior.coords))
    stops = np.linspace(along.min(), along.max(), 4 * len(middle))
    return Piece(outline, shapely.LineString(_at(extended, stops)))


def _at(line: shapely.LineString, distances: Points) -> Points:
    return shapely.get_coordinates(shapely.line_interpolate_point(line, distances))


def _middle(inside: NDArray[np.uint8]) -> Points:
    """Centres of slices across the piece, in order, found by walking from one tip to the other."""
    rows, columns = np.nonzero(inside)
    points = np.stack([columns, rows], axis=1).astype(np.float64)
    steps = _steps_from(inside, rows[0], columns[0])[rows, columns]
    tip = steps.argmax()
    steps = _steps_from(inside, rows[tip], columns[tip])[rows, columns]
    width_steps = len(points) / (steps.max() + 1) / _STEP_PX**2
    slices = int((steps.max() + 1) / width_steps)
    if slices < 4:
        return np.asarray(points.mean(axis=0) + np.outer([-1, 1], long_axis(points)))
    number = steps * slices // (steps.max() + 1)
    sums = np.stack([np.bincount(number, axis) for axis in points.T], axis=1)
    # The first and last slices fan out from a corner, and would pull the line towards it.
    return np.asarray(sums / np.maximum(np.bincount(number), 1)[:, None])[1:-1]


def _steps_from(inside: NDArray[np.uint8], row: int, column: int) -> NDArray[np.int32]:
    """How many steps within the piece each pixel is from the given one."""
    reached = np.zeros_like(inside)
    reached[row, column] = 1
    rounds_reached = np.zeros(inside.shape, np.int32)
    count = rounds = 0
    while (now := cv2.countNonZero(reached)) > count:
        count, rounds = now, rounds + 1
        rounds_reached += reached
        reached = np.asarray(cv2.dilate(reached, _STEP), np.uint8) & inside
    return rounds - rounds_reached
