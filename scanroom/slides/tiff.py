"""SVS, OME-TIFF, QPTIFF and plain TIFF, read without OpenSlide: faster, and any sample type."""

import dataclasses
import itertools
import logging
import math
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from scanroom.slides.channels import Rendering, channel_rendering, colour_rendering, shown_channels
from scanroom.slides.info import Pixels
from scanroom.slides.source import (
    DamagedTile,
    Level,
    Source,
    not_a_slide,
    refuse_oversize,
    refuse_oversize_piece,
)
from scanroom.slides.tiff_metadata import read_metadata
from scanroom.slides.tiff_plane import Plane

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # faults are reported once, as errors

_NOT_TISSUE = re.compile(r"\b(label|macro|overview|thumbnail)\b", re.IGNORECASE)
_APERIO_JPEG2000_YCBCR = 33003
_PHOTOMETRIC = tifffile.PHOTOMETRIC


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """tifffile reports a malformed file through whichever built-in error it runs into."""
    try:
        yield
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RuntimeError,
        SyntaxError,
        TypeError,
        ValueError,
        struct.error,
    ) as error:
        raise not_a_slide(path.name, "its TIFF structure is damaged") from error


def open_tiff(path: Path) -> TiffSource | None:
    """None for a dialect whose geometry or colours only OpenSlide knows."""
    with ExitStack() as stack, parsing(path):
        tiff = stack.enter_context(tifffile.TiffFile(path, _multifile=False))
        page = tiff.pages.first
        refuse_oversize(path.name, page.imagewidth, page.imagelength)
        if (
            page.is_ndpi
            or page.is_scn
            or page.is_bif
            or page.is_philips
            or page.software.startswith("MedScan")
            or b"<iScan" in bytes(page.tags.valueof("XMP", b""))
            or page.compression == _APERIO_JPEG2000_YCBCR
            or (page.photometric == _PHOTOMETRIC.YCBCR and page.compression != 7)
        ):
            return None
        source = TiffSource(path, tiff)
        stack.pop_all()
        return source


class TiffSource(Source):
    def __init__(self, path: Path, tiff: tifffile.TiffFile) -> None:
        self._tiff = tiff
        scenes = [s for s in tiff.series if not _NOT_TISSUE.search(s.name or "")] or tiff.series[:1]
        scene = max(scenes, key=lambda series: _area(series.keyframe))
        base = scene.keyframe
        refuse_oversize(path.name, base.imagewidth, base.imagelength)
        pyramid = _pyramid(tiff, scene)
        if any(page is None for page in pyramid[0][1]):
            raise not_a_slide(path.name, "some of its channels are in other files")
        metadata = read_metadata(tiff, base, tiff.series.index(scene), pyramid[0][1])

        shown = shown_channels(metadata.channels, len(pyramid[0][1]))
        descriptor = tiff.filehandle.fileno()
        self._planes = [[Plane(pages[i], descriptor) for i in shown] for _, pages in pyramid]
        self.levels = []
        for (downsample, _), (plane, *more) in zip(pyramid, self._planes, strict=True):
            refuse_oversize_piece(path.name, *plane.piece_px)
            if not all(each.is_whole for each in (plane, *more)):
                raise not_a_slide(path.name, "its table of tiles is damaged")
            size = plane.width_px, plane.height_px
            self.levels.append(Level(*size, downsample, plane.tile_width_px, plane.tile_height_px))
        self._rendering = self._choose_rendering(path, base, metadata.channels)
        in_pyramid = {pages[0].offset for _, pages in pyramid}
        rest = [s.keyframe for s in scenes if s.keyframe.offset not in in_pyramid]
        others = [p for p in rest if not p.is_reduced and _area(p) > _area(base) / 20]
        unread = len(others) if tiff.is_ome else 0
        if metadata.format == "tiff":
            unread = _further_images(scene, others)
        self.metadata = dataclasses.replace(
            metadata, fluorescence=self._rendering.fluorescence, unread_scenes=unread
        )

    def tile(self, level: int, column: int, row: int, shrink: int) -> tuple[Pixels, int] | None:
        stored = self._samples(level, column, row, shrink)
        return stored and (self._rendering.to_rgb(stored[0]), stored[1])

    def close(self) -> None:
        self._tiff.close()

    def _samples(self, level: int, column: int, row: int, shrink: int) -> tuple[Pixels, int] | None:
        if self._tiff.filehandle.closed:  # its descriptor may be another slide's by now
            raise ValueError("the slide is closed")
        planes = self._planes[level]
        if len(planes) == 1:
            return planes[0].tile(column, row, shrink)
        tiles = [plane.tile(column, row) for plane in planes]
        if not (some := next(filter(None, tiles), None)):
            return None
        return np.dstack([tile[0] if tile else np.zeros_like(some[0]) for tile in tiles]), 1

    def _sample(self) -> Pixels:
        """Pixels from across the coarsest level, as one row."""
        level = self.levels[-1]
        columns = _spread(math.ceil(level.width_px / level.tile_width_px))
        rows = _spread(math.ceil(level.height_px / level.tile_height_px))
        found = []
        for column, row in itertools.product(columns, rows):
            try:
                stored = self._samples(len(self.levels) - 1, column, row, 1)
            except DamagedTile:
                continue
            if stored:
                height = level.height_px - row * level.tile_height_px
                width = level.width_px - column * level.tile_width_px
                found.append(stored[0][:height:3, :width:3].reshape(1, -1, stored[0].shape[2]))
        return np.concatenate(found, axis=1)

    def _choose_rendering(self, path: Path, page: Any, names: tuple[str, ...]) -> Rendering:
        if page.photometric in (_PHOTOMETRIC.RGB, _PHOTOMETRIC.YCBCR):
            has_alpha = page.samplesperpixel > 3 and any(page.extrasamples[:1])
            return colour_rendering(page.dtype, self._sample, has_alpha)
        if page.photometric == _PHOTOMETRIC.PALETTE and len(self._planes[0]) == 1:
            palette = (page.colormap.T >> 8).astype(np.uint8)
            return Rendering(lambda indices: palette[indices[..., 0]], fluorescence=False)
        if page.photometric not in (_PHOTOMETRIC.MINISBLACK, _PHOTOMETRIC.PALETTE):
            raise not_a_slide(path.name, "its colours are neither RGB nor grey channels")
        if page.samplesperpixel == 1:
            return channel_rendering(names, self._sample())
        shown = shown_channels(names, page.samplesperpixel)
        inner = channel_rendering(names, self._sample()[..., shown])
        return Rendering(lambda samples: inner.to_rgb(samples[..., shown]), inner.fluorescence)


