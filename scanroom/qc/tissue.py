"""Tissue detection, with a threshold that adapts to each slide's glass and strength of stain."""

import cv2
import numpy as np

from scanroom.qc.overview import OD_UNIT, Overview
from scanroom.qc.shapes import Where, closed, opened, pieces_where

_COLOUR_OD = (0.02, 0.04)
"""The threshold's range: above tinted mountant, and below the palest stroma."""
_MIN_DENSITY_OD, _FAINT_OD = 0.035, 0.12
_MIN_DAPI = 12
_LARGEST_LUMEN_UM2 = 30_000
_SMALLEST_FRAGMENT_UM2, _SMALLEST_SPECIMEN_UM2 = 2_000, 10_000


def stained(overview: Overview) -> Where:
    """Where there is dye, or a nuclear signal. Most pen ink passes as dye too."""
    if overview.dark_field:
        dapi = np.where(overview.rgb.min(axis=2) == 255, 0, overview.rgb[..., 2]).astype(np.uint8)
        return dapi > max(_MIN_DAPI, _otsu(dapi) / 2)
    densest = overview.palest + overview.colour
    if not overview.colour.any():  # A greyscale scan.
        return densest > max(2 * _MIN_DENSITY_OD * OD_UNIT, _otsu(densest) / 2)
    least, most = (od * OD_UNIT for od in _COLOUR_OD)
    threshold = min(max(_otsu(overview.colour) / 3, least), most)
    coloured = (overview.colour > threshold) & (overview.colour * 8 > overview.palest)
    green_ink = (overview.red > overview.green + (overview.green >> 2)) & (
        overview.blue >= overview.green
    )
    dyed: Where = coloured & ~green_ink & (densest > _MIN_DENSITY_OD * OD_UNIT)
    enough = np.count_nonzero(dyed) * overview.um_per_px**2 > _SMALLEST_SPECIMEN_UM2
    if enough and (stain_density(overview, dyed) or 0) < _FAINT_OD:
        dyed |= _faintly_pink(overview)
    return dyed


def _faintly_pink(overview: Overview) -> Where:
    """Of faint tissue only the darkest parts pass the threshold. Averaging brings out the rest."""
    green, red = (cv2.blur(d.astype(np.float32), (3, 3)) for d in (overview.green, overview.red))
    pink: Where = (green > 0.015 * OD_UNIT) & (green - red > 0.005 * OD_UNIT)
    return opened(pink, 16, overview.um_per_px)


def outline(stain: Where, overview: Overview, nuclei_only: bool) -> Where:
    """Tissue as a pathologist would draw it: with its lumens, and without specks."""
    um_per_px = overview.um_per_px
    whole = closed(stain, 32 if nuclei_only else 8, um_per_px)
    whole |= pieces_where(
        ~whole, um_per_px, lambda p: p.enclosed & (p.area_um2 < _LARGEST_LUMEN_UM2)
    )
    whole = pieces_where(whole, um_per_px, lambda p: p.area_um2 >= _SMALLEST_FRAGMENT_UM2)
    count = np.count_nonzero(whole)
    only_debris = count * um_per_px**2 < _SMALLEST_SPECIMEN_UM2 and count < whole.size / 100
    return whole & False if only_debris else whole


def stain_density(overview: Overview, stain: Where) -> float | None:
    """The 90th percentile of the tissue's green density. Fat and loose stroma lower a median."""
    if overview.dark_field or not stain.any():
        return None
    counts = np.bincount(overview.green[stain]).cumsum()
    return int(np.searchsorted(counts, 0.9 * counts[-1])) / OD_UNIT


def _otsu(values: np.ndarray) -> float:
    bounded = values.clip(0, 255).astype(np.uint8)
    return cv2.threshold(bounded, 0, 1, cv2.THRESH_OTSU)[0]
