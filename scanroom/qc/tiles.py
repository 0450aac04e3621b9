"""Measures every tile that holds tissue, at about 1 µm per pixel whatever the scan's own."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from scanroom.qc.measures import CELLS, TILE_PX, TileMeasures, measure_tile
from scanroom.qc.overview import Overview
from scanroom.qc.shapes import Where, resampled
from scanroom.slides import Pixels, Slide

_STAIN_PX = TILE_PX // 4
_BLANK_FOCUS, _WHOLLY_BLURRED = 0.01, 0.4
_MIN_CELL_STAIN = 0.05
_MIN_TILE_STAIN = 0.05


@dataclass(frozen=True)
class Heatmap:
    """One measure over the slide. NaN where there is no tissue."""

    values: Pixels
    um_per_px: float

    def on(self, overview: Overview) -> Pixels:
        return resampled(self.values, self.um_per_px, overview.um_per_px, overview.red.shape)


def measure_tiles(
    slide: Slide, overview: Overview, stain: Where, threads: int, progress: Callable[[float], None]
) -> dict[str, Heatmap]:
    # Whole native pixels are read: sampling between them would itself blur.
    native = max(slide.native_um_per_px(1), slide.info.mpp)
    near = next((n for n in (TILE_PX, TILE_PX // 2) if abs(native * n / TILE_PX - 1) < 0.11), 0)
    side_px = near or round(TILE_PX / native)
    tile_um = side_px * native
    rows, columns = (math.ceil(n * overview.um_per_px / tile_um - 1e-6) for n in stain.shape)
    padded = np.pad(stain, ((0, 1), (0, 1))).view(np.uint8)
    maps = {name: np.full((rows, columns), np.nan, np.float32) for name in TileMeasures._fields}
    maps["focus"] = np.zeros((rows * CELLS, columns * CELLS), np.float32)
    weights = np.zeros_like(maps["focus"])

    def measure_row(row: int) -> None:
        top = int(row * tile_um / overview.um_per_px)
        shape = (_STAIN_PX, columns * _STAIN_PX)
        band = resampled(padded[top:], overview.um_per_px, tile_um / _STAIN_PX, shape)
        for column in np.flatnonzero(band.any(axis=0).reshape(columns, -1).any(axis=1)).tolist():
            inside = np.ascontiguousarray(band[:, column * _STAIN_PX :][:, :_STAIN_PX])
            rgb = _read_tile(slide, column * tile_um, row * tile_um, side_px, native)
            measured = measure_tile(rgb, inside, overview.dark_field)._asdict()
            cells = np.s_[row * CELLS : (row + 1) * CELLS, column * CELLS : (column + 1) * CELLS]
            maps["focus"][cells] = measured.pop("focus")
            weights[cells] = cv2.resize(
                inside.astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA
            )
            for name, value in measured.items() if inside.mean() >= _MIN_TILE_STAIN else ():
                maps[name][row, column] = value

    with ThreadPoolExecutor(threads) as pool:
        for done, _ in enumerate(pool.map(measure_row, range(rows))):
            progress(done / rows)
    focus = Heatmap(_steadied(maps.pop("focus"), weights), tile_um / CELLS)
    return {"focus": focus} | {name: Heatmap(values, tile_um) for name, values in maps.items()}


def _read_tile(slide: Slide, x_um: float, y_um: float, side_px: int, um_per_px: float) -> Pixels:
    """Past the image's edge it is mirrored: a step to white would count as sharp detail."""
    width, height = (
        min(side_px, max(1, int(left_um / um_per_px + 1e-6)))
        for left_um in (slide.info.width_um - x_um, slide.info.height_um - y_um)
    )
    rgb = slide.read(x_um, y_um, width, height, um_per_px)
    if (width, height) != (side_px, side_px):
        rgb = cv2.copyMakeBorder(rgb, 0, side_px - height, 0, side_px - width, cv2.BORDER_REFLECT)
    if side_px == TILE_PX:
        return rgb
    # Either way, what is averaged to 2 µm afterwards is close to what a finer scan would give.
    how = cv2.INTER_CUBIC if TILE_PX // 2 < side_px < TILE_PX else cv2.INTER_AREA
    return cv2.resize(rgb, (TILE_PX, TILE_PX), interpolation=how)


def _steadied(focus: Pixels, weights: Pixels) -> Pixels:
    """Each cell averaged with its neighbours, by how much stain they hold.

    It is exactly 0 where the overview shows tissue and the finer level nothing at all.
    """
    blank = ((focus < _BLANK_FOCUS) & (weights > 0.6)).view(np.uint8)
    weights = np.where(weights >= _MIN_CELL_STAIN, weights, weights / 100)
    # In a harmonic mean the limit is crossed at a blur's true edge; a plain mean favours sharp.
    softness = weights / np.maximum(focus, _WHOLLY_BLURRED)
    total, weight = (cv2.GaussianBlur(each, (7, 7), 1.4) for each in (softness, weights))
    steady: Pixels = np.divide(weight, total, out=np.full_like(total, np.nan), where=total > 0)
    # The cells around a blank tile hold its sharp edge, and would pass.
    whole = cv2.erode(blank, np.ones((2, 2), np.uint8), anchor=(0, 0))
    steady[cv2.dilate(whole, np.ones((4, 4), np.uint8), anchor=(2, 2)) > 0] = 0
    return steady
