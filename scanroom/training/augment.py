"""Random views of a patch, as another lab might have cut, stained and scanned it."""

import cv2
import numpy as np
from numpy.random import Generator

from scanroom.grading.migration import Floats, Pixels, Stains, density, transmitted
from scanroom.training.cache import OVERSAMPLING

PAPER_CONFIGURATIONS = (
    ((-60, -50, -20), 0.05, 0.95),
    ((-30, -45, -60), 0.05, 0.95),
    ((35, 70, 35), 0.1, 0.9),
)
"""RGB offsets, low and high input levels: Huo et al. 2024, Supplementary Table 2."""

# Rows are haematoxylin, eosin and what neither explains (Ruifrok and Johnston 2001).
_HE = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
_STAIN_VECTORS = np.vstack([_HE, np.cross(*_HE) / np.linalg.norm(np.cross(*_HE))]).T
_UNMIX = np.linalg.inv(_STAIN_VECTORS)


def random_crop(rgb: Pixels, side_px: int, rng: Generator) -> Pixels:
    """Any angle, either face, and a little zoom and squash. Past its edge a patch is mirrored."""
    angle = rng.uniform(0, 2 * np.pi)
    zoom = OVERSAMPLING * np.exp(rng.uniform(-0.18, 0.18) + rng.uniform(-0.1, 0.1, 2))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * zoom * (rng.choice((-1, 1)), 1)
    size = np.array(rgb.shape[1::-1])
    slack = np.maximum(size - side_px * OVERSAMPLING, 0.2 * size) / 2
    centre = size / 2 + rng.uniform(-slack, slack)
    matrix = np.column_stack([linear, centre - linear @ (side_px / 2, side_px / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(rgb, matrix, (side_px, side_px), None, flags, cv2.BORDER_REFLECT_101)
    return np.asarray(crop, np.uint8)


def cut_edge(rgb: Pixels, rng: Generator) -> Pixels:
    """Replace up to a third of the view with glass, as at the side of a core."""
    side = len(rgb)
    along = np.linspace(-side, side, 24)
    out = rng.uniform(0.15, 0.45) * side + rng.normal(0, 0.02 * side, len(along))
    outline = np.vstack([np.column_stack([along, out]), [(side, side), (-side, side)]])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
    corners = (outline @ turn + side / 2).astype(np.int32)
    glass = (int(rng.integers(235, 256)),) * 3
    return np.asarray(cv2.fillPoly(rgb.copy(), [corners], glass, cv2.LINE_AA), np.uint8)


def restain(rgb: Pixels, own: Stains | None, borrowed: Stains | None, rng: Generator) -> Pixels:
    """Give the view another patch's colours, then vary each stain's hue, strength and contrast."""
    matrix = own.matrix_to(borrowed) if own and borrowed else np.eye(3)
    amounts = np.asarray(cv2.transform(density(rgb), _UNMIX @ matrix), np.float32)
    # Thick sections and dull scanners flatten nuclei against cytoplasm; thin ones sharpen them.
    for stain in (0, 1):
        amounts[..., stain] = _bend(amounts[..., stain], np.exp(rng.uniform(-0.45, 0.55)))
    strengths = np.exp(rng.uniform(-0.3, 0.15) + rng.uniform(-1, 1, 3) * (0.25, 0.4, 0.5))
    vectors = (_STAIN_VECTORS + rng.normal(0, 0.06, (3, 3))) * strengths
    glass = rng.uniform(-0.06, 0.1) + rng.normal(0, 0.02, 3)
    return transmitted(np.asarray(cv2.transform(amounts, np.column_stack([vectors, glass]))))


def _bend(amount: Floats, power: float) -> Floats:
    """A power curve that leaves the amount of stain in an average dark pixel as it is."""
    positive = np.maximum(amount, 1e-4)
    pivot = np.square(positive).sum() / positive.sum()
    bent = pivot * np.exp(np.float32(power) * np.log(positive / pivot))
    return np.asarray(bent + np.minimum(amount, 0), np.float32)


def paper_colours(rgb: Pixels, configuration: int, rng: Generator) -> Pixels:
    """Shift each channel, then stretch the levels. Every value varies by up to 5%."""
    offsets, low, high = PAPER_CONFIGURATIONS[configuration]
    *shift, low, high = np.array([*offsets, low, high]) * rng.uniform(0.95, 1.05, 5)
    levels = np.clip(np.arange(256)[:, None] + shift, 0, 255) / 255
    table = np.round(255 * np.clip((levels - low) / (high - low), 0, 1)).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table[None]), np.uint8)


def recolour(rgb: Pixels, own: Stains | None, borrowed: Stains | None, rng: Generator) -> Pixels:
    rgb = restain(rgb, own, borrowed if rng.random() < 0.75 else None, rng)
    if rng.random() < 0.12:
        rgb = paper_colours(rgb, int(rng.integers(len(PAPER_CONFIGURATIONS))), rng)
    saturation = rng.uniform(0.3, 1.3) if rng.random() < 0.5 else 1
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    return np.asarray(cv2.transform(rgb, mix), np.uint8)


def rescan(rgb: Pixels, rng: Generator) -> Pixels:
    """Soften or sharpen, and compress, so that a scanner's texture cannot stand for a class."""
    if rng.random() < 0.75:
        blend = rng.uniform(-1.2, 1)
        soft = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.0 if blend > 0 else 2.5))
        rgb = np.asarray(cv2.addWeighted(rgb, 1 - blend, soft, blend, 0), np.uint8)
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        packed = cv2.imencode(".jpg", rgb[..., ::-1], quality)[1]
        rgb = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB), np.uint8)
    return rgb
