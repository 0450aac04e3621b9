"""Which files make up a slide, and an identity for their content."""

import hashlib
import os
import re
from enum import Enum, auto
from pathlib import Path

from scanroom.config.paths import present
from scanroom.errors import SlideIncomplete, SlideUnreadable

UNSUPPORTED_SUFFIXES = {".i2syntax", ".isyntax", ".kfb", ".sdpc", ".tmap", ".vsi"}
"""Counted as slides, so that one in a folder fails with a reason and is not passed over."""

SLIDE_SUFFIXES = frozenset(
    {".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs", ".svslide", ".vms", ".vmu"}
    | {".btf", ".qptiff", ".tf2", ".tf8", ".tif", ".tiff"}
    | {".jpeg", ".jpg", ".png"}
    | UNSUPPORTED_SUFFIXES
)

_WHOLE_BELOW_BYTES = 8 * 2**20
_SAMPLES, _SAMPLE_BYTES = 128, 32 * 2**10
_HAMAMATSU_PART = re.compile(r"(_macro|_map\d*|\(\d+,\d+\))$", re.IGNORECASE)


class Container(Enum):
    TIFF = auto()
    JPEG = auto()
    PNG = auto()
    DICOM = auto()
    MRXS = auto()
    CZI = auto()
    OTHER = auto()


_MAGIC = {
    Container.TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    Container.JPEG: (b"\xff\xd8\xff",),
    Container.PNG: (b"\x89PNG",),
    Container.CZI: (b"ZISRAWFILE",),
}


def container_of(path: Path) -> Container:
    """By content, since suffixes are often wrong."""
    if path.is_dir():
        raise SlideUnreadable(f"{path.name}: it is a folder. Name the slide's file.")
    with path.open("rb") as file:
        head = file.read(512)
    if path.suffix.lower() in UNSUPPORTED_SUFFIXES:  # A .vsi would open, as only its overview.
        raise SlideUnreadable(
            f"{path.name}: {path.suffix} slides cannot be read. Export it as one OME-TIFF."
        )
    if path.suffix.lower() == ".mrxs":
        return Container.MRXS  # the file is a JPEG preview; the slide is in the folder beside it
    if head[128:132] == b"DICM":
        return Container.DICOM
    if not head:
        raise SlideIncomplete(f"{path.name}: the file is empty. Wait for it, or copy it again.")
    if not any(head):
        raise unfinished(path, "it starts with blank space")
    found = (container for container, magic in _MAGIC.items() if head.startswith(magic))
    return next(found, Container.OTHER)


def unfinished(path: Path, cause: str) -> SlideIncomplete:
    return SlideIncomplete(
        f"{path.name}: the slide is incomplete: {cause}. Let the copy finish, or copy it again."
    )


def slide_files(path: Path) -> list[Path]:
    """The main file, then whichever companions have arrived. The same from any DICOM member."""
    suffix = path.suffix.lower()
    if suffix == ".mrxs":
        return [path, *sorted(file for file in path.with_suffix("").glob("*") if _is_data(file))]
    if suffix == ".dcm":
        from scanroom.slides.dicom import series_files

        return series_files(path)
    if suffix in (".vms", ".vmu"):
        return [path, *(file for file in hamamatsu_parts(path) if present(file))]
    if suffix == ".jpg":
        stem = _HAMAMATSU_PART.sub("", path.stem)
        for index in (path.with_name(f"{stem}.vms"), path.with_name(f"{stem}.vmu")):
            if present(index) and path in hamamatsu_parts(index):
                return slide_files(index)
    return [path]


def _is_data(file: Path) -> bool:
    return file.suffix.lower() in (".dat", ".ini") and not file.name.startswith(".")


def hamamatsu_parts(index: Path) -> list[Path]:
    """The files that a VMS or VMU index names."""
    with index.open(encoding="utf-8", errors="replace") as file:
        text = file.read(2**20)
    names = re.findall(r"^(?:\w+File[^=\n]*|MacroImage)=(.*\w)", text, re.MULTILINE)
    return sorted({index.parent / Path(name).name for name in names})


def content_id(path: Path) -> str:
    """The same for a copy under any name; different for a rescan, or once a late level arrives.

    Large files are sampled. Two scans never agree on their size and on 4 MB of compressed pixels.
    """
    digests = sorted(_digest(file) for file in slide_files(path))
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _digest(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(size.to_bytes(8))
        if size <= _WHOLE_BELOW_BYTES:
            digest.update(file.readall())
        else:
            for sample in range(_SAMPLES):
                file.seek(sample * (size - _SAMPLE_BYTES) // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.digest()
