"""Pixel size, scanner and channel names, in each dialect of TIFF."""

import re
from typing import TYPE_CHECKING, Any

from scanroom.slides.source import SYNTHETIC_MARK, Metadata

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from tifffile import TiffFile, TiffPage

_UM_PER_UNIT = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "\\u00b5m"), 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
_UM_PER_RESOLUTION_UNIT = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
_PRINTER_DPI = (1440, 2400, 2880, 4800, 9600)


def believable_resolution(um_per_px: float) -> bool:
    """Image editors fill the resolution tags with a screen's or a printer's dots per inch."""
    return 0 < um_per_px <= 20 and all(abs(25_400 / um_per_px - dpi) > 1 for dpi in _PRINTER_DPI)


def read_metadata(tiff: TiffFile, page: TiffPage, scene: int, planes: list[Any]) -> Metadata:
    """`page` starts the image that is read, which is number `scene` in the file."""
    description = tiff.pages.first.description
    mpp_xy = _from_resolution_tags(page)
    channels: tuple[str, ...] = ()
    name, scanner = "tiff", str(page.tags.valueof("Model", ""))
    if tiff.is_ome:
        name = "ome-tiff"
        images = _xml(description).findall("{*}Image/{*}Pixels")
        if scene < len(images):
            mpp_xy = _from_ome(images[scene]) or mpp_xy
            channels = tuple(
                channel.get("Name") or channel.get("Fluor") or ""
                for channel in images[scene].findall("{*}Channel")
            )
    elif tiff.is_qpi:
        name, scanner = "qptiff", _xml(description).findtext("AcquisitionSoftware", "")
        channels = tuple(_xml(plane.aspage().description).findtext("Name", "") for plane in planes)
    elif description.startswith("Aperio"):
        name, scanner = "aperio", _aperio_field(description, "ScanScope ID")
        if re.fullmatch(r"\d*[.,]?\d+", stated := _aperio_field(description, "MPP")):
            mpp_xy = (float(stated.replace(",", ".")),) * 2
    elif tiff.imagej_metadata and all(page.resolution):
        unit_um = _UM_PER_UNIT.get(str(tiff.imagej_metadata.get("unit")).lower())
        if unit_um:
            mpp_xy = unit_um / page.resolution[0], unit_um / page.resolution[1]
    return Metadata(
        format=name,
        mpp_xy=mpp_xy,
        scanner=scanner,
        channels=channels if any(channels) else (),
        icc_profile=page.iccprofile,
        synthetic=SYNTHETIC_MARK in description,
    )


def _xml(text: str) -> Element:
    from defusedxml.ElementTree import fromstring

    return fromstring(text)


def _aperio_field(description: str, key: str) -> str:
    match = re.search(rf"\|\s*{key}\s*=([^|;]*)", description)
    return match[1].strip() if match else ""


def _from_resolution_tags(page: TiffPage) -> tuple[float, float] | None:
    unit_um = _UM_PER_RESOLUTION_UNIT.get(page.resolutionunit)
    if not unit_um or "XResolution" not in page.tags or not all(page.resolution):
        return None
    x, y = (unit_um / per_unit for per_unit in page.resolution)
    return (x, y) if believable_resolution(x) else None


def _from_ome(pixels: Element) -> tuple[float, float] | None:
    try:
        x, y = (
            float(pixels.attrib[f"PhysicalSize{axis}"])
            * _UM_PER_UNIT[pixels.get(f"PhysicalSize{axis}Unit", "µm")]
            for axis in "XY"
        )
    except KeyError, ValueError:
        return None
    return x, y
