"""Reads and writes annotation files. The two XML formats are told apart by content."""

import io
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from scanroom.annotations import asap, imagescope, qupath
from scanroom.annotations.qupath import Origin
from scanroom.annotations.region import Region
from scanroom.errors import ScanroomError

MAX_FILE_MB = 200

_REMEDY = "Export it again as QuPath GeoJSON, ASAP XML or ImageScope XML."


class Format(StrEnum):
    QUPATH = "qupath"
    ASAP = "asap"
    IMAGESCOPE = "imagescope"

    @property
    def suffix(self) -> str:
        return ".geojson" if self is Format.QUPATH else f".{self}.xml"

    @classmethod
    def of(cls, path: Path) -> Format:
        """The format that a file of this name is written in. Plain .xml is ASAP's."""
        name = path.name.lower()
        if name.endswith((".geojson", ".json")):
            return cls.QUPATH
        if name.endswith((".imagescope.xml", ".aperio.xml")):
            return cls.IMAGESCOPE
        if name.endswith(".xml"):
            return cls.ASAP
        raise ScanroomError(
            f"{path}: its extension names no annotation format. "
            "End it in .geojson (QuPath), .xml (ASAP), .imagescope.xml or .png (a mask)."
        )


def read_annotations(path: Path, *, qupath_origin_px: Origin = (0, 0)) -> list[Region]:
    """Valid regions in level-0 pixels, from a file in any of the three formats.

    QuPath counts from the corner of the scanned area, which on MRXS slides is not level 0's
    origin: give that corner as `qupath_origin_px`.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise ScanroomError(f"{path}: {error.strerror}. Name an annotation file.") from None
    return parse_annotations(data, str(path), qupath_origin_px=qupath_origin_px)


def parse_annotations(data: bytes, name: str, *, qupath_origin_px: Origin = (0, 0)) -> list[Region]:
    """As `read_annotations`, for a file that was uploaded."""
    if len(data) > MAX_FILE_MB * 2**20:
        raise ScanroomError(f"{name}: it is over {MAX_FILE_MB} MB. Export fewer objects at a time.")
    try:
        if name.lower().endswith(".xml"):
            regions = _parse_xml(data.lstrip())
        else:
            regions = qupath.parse(data, qupath_origin_px)
    except RecursionError:
        raise ScanroomError(f"{name}: it is nested too deeply. {_REMEDY}") from None
    except UnicodeError:
        raise ScanroomError(f"{name}: it is not UTF-8 text. {_REMEDY}") from None
    except ValueError as error:
        raise ScanroomError(f"{name}: {error}. {_REMEDY}") from None
    return [region for region in regions if not region.geometry.is_empty]


def write_annotations(
    path: Path,
    regions: Sequence[Region],
    file_format: Format | None = None,
    *,
    mpp: float | None = None,
    qupath_origin_px: Origin = (0, 0),
) -> None:
    file_format = file_format or Format.of(path)
    path.write_bytes(
        dump_annotations(regions, file_format, mpp=mpp, qupath_origin_px=qupath_origin_px)
    )


def dump_annotations(
    regions: Sequence[Region],
    file_format: Format,
    *,
    mpp: float | None = None,
    qupath_origin_px: Origin = (0, 0),
) -> bytes:
    match file_format:
        case Format.QUPATH:
            return qupath.dump(regions, qupath_origin_px)
        case Format.ASAP:
            return asap.dump(regions)
        case Format.IMAGESCOPE:
            return imagescope.dump(regions, mpp)


def _parse_xml(data: bytes) -> list[Region]:
    try:
        # Entities are declared before the root. The guarded parser is slow, so it stops there.
        next(iterparse(io.BytesIO(data), ["start"]))
        root = fromstring(data)
    except DefusedXmlException:
        raise ValueError("it declares XML entities, which no annotation file needs") from None
    except (ParseError, LookupError) as error:
        raise ValueError(f"it is not XML ({error})") from None
    if root.tag == asap.ROOT:
        return asap.parse(root)
    if root.tag == imagescope.ROOT and root.find(".//Coordinates") is None:
        return imagescope.parse(root)
    raise ValueError(f"<{root.tag}> starts neither an ASAP nor an ImageScope file")
