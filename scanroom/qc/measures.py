"""The five measures of A!MagQC, on one 256 px tile in optical density (or its DAPI signal)."""

from typing import NamedTuple

import cv2
import numpy as np

from scanroom.slides import Pixels

TILE_PX = 256
CELLS = 8
"""Focus is measured on this many cells along a tile's side, to place the edge of a blur."""

_MAX_OD = 1.6
_DENSITY = np.log10(256 / (np.arange(256) + 1)).clip(0, _MAX_OD).astype(np.float32)
_EMISSION = np.linspace(0, _MAX_OD, 256, dtype=np.float32)
_NOISE_FLOOR = 0.015
"""Keeps a field with nothing in it but sensor noise from passing as sharp."""
_LARGER_THAN_A_NUCLEUS = np.ones((7, 7), np.uint8)  # 28 µm, on pixels of 4 µm
_DIRT_OD = 0.75
_GREY_LEVELS = 32


class TileMeasures(NamedTuple):
    focus: Pixels
    """Per cell: the Laplacian's standard deviation at 2 µm, over that at 4 µm."""
    contrast: float
    """The top 1% of densities less the bottom 1%."""
    saturation: float
    """Percent of tissue pixels at an end of the scale, which holds no detail."""
    artefacts: float
    """Percent of tissue that is still dense after an opening wider than a nucleus."""
    uniformity: float
    """The angular second moment of the grey-level co-occurrence of horizontal neighbours."""


def measure_tile(rgb: Pixels, stain: Pixels, dark_field: bool) -> TileMeasures:
    """`stain` is a uint8 mask with a pixel for every four of the tile's."""
    grey = cv2.extractChannel(rgb, 2) if dark_field else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    density = cv2.LUT(grey, _EMISSION if dark_field else _DENSITY)
    at_2_um = _shrunk(density, TILE_PX // 2)
    at_4_um = _shrunk(at_2_um, TILE_PX // 4)

    # Every other row is sample enough for the statistics of single pixels.
    levels = cv2.convertScaleAbs(density[::2], alpha=255 / _MAX_OD)
    inside = cv2.resize(stain, levels.shape[::-1], interpolation=cv2.INTER_NEAREST)
    counts = cv2.calcHist([levels], [0], inside, [256], [0, 256]).ravel()
    total = max(float(counts.sum()), 1)
    low, high = np.searchsorted(counts.cumsum(), [0.01 * total, 0.99 * total])
    pairs = cv2.calcHist(
        [levels[:, :-1], levels[:, 1:]], [0, 1], inside[:, 1:], [_GREY_LEVELS] * 2, [0, 256] * 2
    )
    clipped = 0
    if not dark_field:  # Overexposure clips the red of eosin first. Bare glass may be pure white.
        burnt = cv2.inRange(rgb[::2], np.array([255, 0, 0]), np.array([255, 235, 255]))
        clipped = cv2.countNonZero(cv2.bitwise_and(burnt, inside))
    dirt = cv2.morphologyEx(at_4_um, cv2.MORPH_OPEN, _LARGER_THAN_A_NUCLEUS) > _DIRT_OD
    return TileMeasures(
        # The plain variance falls with paler stain and smoother stroma as much as with blur.
        focus=np.sqrt(
            _laplacian_variance(at_2_um) / (_laplacian_variance(at_4_um) + _NOISE_FLOOR**2)
        ),
        contrast=float(high - low) * _MAX_OD / 255,
        saturation=100 * (float(counts[255]) + clipped) / total,
        artefacts=100 * int(np.count_nonzero(dirt & (stain > 0))) / max(cv2.countNonZero(stain), 1),
        uniformity=float(np.square(pairs / max(float(pairs.sum()), 1)).sum()),
    )


def _laplacian_variance(density: Pixels) -> Pixels:
    laplacian = cv2.Laplacian(density, cv2.CV_32F)
    return _shrunk(laplacian * laplacian, CELLS)


def _shrunk(image: Pixels, side_px: int) -> Pixels:
    return cv2.resize(image, (side_px, side_px), interpolation=cv2.INTER_AREA)
