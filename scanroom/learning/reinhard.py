"""Reinhard colour normalisation: match the tissue's mean and spread in CIELAB to a standard."""

from dataclasses import dataclass

import cv2
import numpy as np

from scanroom.slides import Pixels

# A medium H&E stain, in OpenCV's 8-bit L, a and b.
STANDARD_MEAN = np.array([167.0, 151.0, 113.0])
STANDARD_SPREAD = np.array([38.0, 8.4, 8.4])
# Nearly uniform tissue, such as fat, would have its noise stretched into false nuclei.
_GAINS = (0.5, 2.0)


@dataclass(frozen=True)
class Reinhard:
    table: Pixels
    """uint8 [1, 256, 3]: what each value of L, a and b becomes."""

    @classmethod
    def fit(cls, tissue_rgb: Pixels) -> Reinhard:
        """From a sample of one slide's tissue, uint8 [..., 3]."""
        lab = cv2.cvtColor(tissue_rgb.reshape(1, -1, 3), cv2.COLOR_RGB2LAB)
        mean, spread = (part.ravel() for part in cv2.meanStdDev(lab))
        gain = np.clip(STANDARD_SPREAD / np.maximum(spread, 1e-3), *_GAINS)
        values = (np.arange(256)[:, None] - mean) * gain + STANDARD_MEAN
        return cls(np.clip(values.round(), 0, 255).astype(np.uint8)[None])

    def lab(self, rgb: Pixels) -> Pixels:
        """The normalised image, as 8-bit CIELAB."""
        return cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB), self.table)
