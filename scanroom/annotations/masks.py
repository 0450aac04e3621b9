"""Turns regions into label images."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.geometry import bottom_to_top
from scanroom.annotations.labels import tissue_label
from scanroom.annotations.region import Region
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass, rgb

DEFAULT_SIDE_PX = 8192
MAX_MASK_PX = 16384**2

_FIXED_CODES = {tissue.key: tissue + 1 for tissue in TissueClass}


@dataclass(frozen=True)
class Legend:
    downsample: float
    labels: dict[str, int]


def label_mask(
    regions: Iterable[Region],
    codes: Mapping[str, int],
    *,
    shape: tuple[int, int],
    step_px: float = 1,
    origin_px: tuple[float, float] = (0, 0),
) -> NDArray[np.uint8]:
    """The code of the top region at each pixel's centre; 0 where none, or its label has no code.

    A mask pixel spans `step_px` level-0 pixels, and the first one starts at `origin_px`.
    """
    mask = np.zeros(shape, np.uint8)
    for region in bottom_to_top(regions):
        bounds = np.reshape(region.geometry.bounds, (2, 2))
        corners = np.ceil((bounds - origin_px) / step_px - 0.5).clip(0, shape[::-1]).astype(int)
        (left, top), (right, bottom) = corners
        if left < right and top < bottom:
            window = mask[top:bottom, left:right]
            first_centre = origin_px + (corners[0] + 0.5) * step_px
            inside = _inside(region.geometry, window.shape, first_centre, step_px)
            window[inside] = codes.get(region.label, 0)
    return mask


def _inside(
    geometry: BaseGeometry, shape: tuple[int, ...], first_centre: np.ndarray, step_px: float
) -> NDArray[np.bool_]:
    """An even-odd scanline fill. OpenCV's also paints the outline, which inflates small areas."""
    points, ring = shapely.get_coordinates(
        shapely.get_rings(shapely.get_parts(geometry)), return_index=True
    )
    points = (points - first_centre) / step_px
    same_ring = ring[:-1] == ring[1:]
    start, end = points[:-1][same_ring], points[1:][same_ring]
    first, last = np.ceil(np.sort([start[:, 1], end[:, 1]], axis=0)).clip(0, shape[0]).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) + (last - counts.cumsum())[edge]
    (x, y), (run, rise) = start[edge].T, (end - start)[edge].T
    columns = np.ceil(x + (rows - y) * run / rise).clip(0, shape[1]).astype(int)
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, columns), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1, out=crossings)[:, :-1].view(bool)


def mask_codes(labels: Iterable[str]) -> dict[str, int]:
    """Stroma, normal and the patterns are 1 to 5 in every mask. Other labels follow, by name."""
    fixed = {label: _FIXED_CODES.get(tissue_label(label) or "", 0) for label in sorted(set(labels))}
    others = [label for label, code in fixed.items() if not code]
    return fixed | {label: code for code, label in enumerate(others, len(_FIXED_CODES) + 1)}


def extent_px(regions: Sequence[Region]) -> tuple[float, float]:
    """How far regions reach from the origin: a mask's size where the slide is not at hand."""
    corners = [region.geometry.bounds[2:] for region in regions]
    right, bottom = np.max([(1, 1), *corners], axis=0).tolist()
    return right, bottom


def write_mask(
    file: IO[bytes],
    regions: Sequence[Region],
    name: str,
    *,
    size_px: tuple[float, float],
    downsample: float | None = None,
) -> Legend:
    """Write a palette PNG whose values are label codes. Returns the legend, which it also holds.

    It covers `size_px` from level 0's origin, by default at the finest power of two that fits
    DEFAULT_SIDE_PX.
    """
    from PIL import Image, PngImagePlugin

    step = downsample or 2 ** math.ceil(math.log2(max(*size_px, DEFAULT_SIDE_PX) / DEFAULT_SIDE_PX))
    width, height = (max(1, math.ceil(side / step)) for side in size_px)
    if width * height > MAX_MASK_PX:
        raise ScanroomError(
            f"{name}: a mask of {width:,} × {height:,} px is too large. Raise the downsample."
        )
    areas = bottom_to_top(regions)
    codes = mask_codes(region.label for region in areas)
    if max(codes.values(), default=0) > 255:
        raise ScanroomError(f"{name}: {len(codes)} labels do not fit a mask. Use 250 at most.")
    palette = np.zeros((256, 3), np.uint8)
    for region in areas:
        palette[codes[region.label]] = rgb(region.colour or "#808080")
    legend = Legend(step, codes)
    text = PngImagePlugin.PngInfo()
    text.add_text("scanroom", json.dumps(vars(legend)))
    image = Image.fromarray(label_mask(areas, codes, shape=(height, width), step_px=step))
    image.putpalette(palette.tobytes())
    image.save(file, "PNG", pnginfo=text, compress_level=3)
    return legend
