"""Marker pen: wide strokes in a colour that no stain has. Margin ink is too narrow to count."""

from scanroom.qc.overview import OD_UNIT, Overview
from scanroom.qc.shapes import Where, grow, opened, pieces_where

_MIN_HALF_WIDTH_UM = 40
_MIN_LENGTH_UM = 200
_FRINGE_UM = 120


def find_pen(overview: Overview) -> Where:
    red, green, blue, um_per_px = overview.red, overview.green, overview.blue, overview.um_per_px
    grey = overview.colour * 2 < overview.palest
    # Each ink has an unmistakable core, and a paler fringe that counts only beside a core.
    inks = [
        (  # green and blue
            ((red > green + green // 2) & (red - green > 0.08 * OD_UNIT))
            | ((red > green) & (green > 2 * blue) & (red > 0.8 * OD_UNIT)),
            lambda: (red > green + green // 8) & (red - green > 0.02 * OD_UNIT),
        ),
        (  # red: eosin lets much more blue through
            (green > 0.5 * OD_UNIT) & (blue * 3 > green * 2) & (red * 4 < green),
            lambda: (green > 0.3 * OD_UNIT) & (blue * 5 > green * 3) & (red * 3 < green),
        ),
        (  # black
            grey & (overview.palest > 0.7 * OD_UNIT),
            lambda: grey & (overview.palest > 0.2 * OD_UNIT),
        ),
    ]
    pen = grey & False
    for core, fringe in inks:
        wide = opened(core, _MIN_HALF_WIDTH_UM, um_per_px)
        strokes = pieces_where(wide, um_per_px, lambda p: p.length_um >= _MIN_LENGTH_UM)
        if strokes.any():
            pen |= strokes | (grow(strokes, _FRINGE_UM, um_per_px) & fringe())
    return pen
