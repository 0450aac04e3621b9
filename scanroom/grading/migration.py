"""Appearance migration: map a slide's colours to those that a model was trained on.

A slide's look is two colours: that of its nuclei and that of its eosin. They are measured
at the extremes of the tissue, so they say how it was stained and scanned and not how much of it
is tumour. Matching means or whole histograms would repaint a slide of dense tumour as average
tissue.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

HISTOGRAM_BINS = 32
MIN_STAINED_PIXELS = 200
TRUSTED_PIXELS = 100_000
"""A smaller sample migrates only part of the way: one field of stroma says little of a stain."""

STAINED_DENSITY = 0.45
"""Summed over the channels, above which a pixel holds stain."""

_FLARE = 8  # Keeps the noise in a nearly black channel from counting as a large density.
_DENSITY = (-np.log((np.arange(256) + _FLARE) / (255 + _FLARE))).astype(np.float32)
_STIFFNESS = 0.01
_GAINS = (0.4, 2.5)


def density(rgb: Pixels) -> Floats:
    """Optical density: 0 for white, and proportional to the amount of stain."""
    return np.asarray(cv2.LUT(rgb, _DENSITY), np.float32)


def transmitted(densities: Floats) -> Pixels:
    """The inverse of `density`, clipped to what a scanner can record."""
    light = cv2.exp(-densities) * (255 + _FLARE) - (_FLARE - 0.5)
    return np.asarray(np.clip(light, 0, 255), np.uint8)


def stained(rgb: Pixels) -> Pixels:
    """The pixels that are not glass, in a list."""
    pixels = rgb.reshape(-1, 1, 3)
    return np.asarray(pixels[density(pixels) @ np.ones(3, np.float32) > STAINED_DENSITY])


@dataclass(frozen=True)
class Stains:
    """The optical density, in R, G and B, of a slide's nuclei and of its eosin."""

    nuclei: Floats
    eosin: Floats

    @classmethod
    def measure(cls, rgb: Pixels) -> Stains | None:
        """None where there is too little stain to tell."""
        tissue = stained(rgb)
        if len(tissue) < MIN_STAINED_PIXELS:
            return None
        pixels = density(tissue[:, None])[:, 0]
        # Haematoxylin absorbs red and eosin hardly does.
        red = pixels[:, 0]
        low, high = np.quantile(red, (0.95, 0.995))
        pinkness = pixels[:, 1] - 1.5 * red
        pale, deep = np.quantile(pinkness, (0.7, 0.97))
        return cls(
            pixels[(red >= low) & (red <= high)].mean(axis=0),
            pixels[(pinkness >= pale) & (pinkness <= deep)].mean(axis=0),
        )

    @classmethod
    def typical(cls, many: Sequence[Stains]) -> Stains:
        nuclei, eosin = np.median([(each.nuclei, each.eosin) for each in many], axis=0)
        return cls(nuclei, eosin)

    def matrix_to(self, target: Stains) -> Floats:
        """The map of densities, applied as `matrix @ pixel`, that gives this slide that look.

        It is pulled towards a plain change of strength. Where the two colours are nearly one, as
        in a sheet of tumour, an exact fit would split them by amplifying noise.
        """
        source = np.stack([self.nuclei, self.eosin], axis=1)
        wanted = np.stack([target.nuclei, target.eosin], axis=1)
        gain = wanted.sum() / source.sum()
        pull = _STIFFNESS * np.square(source).sum() * np.eye(3)
        matrix = (wanted @ source.T + gain * pull) @ np.linalg.inv(source @ source.T + pull)
        return np.asarray(matrix * np.clip(gain, *_GAINS) / gain, np.float32)


def histograms(rgb: Pixels) -> NDArray[np.float64]:
    """The share of pixels in each bin of R, G and B."""
    bins = rgb.reshape(-1, 3).T // (256 // HISTOGRAM_BINS)
    counts = np.array([np.bincount(channel, minlength=HISTOGRAM_BINS) for channel in bins])
    return np.asarray(counts / max(bins.shape[1], 1))


def colour_reference(stains: Stains, tissue_rgb: Pixels) -> dict[str, Any]:
    """What a model keeps of its training colours, as it stands in model.json."""
    parts = {"nuclei": stains.nuclei, "eosin": stains.eosin, "histograms": histograms(tissue_rgb)}
    return {name: np.asarray(part, float).round(5).tolist() for name, part in parts.items()}


def fit_migration(tissue_rgb: Pixels, reference: Mapping[str, Any]) -> Callable[[Pixels], Pixels]:
    """A pixel-by-pixel map to the reference colours, from a sample of one slide's tissue."""
    stains = Stains.measure(tissue_rgb)
    if stains is None:
        return lambda rgb: rgb
    target = Stains(*(np.array(reference[name], np.float32) for name in ("nuclei", "eosin")))
    trust = min(1, tissue_rgb.size / 3 / TRUSTED_PIXELS)
    matrix = trust * stains.matrix_to(target) + (1 - trust) * np.eye(3)
    # Densities as bytes make the map three table or SIMD passes, several times faster than floats.
    step = _DENSITY[0] / 255
    encode = np.round(_DENSITY / step).astype(np.uint8)
    decode = transmitted(np.arange(256, dtype=np.float32)[None] * step)
    return lambda rgb: np.asarray(cv2.LUT(cv2.transform(cv2.LUT(rgb, encode), matrix), decode))


def histogram_intersection(tissue_rgb: Pixels, reference: Mapping[str, Any]) -> dict[str, float]:
    """How much of each channel's histogram the tissue shares with the reference, from 0 to 1."""
    shared = np.minimum(histograms(tissue_rgb), reference["histograms"]).sum(axis=1)
    return {channel: round(float(share), 3) for channel, share in zip("rgb", shared, strict=True)}
