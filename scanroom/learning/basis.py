"""PCA of a network's features to 64 numbers, each stored in one byte."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scanroom.learning.superpixels import Floats

Features = NDArray[np.int8]

DIMENSIONS = 64
STEP = np.float32(1 / 8)
"""What one unit of a stored feature is worth, when the average feature has a spread of 1."""
WHITENING = 0.15
"""Components are divided by this power of their variance. Full whitening, 0.5, would give noise
the weight of signal; none would leave the faint components too coarse in a byte."""


@dataclass(frozen=True)
class Basis:
    mean: Floats
    axes: Floats
    """[raw features, DIMENSIONS], scaled to stored units."""

    @classmethod
    def fit(cls, raw: Floats) -> Basis:
        mean = raw.mean(axis=0)
        centred = raw - mean
        # A random sketch, refined twice, finds the leading axes of 4,096 features in a second.
        sketch = np.random.default_rng(0).standard_normal(
            (raw.shape[1], 3 * DIMENSIONS), np.float32
        )
        for _ in range(3):
            sketch = np.linalg.qr(centred.T @ (centred @ sketch))[0]
        _, lengths, turn = np.linalg.svd(centred @ sketch, full_matrices=False)
        variances = lengths[:DIMENSIONS] ** 2 / len(raw)
        scales = (variances + 1e-4 * variances[0] + 1e-12) ** -WHITENING
        scales /= np.sqrt((variances * scales**2).sum() / DIMENSIONS + 1e-12)
        axes = np.zeros((raw.shape[1], DIMENSIONS), np.float32)
        axes[:, : len(scales)] = sketch @ turn[:DIMENSIONS].T * scales / STEP
        return cls(mean, axes)

    @classmethod
    def load(cls, path: Path) -> Basis:
        with np.load(path) as saved:
            return cls(saved["mean"], saved["axes"])

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, mean=self.mean, axes=self.axes)

    def project(self, raw: Floats) -> Features:
        return np.clip(((raw - self.mean) @ self.axes).round(), -127, 127).astype(np.int8)
