"""The tissue at a glance, with tumour and what was not assessed tinted and outlined."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TUMOUR_CLASSES, rgb
from scanroom.grading.regions import GLASS, UNASSESSED, ClassMap
from scanroom.report.overlays import LOOKS, SUSPECTED
from scanroom.report.slide import PLAIN_THUMBNAIL, THUMBNAIL
from scanroom.slides import Mask, Slide

_LONG_SIDE_PX = 1600
_MAX_PIXELS = 1_200_000
_MARGIN = 0.03
_TINT = 0.45


def write_thumbnails(
    folder: Path, slide: Slide, tissue: Mask, usable: Mask, classes: ClassMap | None
) -> list[float]:
    """One plain and one marked. Gives the part that they show, as x, y, width and height in µm.

    Benign tissue is left as it is, so that the reader can see it. With no `classes`, only the
    tissue that QC found unusable is marked.
    """
    x, y, width, height = _frame_um(slide, tissue)
    um_per_px = max(max(width, height) / _LONG_SIDE_PX, (width * height / _MAX_PIXELS) ** 0.5)
    size = max(round(width / um_per_px), 1), max(round(height / um_per_px), 1)
    image = slide.read(x, y, *size, um_per_px)
    _save(folder / PLAIN_THUMBNAIL, image)
    if classes is None:
        unusable = np.where(tissue.pixels & ~usable.pixels, np.uint8(UNASSESSED), np.uint8(GLASS))
        classes = ClassMap(unusable, tissue.um_per_px)

    step = um_per_px / classes.um_per_px
    left, top = (um / classes.um_per_px + (step - 1) / 2 for um in (x, y))
    to_map = np.array([[step, 0, left], [0, step, top]])
    for code in (UNASSESSED, *TUMOUR_CLASSES, SUSPECTED):
        if (where := classes.codes == code).any():
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            share = cv2.warpAffine(where * np.uint8(255), to_map, size, flags=flags)
            _mark(image, share >= 128, rgb(LOOKS[code].colour))
    _save(folder / THUMBNAIL, image)
    return [round(um, 1) for um in (x, y, width, height)]


def _save(path: Path, image: NDArray[np.uint8]) -> None:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    path.write_bytes(cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes())


def _mark(image: NDArray[np.uint8], where: NDArray[np.bool_], colour: tuple[int, int, int]) -> None:
    mask = where.view(np.uint8)
    tint = np.column_stack([np.eye(3) * (1 - _TINT), np.array(colour) * _TINT])
    cv2.copyTo(cv2.transform(image, tint), mask, image)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(image, outlines, -1, colour, 2, cv2.LINE_AA)


def _frame_um(slide: Slide, tissue: Mask) -> tuple[float, float, float, float]:
    """The tissue with a margin, or the whole scanned area if there is none."""
    if not tissue.pixels.any():
        return slide.info.bounds
    x, y, width, height = (
        n * tissue.um_per_px for n in cv2.boundingRect(tissue.pixels.view(np.uint8))
    )
    margin = _MARGIN * max(width, height)
    left, top = max(x - margin, 0), max(y - margin, 0)
    right = min(x + width + margin, slide.info.width_um)
    bottom = min(y + height + margin, slide.info.height_um)
    return left, top, right - left, bottom - top
