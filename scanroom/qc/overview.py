"""The whole slide at about 8 µm per pixel, and its optical density against the bare glass."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from scanroom.slides import Pixels, Slide

OD_UNIT = 200
"""Densities are whole numbers of 1/200, which keeps a large overview small and quick."""

_UM_PER_PX = 8
_MIN_SIDE_PX, _MAX_PIXELS = 64, 12_000_000
_USUAL_GLASS = (240, 240, 240)
_DARK_FIELD = 60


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
    scanned = sample[sample.min(axis=1) < 254]  # Scanners pad with pure white.
    dark = len(scanned) > len(sample) / 20 and np.mean(scanned.min(axis=1) < _DARK_FIELD) > 0.9
    levels = np.arange(256)[:, None] + 1
    table = (np.log10(np.add(_glass(sample, scanned), 1) / levels) * OD_UNIT).clip(0).round()
    red, green, blue = cv2.split(cv2.LUT(rgb, table.astype(np.int16)[None]))
    palest = np.minimum(np.minimum(red, green), blue)
    colour = np.maximum(np.maximum(red, green), blue) - palest
    return Overview(rgb, um_per_px, fluorescence or bool(dark), red, green, blue, palest, colour)


def _glass(sample: Pixels, scanned: Pixels) -> Pixels:
    """The colour of bare glass, which on some scanners is grey or tinted."""
    for pixels in (scanned, sample):
        bare = pixels[(pixels.min(axis=1) > 170) & (np.ptp(pixels, axis=1) < 16)]
        if len(bare) > len(sample) / 20:
            return np.asarray(np.median(bare, axis=0))
    return np.array(_USUAL_GLASS)
