"""The whole slide at about 8 µm per pixel, and its optical density against the bare glass."""

import math
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from scanroom.qc.shapes import grow, pieces_where
from scanroom.slides import Pixels, Slide

OD_UNIT = 200
"""Densities are whole numbers of 1/200, which keeps a large overview small and quick."""

_UM_PER_PX = 8
_MIN_SIDE_PX, _MAX_PIXELS = 64, 12_000_000
_USUAL_GLASS = (240, 240, 240)
_DARK_FIELD, _BLACK = 60, 1


@dataclass(frozen=True)
class Overview:
    rgb: Pixels
    um_per_px: float
    dark_field: bool
    red: Pixels
    green: Pixels
    blue: Pixels
    """Each channel's density, int16 in `OD_UNIT`s."""
    palest: Pixels
    """The least of the three."""
    colour: Pixels
    """The greatest less the least. Dyes have colour; dust, shadows and glass edges have none."""


def read_overview(slide: Slide) -> Overview:
    info = slide.info
    wanted = min(_UM_PER_PX, max(info.width_um, info.height_um) / _MIN_SIDE_PX)
    um_per_px = max(slide.native_um_per_px(wanted), info.mpp)
    while info.width_um * info.height_um / um_per_px**2 > _MAX_PIXELS:
        um_per_px *= 2
    size = (math.ceil(side / um_per_px - 1e-6) for side in (info.width_um, info.height_um))
    return overview_of(
        slide.read(0, 0, next(size), next(size), um_per_px), um_per_px, info.fluorescence
    )


def overview_of(rgb: Pixels, um_per_px: float, fluorescence: bool = False) -> Overview:
    step = max(1, math.isqrt(rgb.size // 150_000))
    sample = rgb[::step, ::step].reshape(-1, 3)
    lowest, highest = (reduce(pick, sample.T) for pick in (np.minimum, np.maximum))
    dark = fluorescence or _is_dark_field(lowest, highest)
    if not dark and np.mean(highest <= _BLACK) > 0.15:
        rgb = _without_black_padding(rgb, um_per_px)
    levels = np.arange(256)[:, None] + 1
    table = (
        (np.log10(np.add(_glass(sample, lowest, highest), 1) / levels) * OD_UNIT).clip(0).round()
    )
    red, green, blue = (
        cv2.LUT(cv2.extractChannel(rgb, channel), table[:, channel].astype(np.int16))
        for channel in range(3)
    )
    palest = np.minimum(np.minimum(red, green), blue)
    colour = np.maximum(np.maximum(red, green), blue) - palest
    return Overview(rgb, um_per_px, dark, red, green, blue, palest, colour)


def _is_dark_field(lowest: Pixels, highest: Pixels) -> bool:
    """From a sample of pixels' least and greatest channels."""
    scanned, lit = lowest < 254, highest > _BLACK  # Scanners pad with pure white.
    if scanned.mean() < 0.05 or (lit.any() and np.mean(lowest[lit] > 110) > 0.6):
        return False
    return bool(np.mean(lowest[scanned] < _DARK_FIELD) > 0.9 or np.median(highest[scanned]) < 30)


def _without_black_padding(rgb: Pixels, um_per_px: float) -> Pixels:
    """Some converters fill what was not scanned with black, which would be taken for ink."""
    black = cv2.inRange(rgb, np.zeros(3, int), np.full(3, _BLACK)) > 0
    padding = pieces_where(black, um_per_px, lambda piece: ~piece.enclosed)
    return np.where(grow(padding, 2 * um_per_px, um_per_px)[..., None], np.uint8(255), rgb)


def _glass(sample: Pixels, lowest: Pixels, highest: Pixels) -> Pixels:
    """The colour of bare glass, which on some scanners is grey or tinted."""
    bare = (lowest > 170) & (highest - lowest < 16)
    for chosen in (bare & (lowest < 254), bare):
        if chosen.mean() > 0.05:
            # Faint tissue passes as bare too, so the brighter half is the better guess.
            return np.asarray(np.percentile(sample[chosen], 70, axis=0))
    return np.array(_USUAL_GLASS)