def _area(page: Any) -> int:
    return int(page.imagewidth * page.imagelength)


def _further_images(scene: Any, others: list[Any]) -> int:
    """A plain TIFF does not say what its pages are. One that is no level or label may be tissue."""
    base = scene.keyframe
    sizes = zip(scene.axes, scene.shape, strict=True)
    alike = math.prod(n for axis, n in sizes if axis in "IQ") if base.samplesperpixel >= 3 else 1
    unlike = [
        page
        for page in others
        if not (_downsample(base, page) or _NOT_TISSUE.search(page.description))
    ]
    return int(alike) - 1 + len(unlike)


def _spread(count: int) -> list[int]:
    return sorted({(2 * i + 1) * count // 16 for i in range(8)})


def _channel_pages(series: Any) -> list[Any]:
    """One page for each channel, from the middle of a focus stack and the first time point."""
    paged = len(series.shape) - len(series.keyframe.shape)
    if paged <= 0:
        return [series.pages[0]]
    grey = series.keyframe.samplesperpixel == 1
    choice = tuple(
        slice(None) if grey and axis in "CSQI" else size // 2 if axis == "Z" else 0
        for axis, size in zip(series.axes[:paged], series.shape, strict=False)
    )
    numbers = np.arange(math.prod(series.shape[:paged])).reshape(series.shape[:paged])[choice]
    return [series.pages[int(number)] for number in np.ravel(numbers)]


def _pyramid(tiff: tifffile.TiffFile, scene: Any) -> list[tuple[float, list[Any]]]:
    """Each level's downsample and pages. A label or macro photograph is never among them."""
    base = scene.keyframe
    candidates = list(scene.levels[1:])
    if not (candidates or tiff.is_ome or tiff.is_qpi):
        candidates = [level for series in tiff.series for level in series.levels]
    pyramid = {1.0: _channel_pages(scene)}
    for level in candidates:
        page, pages = level.keyframe, _channel_pages(level)
        downsample = _downsample(base, page)
        named = f"{level.name} {'' if tiff.is_qpi else page.description.partition('|')[0][:200]}"
        if (
            downsample
            and (page.is_tiled or page.is_subifd or tiff.is_qpi)
            and not (_NOT_TISSUE.search(named) or page.subfiletype & 8)
            and (page.dtype, page.samplesperpixel) == (base.dtype, base.samplesperpixel)
            and len(pages) == len(pyramid[1.0])
            and all(each is not None for each in pages)
        ):
            pyramid.setdefault(downsample, pages)
    return sorted(pyramid.items())


def _downsample(base: Any, page: Any) -> float | None:
    """None unless `page` has the shape of a smaller copy of `base`."""
    ratio = max(base.imagewidth, base.imagelength) / max(page.imagewidth, page.imagelength)
    for factor in (2.0 ** round(math.log2(ratio)), float(round(ratio)), ratio):
        if (
            factor > 1
            and abs(base.imagewidth / factor - page.imagewidth) <= 1
            and abs(base.imagelength / factor - page.imagelength) <= 1
        ):
            return float(factor)
    return None
