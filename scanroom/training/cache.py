"""Training patches, decoded and scaled once into a file that is read a patch at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from scanroom.errors import ScanroomError
from scanroom.grading.migration import Pixels, Stains
from scanroom.training.patches import Patch, PatchImage

OVERSAMPLING = 1.2
"""Patches are kept finer than the model's scale, so that rotating them does not blur them."""


@dataclass(frozen=True, slots=True)
class _Entry:
    offset: int
    height_px: int
    width_px: int


class PatchCache:
    """Memory holds a few numbers for each patch, however large the patches are together."""

    def __init__(self, images: Iterable[PatchImage], um_per_px: float, file: Path) -> None:
        self.mpp = um_per_px / OVERSAMPLING
        self.patches: list[Patch] = []
        self.stains: list[Stains | None] = []
        self._entries: list[_Entry] = []
        self._file = file
        with file.open("wb") as stream:
            for image in images:
                rgb = _rescaled(image.rgb, image.mpp / self.mpp)
                self.patches.append(image.patch)
                self.stains.append(Stains.measure(rgb[::2, ::2]))
                self._entries.append(_Entry(stream.tell(), *rgb.shape[:2]))
                stream.write(rgb.tobytes())
        if not self.patches:
            raise ScanroomError("There is no labelled tissue to train on. Check the labels.")

    def pixels(self, index: int) -> Pixels:
        entry = self._entries[index]
        size = entry.height_px * entry.width_px * 3
        flat = np.fromfile(self._file, np.uint8, size, offset=entry.offset)
        return flat.reshape(entry.height_px, entry.width_px, 3)

    def image(self, index: int) -> PatchImage:
        return PatchImage(self.patches[index], self.pixels(index), self.mpp)


def _rescaled(rgb: Pixels, factor: float) -> Pixels:
    size = [max(1, round(side * factor)) for side in rgb.shape[1::-1]]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(rgb, size, interpolation=method), np.uint8)
