"""Colour shifts of kinds that training never applies, and the migrations that might undo them."""

import cv2
import numpy as np

from scanroom.grading.migration import HISTOGRAM_BINS, fit_migration, histograms

# Linear Display P3 to linear sRGB.
_P3_TO_SRGB = np.array([[1.225, -0.225, 0], [-0.042, 1.042, 0], [-0.02, -0.079, 1.098]])


def _in_lab(rgb, change):
    lab = change(cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab))
    return _bytes(cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB))


def _bytes(unit):
    return np.round(255 * np.clip(unit, 0, 1)).astype(np.uint8)


def _turned(degrees):
    matrix = np.eye(3)
    matrix[1:, 1:] = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    return lambda rgb: _in_lab(rgb, lambda lab: cv2.transform(lab, matrix))


def _s_curve(rgb):
    unit = np.arange(256) / 255
    return cv2.LUT(rgb, _bytes(0.3 * unit + 0.7 * unit**2 * (3 - 2 * unit)))


def _wrong_profile(rgb):
    linear = cv2.transform((rgb.astype(np.float32) / 255) ** 2.2, _P3_TO_SRGB)
    return _bytes(np.maximum(linear, 0) ** (1 / 1.8))


SHIFTS = {
    "hue +20°": _turned(20),
    "hue −20°": _turned(-20),
    "faded": lambda rgb: _in_lab(rgb, lambda lab: lab * (0.6, 0.55, 0.55) + (40, 0, 4)),
    "S-curve": _s_curve,
    "wrong profile": _wrong_profile,
}


def _per_channel(tables):
    table = np.clip(np.round(np.transpose(tables)), 0, 255).astype(np.uint8)[None]
    return lambda rgb: cv2.LUT(rgb, np.ascontiguousarray(table))


def match_moments(tissue_rgb, reference):
    """Each channel's mean and spread, as Reinhard et al. 2001 do in another colour space."""
    centres = (np.arange(HISTOGRAM_BINS) + 0.5) * 256 / HISTOGRAM_BINS
    shares = np.array(reference["histograms"])
    mean = shares @ centres
    spread = np.sqrt(shares @ centres**2 - mean**2)
    standard = (np.arange(256)[:, None] - tissue_rgb.mean(axis=0)) / tissue_rgb.std(axis=0)
    return _per_channel((standard * spread + mean).T)


def match_histograms(tissue_rgb, reference):
    edges = np.linspace(0, 256, HISTOGRAM_BINS + 1)
    own, wanted = (
        np.pad(np.cumsum(each, axis=1), ((0, 0), (1, 0)))
        for each in (histograms(tissue_rgb), reference["histograms"])
    )
    ranks = [np.interp(np.arange(256) + 0.5, edges, channel) for channel in own]
    return _per_channel([np.interp(r, w, edges) for r, w in zip(ranks, wanted, strict=True)])


MIGRATIONS = {
    "none": lambda tissue_rgb, reference: lambda rgb: rgb,
    "stain colours": fit_migration,
    "mean and spread": match_moments,
    "histograms": match_histograms,
}
