"""Whether every byte of a slide has arrived.

A copy may set the file's final size first and fill it in any order. Such a file opens and even
gives a thumbnail, so the tiles themselves are probed for the zeros that an unfilled part reads as.
"""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scanroom.config.paths import present
from scanroom.errors import SlideUnreadable
from scanroom.slides.files import Container, container_of, hamamatsu_parts, unfinished
from scanroom.slides.source import refuse_oversize

_PROBES = 4096
"""Per file. Gaps that slip between probes decode as damaged tiles, and are reported as lost."""

_BLANK = bytes(16)
_JPEG_END = b"\xff\xd9"
_JPEG_GAP = bytes(2**16)
_CUT_SHORT, _GAP = "the file is cut short", "part of the file is still blank"


def check_complete(path: Path, *, must_open: bool = True) -> None:
    """Raises SlideIncomplete if more may yet arrive, and SlideUnreadable if waiting is no use."""
    match container_of(path):
        case Container.TIFF:
            _check_tiff(path)
        case Container.JPEG:
            _check_jpeg(path, path)
        case Container.PNG:
            _check_png(path)
        case Container.CZI:
            _check_czi(path)
        case Container.DICOM:
            from scanroom.slides.dicom import check_series

            check_series(path)
        case Container.MRXS:
            from scanroom.slides.mrxs import tile_spans

            for file, spans in tile_spans(path).items():
                _check_spans(path, file, spans)
        case Container.OTHER:
            _check_other(path)
    if must_open:
        from scanroom.slides.opening import open_source

        open_source(path).close()


def _check_other(path: Path) -> None:
    if path.suffix.lower() not in (".vms", ".vmu"):
        return
    for part in hamamatsu_parts(path):
        if not present(part):
            raise unfinished(path, f"{part.name} is missing")
        if part.suffix.lower() == ".jpg":
            _check_jpeg(path, part)


def _check_tiff(path: Path) -> None:
    import tifffile

    from scanroom.slides.tiff import parsing

    spans: list[tuple[int, int]] = []
    try:
        with parsing(path), tifffile.TiffFile(path, _multifile=False) as tiff:
            for page in _pages(path, tiff):
                stored = [
                    s for s in zip(page.dataoffsets, page.databytecounts, strict=True) if s[1]
                ]
                if not stored and page.index == 0:
                    raise unfinished(path, "it holds no tiles yet")
                if page.compression in (tifffile.COMPRESSION.NONE, tifffile.COMPRESSION.PACKBITS):
                    _check_uncompressed(path, page, stored)
                else:
                    spans += stored
    except SlideUnreadable as error:
        if error.__cause__ is None:
            raise
        # Many writers put the directories last, so a partial copy is also a malformed TIFF.
        raise unfinished(path, "the file is cut short or damaged") from None
    _check_spans(path, path, spans)


def _pages(path: Path, tiff: Any) -> Iterator[Any]:
    first = tiff.pages.first
    refuse_oversize(path.name, first.imagewidth, first.imagelength)
    for listed in tiff.pages:
        page = listed.aspage()
        below = list(page.pages or ())
        if not page.imagewidth or len(below) < len(page.subifds or ()):
            raise unfinished(path, _CUT_SHORT)
        yield page
        for level in below:
            if not level.keyframe.imagewidth:
                raise unfinished(path, _GAP)
            yield level.aspage()
    # tifffile stops quietly at a directory that lies beyond the end of the file.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    following = tiff.filehandle.read(tiff.tiff.offsetsize)
    if any(following) or len(following) < tiff.tiff.offsetsize:
        raise unfinished(path, _CUT_SHORT)


