"""Flaws that show in the overview: glass edges, folds, blank tiles, and a scan cut short."""

import math

import numpy as np

from scanroom.qc.overview import OD_UNIT, Overview
from scanroom.qc.shapes import Where, closed, grow, opened, pieces_where
from scanroom.slides import Box

_MIN_EDGE_UM = 250
_MIN_FOLD_UM = 250
_FOLD_DENSITY = 1.8
"""Times the upper quartile of the tissue's. A fold is two or three layers thick."""


def find_glass_edges(overview: Overview) -> Where:
    """The rim of a bubble or a coverslip refracts light away, and draws a long line of no colour."""
    dark = (overview.palest > 0.15 * OD_UNIT) & (overview.colour * 4 < overview.palest)
    return pieces_where(dark, overview.um_per_px, lambda p: p.length_um >= _MIN_EDGE_UM)


def find_folds(overview: Overview, stain: Where) -> Where:
    """Long bands that are denser in every colour. Crowded nuclei are so mainly in red."""
    if not stain.any():
        return stain
    dense = stain & (overview.green > 0.45 * OD_UNIT)
    for density in (overview.green, overview.blue):
        dense &= density > _FOLD_DENSITY * np.percentile(density[stain][::7], 75)
    return pieces_where(
        opened(dense, 16, overview.um_per_px),
        overview.um_per_px,
        lambda p: (p.length_um >= _MIN_FOLD_UM) & (p.length_um**2 > 4 * p.area_um2),
    )


def find_blank_tiles(overview: Overview, stain: Where) -> Where:
    """Holes in the tissue with straight, upright sides. A lumen is round, and fills 79% of its box."""
    holes = opened(~closed(stain, 8, overview.um_per_px), 8, overview.um_per_px)
    return pieces_where(
        holes,
        overview.um_per_px,
        lambda p: (
            p.enclosed & (p.box_fill > 0.9) & (p.box_um[:, 2:].min(axis=1) > 7 * overview.um_per_px)
        ),
    )


def paint_boxes(boxes: list[Box], overview: Overview) -> Where:
    where = np.zeros(overview.red.shape, np.bool_)
    for box in boxes:
        where[_slices(box, overview.um_per_px)] = True
    return where


def find_cut_off(tissue: Where, bounds: Box, um_per_px: float) -> tuple[Where, float]:
    """Tissue at the edge of the scanned area, and the length in mm along which it touches."""
    scanned = _slices(bounds, um_per_px)
    rim = np.zeros_like(tissue)
    rim[scanned] = True
    rim[scanned][2:-2, 2:-2] = False  # Two deep: the last pixel may be mostly padding.
    rim[scanned][[0, -1]] = rim[scanned][:, [0, -1]] = False
    touching = rim & tissue
    return grow(touching, 32, um_per_px) & tissue, int(touching.sum()) * um_per_px / 1000


def _slices(box: Box, um_per_px: float) -> tuple[slice, slice]:
    x, y, width, height = (length / um_per_px for length in box)
    return slice(max(0, int(y)), math.ceil(y + height)), slice(max(0, int(x)), math.ceil(x + width))
