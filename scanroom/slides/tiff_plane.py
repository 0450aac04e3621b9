"""The tiles or strips of one TIFF page, decoded straight from the file."""

import functools
import math
import operator
import os
import threading
from typing import Any

import numpy as np
import simplejpeg

from scanroom.slides import jpeg2000
from scanroom.slides.info import Pixels
from scanroom.slides.source import DamagedTile

_BAND_ROWS = 128
_JPEG, _UNCOMPRESSED, _RGB, _SEPARATE = 7, 1, 2, 2
_JPEG2000 = (33005, 34712)
_MAX_SHRINK = 8
_NO_COLOUR_TRANSFORM = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
"""Aperio stores RGB in JPEG and says so only in the TIFF tags. This segment tells the decoder."""


class Plane:
    """Strips are served as bands, which are tiles as wide as the image."""

    def __init__(self, page: Any, descriptor: int) -> None:
        self._descriptor = descriptor
        self._offsets, self._lengths = page.dataoffsets, page.databytecounts
        self._tables: bytes | None = page.jpegtables
        self._page = page = page.keyframe
        self._decode = page.decode
        self._parts = page.samplesperpixel if page.planarconfig == _SEPARATE else 1
        self.width_px, self.height_px = page.imagewidth, page.imagelength
        self.tile_width_px = page.tilewidth if page.is_tiled else self.width_px
        self.tile_height_px = page.tilelength if page.is_tiled else _BAND_ROWS
        self._strip_rows = min(page.rowsperstrip or self.height_px, self.height_px)
        self._columns = math.ceil(self.width_px / self.tile_width_px)
        rows = math.ceil(self.height_px / (page.tilelength if page.is_tiled else self._strip_rows))
        self._per_part = self._columns * rows
        self._strip = functools.lru_cache(maxsize=2)(self._segment)
        self._strip_lock = threading.Lock()
        self._raw_rows = (
            not page.is_tiled
            and page.compression == _UNCOMPRESSED
            and page.bitspersample == page.dtype.itemsize * 8
        )
        self._scalable_jpeg = self._is_plain_jpeg()

    @property
    def is_whole(self) -> bool:
        """Every tile is listed, and lies within the file."""
        if not len(self._offsets) == len(self._lengths) >= self._per_part * self._parts:
            return False
        end: int = max(map(operator.add, self._offsets, self._lengths, strict=True))
        return end <= os.fstat(self._descriptor).st_size

    @property
    def piece_px(self) -> tuple[int, int]:
        """The most that is decoded at once."""
        if self._page.is_tiled or self._raw_rows:
            return self.tile_width_px, self.tile_height_px
        return self.width_px, self._strip_rows

    def tile(self, column: int, row: int, shrink: int = 1) -> tuple[Pixels, int] | None:
        """Samples as stored, [height, width, samples], and the factor they were shrunk by."""
        if not self._page.is_tiled:
            return self._band(row), 1
        index = row * self._columns + column
        if not self._lengths[index]:
            return None
        if self._scalable_jpeg:
            shrink = min(shrink, _MAX_SHRINK)
            return self._decode_jpeg(self._bytes(index), shrink), shrink
        # A wavelet's coarse pixel lies on the first of those it stands for, not in their middle.
        # Leaving the last halving to the caller keeps that shift within a quarter of a pixel.
        shrink = min(shrink, max(2, shrink // 2), _MAX_SHRINK)
        if (small := self._reduced_jpeg2000(index, shrink)) is not None:
            return small, shrink
        return self._segment(index), 1

    def _bytes(self, index: int) -> bytes:
        return os.pread(self._descriptor, self._lengths[index], self._offsets[index])

    def _jpeg_stream(self, data: bytes) -> bytes:
        colour = _NO_COLOUR_TRANSFORM if self._page.photometric == _RGB else b""
        return b"".join((data[:2], colour, (self._tables or b"")[2:-2], memoryview(data)[2:]))

    def _is_plain_jpeg(self) -> bool:
        page = self._page
        if not (page.is_tiled and page.compression == _JPEG and page.bitspersample == 8):
            return False
        first = next((index for index, length in enumerate(self._lengths) if length), None)
        if first is None or page.samplesperpixel != 3 or self._parts > 1:
            return False
        try:
            simplejpeg.decode_jpeg_header(self._jpeg_stream(self._bytes(first)))
        except ValueError, KeyError:
            return False
        return True

    def _decode_jpeg(self, data: bytes, shrink: int) -> Pixels:
        """Strict, as OpenSlide is: a lenient decoder paints garbage where the data is corrupt."""
        stream = self._jpeg_stream(data)
        try:
            height, width, *_ = simplejpeg.decode_jpeg_header(stream)
            if height > self.tile_height_px or width > self.tile_width_px:
                raise DamagedTile
            rgb: Pixels = simplejpeg.decode_jpeg(
                stream, min_height=-(-height // shrink), min_width=-(-width // shrink)
            )
        except (ValueError, KeyError) as error:
            raise DamagedTile from error
        return rgb

    def _reduced_jpeg2000(self, index: int, shrink: int) -> Pixels | None:
        page, size = self._page, (self.tile_width_px, self.tile_height_px)
        colour = page.photometric == _RGB and page.samplesperpixel == 3 and self._parts == 1
        if shrink == 1 or page.compression not in _JPEG2000 or not colour:
            return None
        import imagecodecs

        if not (stream := jpeg2000.reduced(self._bytes(index), shrink.bit_length() - 1, *size)):
            return None
        try:
            rgb = imagecodecs.jpeg2k_decode(stream)
        except (ValueError, RuntimeError) as error:
            raise DamagedTile from error
        return rgb if rgb.shape[2:] == (3,) and rgb.dtype == page.dtype else None

    def _segment(self, index: int) -> Pixels:
        parts = []
        for part in range(index, self._parts * self._per_part, self._per_part):
            data = self._bytes(part)
            if self._page.compression == _JPEG and not data.rstrip(b"\0").endswith(b"\xff\xd9"):
                raise DamagedTile
            try:
                parts.append(self._decode(data, part, jpegtables=self._tables)[0][0])
            except (ValueError, RuntimeError, TypeError, IndexError) as error:
                raise DamagedTile from error
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _band(self, row: int) -> Pixels:
        top = row * _BAND_ROWS
        bottom = min(top + _BAND_ROWS, self.height_px)
        pieces = []
        for strip in range(top // self._strip_rows, -(-bottom // self._strip_rows)):
            start = strip * self._strip_rows
            first, last = max(top - start, 0), min(bottom - start, self._strip_rows)
            if self._raw_rows:
                pieces.append(self._uncompressed_rows(strip, first, last))
            elif self._strip_rows > _BAND_ROWS:
                with self._strip_lock:
                    pieces.append(self._strip(strip)[first:last])
            else:
                pieces.append(self._segment(strip)[first:last])
        return np.concatenate(pieces)

    def _uncompressed_rows(self, strip: int, first: int, last: int) -> Pixels:
        page = self._page
        dtype = page.dtype.newbyteorder(page.parent.byteorder)
        row_bytes = self.width_px * page.samplesperpixel // self._parts * dtype.itemsize
        parts = []
        for offset in self._offsets[strip :: self._per_part]:
            data = os.pread(
                self._descriptor, (last - first) * row_bytes, offset + first * row_bytes
            )
            if len(data) < (last - first) * row_bytes:
                raise DamagedTile
            parts.append(np.frombuffer(data, dtype).reshape(last - first, self.width_px, -1))
        return np.concatenate(parts, axis=2, dtype=page.dtype)
