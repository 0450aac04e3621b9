"""One label for one image, by the path that grades slides."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TissueClass
from scanroom.grading.floors import above_floor
from scanroom.grading.reading import slide_reader
from scanroom.grading.runners import Floats, Model
from scanroom.grading.slide import cells_of
from scanroom.grading.spec import ModelSpec
from scanroom.grading.vote import vote_boxes
from scanroom.grading.windows import Windows, call, classify_windows, probabilities
from scanroom.slides import Mask, slide_from_array

_GLASS_LEVEL = 220
_LUMEN_UM = 60
# Up to this much tissue, in windows, an image is a patch: all of it bears its label.
_PATCH_WINDOWS = 3


@dataclass(frozen=True)
class ImageCall:
    label: TissueClass
    probabilities: Floats
    logits: Floats
    """Before the temperature and the bias, for fitting those."""
    novelty: float


def classify_image(rgb: NDArray[np.uint8], mpp: float, model: Model) -> ImageCall:
    """A patch is judged as one window. A larger image takes its main pattern above the floor."""
    spec = model.spec
    height, width = (max(round(n * mpp / spec.um_per_px), 1) for n in rgb.shape[:2])
    with slide_from_array(rgb, mpp) as slide:
        cell_tissue = cells_of(_tissue(rgb, mpp), spec)
        read_image, _ = slide_reader(slide, cell_tissue, spec)
        image = read_image(0, 0, width, height)

    # An image is cut from tissue that goes on, so its context is its mirror image and not glass.
    pad = spec.context_px + 2 * spec.window_px
    mirrored = cv2.copyMakeBorder(image, pad, pad, pad, pad, cv2.BORDER_REFLECT_101)

    def read(x: int, y: int, width: int, height: int) -> NDArray[np.uint8]:
        return np.array(mirrored[y + pad :, x + pad :][:height, :width], np.uint8)

    windows = classify_windows(read, cell_tissue, model)
    weights = windows.tissue if not spec.classifier else windows.tissue**2
    novelty = float(np.average(windows.novelty, weights=weights))
    if windows.box_tissue.sum() > 4 * _PATCH_WINDOWS:
        weights = weights * _deciding(windows, spec)
    logits = np.average(windows.logits, axis=(0, 1), weights=weights).astype(np.float32)
    probable = probabilities(logits, spec)
    return ImageCall(TissueClass(int(call(probable, spec)[0])), probable, logits, novelty)


def _deciding(windows: Windows, spec: ModelSpec) -> NDArray[np.bool_]:
    """The windows of the most extensive pattern above the floor, or else all of them."""
    boxes = vote_boxes(windows, spec)
    entering = sorted(above_floor(boxes, spec.floors), reverse=True)
    if not entering:
        return np.ones(windows.novelty.shape, bool)
    primary = max(entering, key=lambda label: boxes.tissue_mm2[boxes.labels == label].sum())
    return np.asarray(call(probabilities(windows.logits, spec), spec)[0] == primary)


def _tissue(rgb: NDArray[np.uint8], mpp: float) -> Mask:
    """What is not glass, with the glands' lumens. An image of glass alone is taken whole."""
    step = max(int(4 / mpp), 1)
    stained = (rgb[::step, ::step].min(axis=2) < _GLASS_LEVEL).astype(np.uint8)
    side = int(_LUMEN_UM / (mpp * step)) | 1
    filled = cv2.morphologyEx(stained, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)) > 0
    return Mask(filled if filled.mean() > 0.02 else np.ones_like(filled), mpp * step)
