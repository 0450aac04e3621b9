"""Regions of a slide at any pixel size, in bounded memory."""

import math
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import cv2
import numpy as np

from scanroom.slides.cache import TILES
from scanroom.slides.colour import srgb_converter
from scanroom.slides.info import Box, Pixels, SlideInfo
from scanroom.slides.source import DamagedTile, Source

_STRETCH = 1.06
"""Pixels this much coarser than asked for will do: 0.503 µm halved serves a request for 1 µm."""

_THREADED_FROM_TILES = 200


class Slide:
    """Get one from `open_slide`. Safe to read from several threads."""

    def __init__(self, source: Source, info: SlideInfo, identity: Hashable) -> None:
        self.info = info
        self._source = source
        self._identity = identity
        self._to_srgb = srgb_converter(source.metadata.icc_profile) if info.icc_applied else None
        self._background = 0 if info.fluorescence else 255
        self._damaged: set[Box] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    @property
    def damaged(self) -> list[Box]:
        """Areas that reads so far could not decode, and gave as background."""
        return sorted(self._damaged.copy())

    def native_um_per_px(self, um_per_px: float) -> float:
        """The coarsest pixel size, up to about `um_per_px`, that is read without resampling."""
        level, shrink = self._choose(um_per_px / self.info.mpp, len(self._source.levels))
        return self._source.levels[level].downsample * shrink * self.info.mpp

    def read(
        self, x_um: float, y_um: float, width_px: int, height_px: int, um_per_px: float
    ) -> Pixels:
        """A new uint8 sRGB image whose top left corner is at (x_um, y_um).

        It is white (black for fluorescence) outside the slide, where nothing was scanned, and
        where a tile is damaged.
        """
        mpp, levels = self.info.mpp, len(self._source.levels)
        return self._resample(x_um / mpp, y_um / mpp, width_px, height_px, um_per_px / mpp, levels)

    def thumbnail(self, max_px: int) -> Pixels:
        """The whole of level 0, at most `max_px` on its longer side."""
        width_px, height_px = self.info.width_px, self.info.height_px
        step = max(1.0, max(width_px, height_px) / max_px)
        size = max(1, round(width_px / step)), max(1, round(height_px / step))
        return self.read(0, 0, *size, step * self.info.mpp)

    def _choose(self, step: float, levels: int) -> tuple[int, int]:
        """The level, among the first `levels`, and the power of two to shrink its tiles by."""
        fine_enough = [
            index
            for index, level in enumerate(self._source.levels[:levels])
            if level.downsample <= step * _STRETCH
        ]
        index = max(fine_enough, default=0)
        level = self._source.levels[index]
        room = min(step * _STRETCH / level.downsample, level.tile_width_px, level.tile_height_px)
        return index, 1 << max(0, math.floor(math.log2(room)))

    def _resample(
        self, x: float, y: float, width_px: int, height_px: int, step: float, levels: int
    ) -> Pixels:
        """As `read`, with the corner and the pixel size `step` in level-0 pixels."""
        index, shrink = self._choose(step, levels)
        level = self._source.levels[index]
        unit = level.downsample * shrink
        x, y, step = x / unit, y / unit, step / unit
        if abs(step - 1) < 1e-9 and max(abs(x - round(x)), abs(y - round(y))) < 1e-4:
            return self._mosaic(index, shrink, round(x), round(y), width_px, height_px)

        margin = math.ceil(step) + 1
        left, top = max(0, math.floor(x) - margin), max(0, math.floor(y) - margin)
        right = min(-(-level.width_px // shrink), math.ceil(x + width_px * step) + margin)
        bottom = min(-(-level.height_px // shrink), math.ceil(y + height_px * step) + margin)
        if right <= left or bottom <= top:
            return np.full((height_px, width_px, 3), self._background, np.uint8)
        mosaic = self._mosaic(index, shrink, left, top, right - left, bottom - top)
        if step > 1.3:
            # Makes bilinear sampling as smooth as averaging over each output pixel.
            side = min((step**2 - 1) / 24, 1 / 3)
            taps = np.array([side, 1 - 2 * side, side], np.float32)
            mosaic = cv2.sepFilter2D(mosaic, -1, taps, taps)
        centre = (step - 1) / 2
        image = cv2.warpAffine(
            mosaic,
            np.array([[step, 0, x - left + centre], [0, step, y - top + centre]]),
            (width_px, height_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        image[:, : max(0, round(-x / step))] = self._background
        image[: max(0, round(-y / step))] = self._background
        image[:, max(0, math.ceil((level.width_px / shrink - x) / step - 0.5)) :] = self._background
        image[max(0, math.ceil((level.height_px / shrink - y) / step - 0.5)) :] = self._background
        return image

    def _mosaic(
        self, index: int, shrink: int, left: int, top: int, width_px: int, height_px: int
    ) -> Pixels:
        """Shrunk tiles of one level, laid side by side."""
        level = self._source.levels[index]
        mosaic = np.full((height_px, width_px, 3), self._background, np.uint8)

        def lay(column: int, row: int) -> None:
            tile = self._tile(index, shrink, column, row)
            if tile is None:
                return
            x = column * level.tile_width_px // shrink - left
            y = row * level.tile_height_px // shrink - top
            part = tile[max(0, -y) : max(0, height_px - y), max(0, -x) : max(0, width_px - x)]
            x, y = max(0, x), max(0, y)
            mosaic[y : y + part.shape[0], x : x + part.shape[1]] = part

        columns = _tiles_under(left, width_px, shrink, level.tile_width_px, level.width_px)
        rows = _tiles_under(top, height_px, shrink, level.tile_height_px, level.height_px)

        def lay_row(row: int) -> None:
            for column in columns:
                lay(column, row)

        if len(columns) * len(rows) < _THREADED_FROM_TILES:
            for row in rows:
                lay_row(row)
        else:
            with ThreadPoolExecutor(max(1, cv2.getNumberOfCPUs())) as pool:
                list(pool.map(lay_row, rows))
        return mosaic

    def _tile(self, index: int, shrink: int, column: int, row: int) -> Pixels | None:
        key = (self._identity, index, shrink, column, row)
        if (tile := TILES.get(key)) is not None:
            return tile
        level = self._source.levels[index]
        x, y = column * level.tile_width_px, row * level.tile_height_px
        width = min(level.tile_width_px, level.width_px - x)
        height = min(level.tile_height_px, level.height_px - y)
        size = -(-(x + width) // shrink) - x // shrink, -(-(y + height) // shrink) - y // shrink
        try:
            decoded = self._source.tile(index, column, row, shrink)
        except DamagedTile:
            if index == 0:
                self._damaged.add(Box(*(n * self.info.mpp for n in (x, y, width, height))))
                return None
            # Left blank, it would hide tissue that the finer levels still hold.
            scale = level.downsample
            return self._resample(x * scale, y * scale, *size, scale * shrink, index)
        if decoded is None:
            return None
        tile, shrunk = decoded
        tile = tile[: -(-height // shrunk), : -(-width // shrunk)]
        if (tile.shape[1], tile.shape[0]) != size:
            tile = _shrink(tile, shrink // shrunk, size)
        if self._to_srgb:
            tile = self._to_srgb(tile)
        tile = np.ascontiguousarray(tile)
        TILES.put(key, tile)
        return tile


def _tiles_under(start: int, length: int, shrink: int, tile_px: int, level_px: int) -> range:
    end = min((start + length) * shrink, level_px)
    return range(max(0, start * shrink // tile_px), -(-end // tile_px))


def _shrink(tile: Pixels, factor: int, size: tuple[int, int]) -> Pixels:
    """Edge tiles are padded to a whole number of output pixels, so that none is stretched."""
    right, below = size[0] * factor - tile.shape[1], size[1] * factor - tile.shape[0]
    if right > 0 or below > 0:
        tile = cv2.copyMakeBorder(tile, 0, max(0, below), 0, max(0, right), cv2.BORDER_REPLICATE)
    return cv2.resize(tile, size, interpolation=cv2.INTER_AREA)
