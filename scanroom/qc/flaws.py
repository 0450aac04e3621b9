"""Flaws that show in the overview: glass edges, folds, blank tiles, and a scan cut short."""

import math

import numpy as np

from scanroom.qc.overview import OD_UNIT, Overview
from scanroom.qc.shapes import Pieces, Where, closed, grow, opened, pieces_where
from scanroom.slides import Box

_MIN_EDGE_UM = 250
_LARGEST_FIELD_UM = 2500
_MIN_FOLD_UM = 250
_FOLD_DENSITY = 1.8
"""Times the upper quartile of the tissue's. A fold is two or three layers thick."""


def find_glass_edges(overview: Overview) -> Where:
    """The rim of a bubble or coverslip refracts light away, and draws a long colourless line."""
    dark = (overview.palest > 0.15 * OD_UNIT) & (overview.colour * 4 < overview.palest)
    return pieces_where(dark, overview.um_per_px, lambda p: p.length_um >= _MIN_EDGE_UM)


def find_dirt(overview: Overview) -> Where:
    """Dark, colourless and larger than a nucleus."""
    dark = (overview.palest > 0.5 * OD_UNIT) & (overview.colour * 3 < overview.palest)
    return opened(dark, 16, overview.um_per_px)


def find_folds(overview: Overview, stain: Where) -> Where:
    """Long bands that are denser in every colour, and keep the tissue's hue.

    Crowded nuclei are dense too, but bluer. They may be tumour, so doubt counts against a fold.
    """
    dense = stain & (overview.green > 0.45 * OD_UNIT)
    if not dense.any():
        return dense
    red, green, blue = (d[stain][::7] for d in (overview.red, overview.green, overview.blue))
    dense &= overview.green > _FOLD_DENSITY * np.percentile(green, 75)
    dense &= overview.blue > _FOLD_DENSITY * np.percentile(blue, 75)
    bands = pieces_where(
        opened(closed(dense, 8, overview.um_per_px), 16, overview.um_per_px),
        overview.um_per_px,
        lambda p: (p.length_um >= _MIN_FOLD_UM) & (p.length_um**2 > 4 * p.area_um2),
    )
    usual_hue = red.sum() / max(green.sum(), 1)
    return pieces_where(
        bands,
        overview.um_per_px,
        lambda p: p.total(overview.red) < (usual_hue + 0.1) * p.total(overview.green),
    )


def find_blank_tiles(overview: Overview, stain: Where) -> Where:
    """Holes in the tissue with straight, upright sides, and nothing at all inside.

    A lumen is round, and fills about 79% of its box.
    """
    um_per_px = overview.um_per_px
    holes = opened(~closed(stain, 8, um_per_px), 16, um_per_px)
    pieces = Pieces(holes, um_per_px)
    chosen = pieces.enclosed & (pieces.box_fill > 0.85)
    chosen &= pieces.box_um[:, 2:].min(axis=1) > 6 * um_per_px
    blank = np.zeros_like(stain)
    for box in (pieces.box_um[chosen] / um_per_px).round().astype(int).tolist():
        x, y, width, height = box
        # The corners of a lumen's box hold tissue.
        inside = overview.rgb[y + 1 : y + height - 1, x + 1 : x + width - 1, 1]
        low, high = np.percentile(inside, [3, 97])
        blank[y : y + height, x : x + width] |= high - low <= 2
    return blank


def paint_boxes(boxes: list[Box], overview: Overview) -> Where:
    where = np.zeros(overview.red.shape, np.bool_)
    for box in boxes:
        where[_slices(box, overview.um_per_px)] = True
    return where


def find_cut_off(tissue: Where, bounds: Box, um_per_px: float) -> tuple[Where, float]:
    """Tissue at the edge of the scanned area, and the length in mm along which it touches.

    A field photographed within the tissue touches nearly all round, and is meant to.
    """
    scanned = _slices(bounds, um_per_px)
    rim = np.zeros_like(tissue)
    rim[scanned] = True
    rim[scanned][2:-2, 2:-2] = False  # Two deep: the last pixel may be mostly padding.
    rim[scanned][[0, -1]] = rim[scanned][:, [0, -1]] = False
    touching = rim & tissue
    count = int(np.count_nonzero(touching))
    if max(bounds[2:]) < _LARGEST_FIELD_UM and count > np.count_nonzero(rim) / 2:
        return touching & False, 0
    return grow(touching, 32, um_per_px) & tissue, count * um_per_px / 1000


def _slices(box: Box, um_per_px: float) -> tuple[slice, slice]:
    x, y, width, height = (length / um_per_px for length in box)
    return slice(max(0, int(y)), math.ceil(y + height)), slice(max(0, int(x)), math.ceil(x + width))
