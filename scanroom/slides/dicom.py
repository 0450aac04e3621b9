"""A DICOM slide is a series: the files in one folder that share a SeriesInstanceUID."""

import functools
import os
import struct
import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError

from scanroom.slides.files import unfinished

_PIXEL_DATA, _ITEM, _END = b"\xe0\x7f\x10\x00", b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF


class _Header(NamedTuple):
    series: str
    tissue_width_px: int
    """0 for a label, overview or thumbnail."""
    pixels_at: int


def series_files(path: Path) -> list[Path]:
    """Finest level first. A file too short to name its series stands alone."""
    own = _header(path)
    if own is None:
        return [path]
    members = {path: own}
    for file in path.parent.iterdir():
        if file.suffix.lower() == ".dcm" and not file.name.startswith("."):
            try:
                header = _header(file)
            except FileNotFoundError, IsADirectoryError:
                continue
            if header and header.series == own.series:
                members[file] = header
    return sorted(members, key=lambda file: (-members[file].tissue_width_px, file.name))


def check_series(path: Path) -> None:
    files = series_files(path)
    for member in files:
        header = _header(member)
        with member.open("rb", buffering=0) as file:
            if header is None or not _pixels_are_whole(file, header.pixels_at):
                raise unfinished(path, f"{member.name} is cut short or has a gap")
    finest = _header(files[0])
    if finest and not finest.tissue_width_px:
        raise unfinished(path, "its DICOM series has no whole-slide image")


def _header(path: Path) -> _Header | None:
    stat = path.stat()
    return _read_header(path, stat.st_size, stat.st_ctime_ns)


@functools.lru_cache(maxsize=65_536)
def _read_header(path: Path, size: int, changed_ns: int) -> _Header | None:
    """Remembered until the file changes, since every member of a folder asks about every other."""
    tags = ["SeriesInstanceUID", "ImageType", "TotalPixelMatrixColumns"]
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            data = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=[*tags])
            volume = "VOLUME" in data.get("ImageType", ())
            width_px = int(data.get("TotalPixelMatrixColumns", 0)) if volume else 0
            return _Header(str(data.SeriesInstanceUID), width_px, file.tell())
        except OSError as error:
            if error.errno:
                raise
        except (
            AttributeError,
            BytesLengthException,
            EOFError,
            InvalidDicomError,
            NotImplementedError,
            TypeError,
            ValueError,
            struct.error,
        ):
            pass
    return None


def _pixels_are_whole(file: BinaryIO, offset: int) -> bool:
    """Compressed frames form a chain, which a cut or a gap breaks."""
    descriptor = file.fileno()
    head = os.pread(descriptor, 12, offset)
    if len(head) < 12 or head[:4] != _PIXEL_DATA:
        return False
    offset += 12 if head[4:6] in (b"OB", b"OW") else 8
    length = int.from_bytes(os.pread(descriptor, 4, offset - 4), "little")
    if length != _UNDEFINED_LENGTH:
        return offset + length <= os.fstat(descriptor).st_size
    while (item := os.pread(descriptor, 8, offset))[:4] == _ITEM:
        offset += 8 + int.from_bytes(item[4:], "little")
    return item == _END + bytes(4)
