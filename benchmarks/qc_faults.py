"""Faults added to real tissue, for the QC benchmarks and tests. Images are uint8 RGB."""

import cv2
import numpy as np


def rescanned(rgb, seed=0):
    """With a sensor's noise and JPEG's losses, which a real blur would have on top of it."""
    noise = np.random.default_rng(seed).standard_normal(rgb.shape, np.float32) * 1.5
    noisy = cv2.cvtColor(cv2.add(rgb, noise, dtype=cv2.CV_8U), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def blurred(rgb, mpp, sigma_um, disc=False):
    """A defocused lens spreads a point over a disc. Its radius is twice the standard deviation."""
    if not disc:
        return cv2.GaussianBlur(rgb, (0, 0), sigma_um / mpp)
    radius_px = 2 * sigma_um / mpp
    reach = np.arange(-int(radius_px) - 1, int(radius_px) + 2)
    kernel = np.clip(radius_px + 0.5 - np.hypot(*np.meshgrid(reach, reach)), 0, 1)
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def faded(rgb, strength, glass=243):
    """With every optical density multiplied by `strength`."""
    levels = np.arange(256)
    table = np.where(levels < glass, glass * (levels / glass) ** strength, levels)
    return cv2.LUT(rgb, table.round().astype(np.uint8))


def band(shape, mpp, width_um, at=0.5, slant=0.0):
    """A mask across the image's longer side."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    along, across = (rows, columns) if shape[0] > shape[1] else (columns, rows)
    offset = along - at * max(shape[:2]) - slant * (across - min(shape[:2]) / 2)
    return np.abs(offset) * mpp < width_um / 2 * np.hypot(1, slant)


def filtered(rgb, where, colour):
    """Seen through ink of a colour."""
    return np.where(where[..., None], (rgb * (np.array(colour) / 255)).astype(np.uint8), rgb)


def folded(rgb, where, glass=243):
    """Three layers thick: the tissue, and two copies from a little way off."""
    layers = [np.minimum(np.roll(rgb, shift, (0, 1)) / np.float32(glass), 1) for shift in (37, -53)]
    return np.where(where[..., None], (rgb * layers[0] * layers[1]).astype(np.uint8), rgb)


def with_bubble(rgb, mpp, centre_px, radius_um):
    """A dark rim around tissue that is out of focus. Also returns the mask of both."""
    rows, columns = np.ogrid[: rgb.shape[0], : rgb.shape[1]]
    distance_um = np.hypot(columns - centre_px[0], rows - centre_px[1]) * mpp
    rgb = np.where((distance_um < radius_um)[..., None], blurred(rgb, mpp, 3), rgb)
    return filtered(
        rgb, np.abs(distance_um - radius_um) < 12, (70, 70, 70)
    ), distance_um < radius_um + 12
