"""Marker pen: wide strokes in a colour that no stain has. Margin ink is too narrow to count.

Each ink is found by an unmistakable core. Its paler edge, and its course over tissue, are of
colours that stains can have too, so they count only where they join a core.
"""

import cv2
import numpy as np

from scanroom.qc.overview import OD_UNIT, Overview
from scanroom.qc.shapes import Pieces, Where, closed, grow, opened, pieces_where

_COLOURED_UM, _RED_UM, _BLACK_UM = 45, 70, 110
"""Half the least width of a stroke. Blood is red too, and the edge of a coverslip is black."""
_MIN_LENGTH_UM = 250
_FRINGE_UM = 100
_TEXTURE_SHOWS_UM = 20
"""Coarser than this, tissue is as smooth as ink."""


def find_pen(overview: Overview) -> Where:
    return _green_or_blue(overview) | _red(overview) | _black(overview)


def _green_or_blue(overview: Overview) -> Where:
    red, green, blue, um_per_px = overview.red, overview.green, overview.blue, overview.um_per_px
    cool = (red > green + (green >> 3)) & (red - green > 0.03 * OD_UNIT)
    if not opened(cool, _COLOURED_UM / 2, um_per_px).any():
        return np.zeros(cool.shape, np.bool_)
    clear = cool & (red - green > 0.08 * OD_UNIT)
    # A haematoxylin counterstain can be as blue as thin ink, but it is grainy with nuclei.
    thin = (red > green + (green >> 1)) & _smooth(overview)
    deep_blue = (green > 2 * blue) & (red > 0.8 * OD_UNIT)
    core = closed(clear & (thin | deep_blue | (blue * 10 > green * 7)), 8, um_per_px)
    strokes = _strokes(core, _COLOURED_UM, um_per_px)
    if not strokes.any():
        return strokes
    as_dense = red > np.median(red[strokes]) * 0.4
    return _completed(strokes, (cool & as_dense) | core, cool, um_per_px)


def _red(overview: Overview) -> Where:
    """Eosin lets much more blue through. Blood does not, so a wide clot can count as ink."""
    red, green, blue = overview.red, overview.green, overview.blue
    core = (green > 0.5 * OD_UNIT) & (blue * 3 > green * 2) & (red * 4 < green)
    if not _strokes(core, _RED_UM, overview.um_per_px).any():
        return core & False
    # A drying pen leaves streaks, which are known by the colour of its one wide stroke.
    ink = (green > 0.35 * OD_UNIT) & (blue * 5 > green * 3) & (red * 3 < green)
    pieces = Pieces(ink, overview.um_per_px)
    return pieces.keep(pieces.touch(core) & (pieces.length_um >= _MIN_LENGTH_UM))


def _black(overview: Overview) -> Where:
    grey = overview.colour * 2 < overview.palest
    not_dab = overview.blue * 3 < overview.red * 4
    strokes = _strokes(
        grey & not_dab & (overview.palest > 0.7 * OD_UNIT), _BLACK_UM, overview.um_per_px
    )
    if not strokes.any():
        return strokes
    grey_or_brown = (grey | (overview.blue >= overview.green)) & (overview.palest > 0.2 * OD_UNIT)
    return _completed(strokes, grey_or_brown, grey_or_brown, overview.um_per_px)


def _strokes(core: Where, half_width_um: float, um_per_px: float) -> Where:
    wide = opened(core, half_width_um, um_per_px)
    return pieces_where(wide, um_per_px, lambda p: p.length_um >= _MIN_LENGTH_UM)


def _completed(strokes: Where, body: Where, edge: Where, um_per_px: float) -> Where:
    """With every wide piece of `body` that they join, and the `edge` beside those."""
    wide = opened(closed(body, 16, um_per_px), _COLOURED_UM, um_per_px)
    strokes = strokes | pieces_where(wide, um_per_px, lambda p: p.touch(strokes))
    return strokes | (grow(strokes, _FRINGE_UM, um_per_px) & edge)


def _smooth(overview: Overview) -> Where:
    if overview.um_per_px > _TEXTURE_SHOWS_UM:
        return np.ones(overview.red.shape, np.bool_)
    grain = cv2.blur(cv2.absdiff(overview.red, cv2.blur(overview.red, (3, 3))) * 16, (5, 5))
    smooth: Where = grain < overview.red + 16
    return smooth
