"""What pathologists marked on a slide, as a map, whether it came as outlines or as mask images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from scanroom.annotations import Region, label_mask, read_annotations, tissue_label
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.slides import SlideInfo
from scanroom.training.labels import BENIGN, LABELS, TUMOUR, Label

Codes = NDArray[np.uint8]
"""A label for each pixel, with a bit for each class that it allows. 0 is unlabelled."""

MIN_TUMOUR_SHARE = 0.2
MIN_MARKED_SHARE = 0.5
MIN_GLAND_SHARE = 0.1
PURE_SHARE = 0.7


def code_of(label: Label) -> int:
    return sum(1 << each for each in label)


def label_of(code: int) -> Label:
    return frozenset(each for each in TissueClass if code >> each & 1)


def window_label(codes: Codes) -> Label | None:
    """The label of a window, or None where it is barely marked or only grazes a tumour.

    Some masks outline single glands, so even a window deep in tumour can be mostly stroma.
    """
    present, counts = np.unique(codes, return_counts=True)
    shares = {label_of(c): n / codes.size for c, n in zip(present, counts, strict=True) if c}
    if tumour := {label: share for label, share in shares.items() if label <= TUMOUR}:
        total, main = sum(tumour.values()), max(tumour, key=tumour.__getitem__)
        if total < MIN_TUMOUR_SHARE:
            return None
        return main if tumour[main] >= PURE_SHARE * total else frozenset().union(*tumour)
    if sum(shares.values()) < MIN_MARKED_SHARE:
        return None
    if shares.get(LABELS["normal"], 0) >= MIN_GLAND_SHARE:
        return LABELS["normal"]
    return LABELS["stroma"] if set(shares) == {LABELS["stroma"]} else BENIGN


@dataclass(frozen=True)
class Outlines:
    source: Path | Sequence[Region]

    def codes(self, info: SlideInfo, um_per_px: float) -> Codes:
        regions = read_annotations(self.source) if isinstance(self.source, Path) else self.source
        meanings = {region.label: tissue_label(region.label) for region in regions}
        codes = {text: code_of(LABELS[key]) for text, key in meanings.items() if key}
        step_px = um_per_px / info.mpp
        return label_mask(regions, codes, shape=_shape(info, um_per_px), step_px=step_px)


@dataclass(frozen=True)
class Masks:
    """Images that each span the whole slide, with the label of each value. Later ones win."""

    files: Mapping[Path, Mapping[int, Label]]

    def codes(self, info: SlideInfo, um_per_px: float) -> Codes:
        codes = np.zeros(_shape(info, um_per_px), np.uint8)
        for path, labels in self.files.items():
            values = _read_mask(path, info, um_per_px)
            if unknown := set(np.unique(values).tolist()) - {0, *labels}:
                raise ScanroomError(
                    f"{path}: the value {min(unknown)} has no meaning in this mask. "
                    "Save it without lossy compression, with the values that docs/models.md lists."
                )
            table = np.array([code_of(labels.get(n, frozenset())) for n in range(256)], np.uint8)
            np.copyto(codes, table[values], where=values > 0)
        return codes


def _shape(info: SlideInfo, um_per_px: float) -> tuple[int, int]:
    step_px = um_per_px / info.mpp
    return math.ceil(info.height_px / step_px), math.ceil(info.width_px / step_px)


def _read_mask(path: Path, info: SlideInfo, um_per_px: float) -> NDArray[np.uint8]:
    rows, columns = _shape(info, um_per_px)
    try:
        if path.suffix.lower() in (".tif", ".tiff"):
            values = _thinned_tiff(path, columns)
        else:
            with Image.open(path) as image:
                values = np.atleast_3d(np.asarray(image))[..., 0].astype(np.uint8)
    except (OSError, ValueError, RuntimeError, Image.DecompressionBombError) as error:
        raise ScanroomError(f"{path}: not a readable mask ({error}). Export it again.") from None
    scale = values.shape[1] / info.width_px
    if abs(values.shape[0] - scale * info.height_px) > 2 + 0.02 * values.shape[0]:
        raise ScanroomError(f"{path}: its shape is not that of {info.name}. Check the pairing.")
    step = scale * um_per_px / info.mpp
    matrix = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(values, matrix, (columns, rows), flags=flags), np.uint8)


def _thinned_tiff(path: Path, columns: int) -> NDArray[np.uint8]:
    """Every nth pixel of the first channel, a tile at a time: a mask can be gigapixels."""
    with tifffile.TiffFile(path) as tiff:
        levels = [level.keyframe for level in tiff.series[0].levels]
        page = next((each for each in reversed(levels) if each.imagewidth >= columns), levels[0])
        step = max(1, page.imagewidth // (2 * columns))
        values = np.zeros((-(-page.imagelength // step), -(-page.imagewidth // step)), np.uint8)
        for segment, (plane, _, y, x, _), _ in page.segments(maxworkers=1):
            if segment is not None and plane == 0:
                part = segment[0, -y % step :: step, -x % step :: step, 0]
                place = values[-(-y // step) :, -(-x // step) :][: len(part), : part.shape[1]]
                place[:] = part[: len(place), : place.shape[1]]
        return values
