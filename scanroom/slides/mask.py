"""A yes-or-no map of a slide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Mask:
    """Pixel (0, 0) starts at level-0 pixel (0, 0)."""

    pixels: NDArray[np.bool_]
    um_per_px: float

    @property
    def area_mm2(self) -> float:
        return int(np.count_nonzero(self.pixels)) * self.um_per_px**2 / 1e6

    def save(self, path: Path) -> None:
        """Writes NumPy's .npz format, under exactly this name."""
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                bits=np.packbits(self.pixels, axis=1),
                width=self.pixels.shape[1],
                um_per_px=self.um_per_px,
            )

    @classmethod
    def load(cls, path: Path) -> Mask:
        with np.load(path) as saved:
            pixels = np.unpackbits(saved["bits"], axis=1, count=int(saved["width"]))
            return cls(pixels.view(np.bool_), float(saved["um_per_px"]))