def _check_spans(slide: Path, path: Path, spans: Sequence[tuple[int, int]]) -> None:
    """For compressed tiles. One zeroed tile is damage; zeros that run into the next are a gap."""
    if not spans:
        return
    starts, lengths = np.array(spans, np.int64).T
    starts, first = np.unique(starts, return_index=True)
    ends = starts + lengths[first]
    with path.open("rb", buffering=0) as file:
        descriptor = file.fileno()
        if ends.max() > os.fstat(descriptor).st_size:
            raise unfinished(slide, _CUT_SHORT)
        spread = np.linspace(starts[0], ends[-1] - 1, _PROBES).astype(np.int64)
        probed = np.searchsorted(starts, [*spread, *_holes(descriptor)], side="right") - 1
        for index in range(len(starts)) if len(starts) <= _PROBES else np.unique(probed.clip(0)):
            if os.pread(descriptor, len(_BLANK), max(0, ends[index] - len(_BLANK))) != _BLANK:
                continue
            if index + 1 < len(starts):
                blank = not any(os.pread(descriptor, 4, starts[index + 1]))
            else:
                last = os.pread(descriptor, ends[index] - starts[index], starts[index])
                blank = not last.rstrip(b"\0").endswith(_JPEG_END)
            if blank:
                raise unfinished(slide, _GAP)


def _holes(descriptor: int) -> Iterator[int]:
    """Where the file system knows that nothing was written. Many do not know."""
    size, offset = os.fstat(descriptor).st_size, 0
    try:
        for _ in range(_PROBES):
            if (offset := os.lseek(descriptor, offset, os.SEEK_HOLE)) >= size:
                return
            yield offset
            offset = os.lseek(descriptor, offset, os.SEEK_DATA)
    except OSError:
        return


def _check_uncompressed(path: Path, page: Any, spans: Sequence[tuple[int, int]]) -> None:
    """Zeros are black pixels here, which only a bright colour image cannot have in long runs."""
    if not spans:
        return
    with path.open("rb", buffering=0) as file:
        descriptor = file.fileno()
        if max(start + length for start, length in spans) > os.fstat(descriptor).st_size:
            raise unfinished(path, _CUT_SHORT)
        if page.samplesperpixel != 3 or page.index != 0:
            return
        # A tile is probed at its start, since edge tiles are padded with zeros.
        step = max(2**16, sum(length for _, length in spans) // _PROBES)
        places = [
            (offset, min(4096, start + length - offset))
            for start, length in spans[:: max(1, len(spans) // _PROBES)]
            for offset in range(start, start + (1 if page.is_tiled else length), step)
        ]
        means = np.array(
            [np.frombuffer(os.pread(descriptor, n, at), np.uint8).mean() for at, n in places]
        )
    if not means.all() and (not means.any() or np.median(means[means > 0]) > 100):
        raise unfinished(path, _GAP)


def _check_jpeg(slide: Path, path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        descriptor = file.fileno()
        size = os.fstat(descriptor).st_size
        # Some cameras append notes of their own after the end marker.
        if _JPEG_END not in os.pread(descriptor, 4096, max(0, size - 4096)):
            raise unfinished(slide, _CUT_SHORT)
        for offset in range(0, size, max(len(_JPEG_GAP) // 2, size // 512)):
            if os.pread(descriptor, len(_JPEG_GAP), offset) == _JPEG_GAP:
                raise unfinished(slide, _GAP)


def _check_png(path: Path) -> None:
    from PIL.PngImagePlugin import PngImageFile

    with path.open("rb") as file:
        try:
            PngImageFile(file).verify()
        except (OSError, SyntaxError, ValueError, IndexError) as error:
            if getattr(error, "errno", None):
                raise
            raise unfinished(path, "the file is cut short or has a gap") from None


def _check_czi(path: Path) -> None:
    """A CZI file is a chain of named segments."""
    with path.open("rb", buffering=0) as file:
        size, offset = os.fstat(file.fileno()).st_size, 0
        while offset < size:
            header = os.pread(file.fileno(), 32, offset).ljust(32, b"\0")
            name, allocated, _ = struct.unpack("<16sQQ", header)
            if not name.startswith((b"ZISRAW", b"DELETED")):
                raise unfinished(path, _GAP)
            offset += 32 + allocated
    if offset > size:
        raise unfinished(path, _CUT_SHORT)
