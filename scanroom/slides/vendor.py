"""Every format that OpenSlide reads. It is also the reference for the direct TIFF reader."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openslide
from PIL import ImageCms

from scanroom.slides.colour import flatten
from scanroom.slides.files import slide_files
from scanroom.slides.info import Pixels
from scanroom.slides.source import DamagedTile, Level, Metadata, Source, not_a_slide
from scanroom.slides.tiff_metadata import believable_resolution

_SCANNER_KEYS = ("tiff.Model", "dicom.ManufacturerModelName", "aperio.ScanScope ID")
_TILE_CACHE_BYTES = 16 * 2**20


class VendorSource(Source):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._handle = self._open()
        except openslide.OpenSlideUnsupportedFormatError:
            raise not_a_slide(path.name) from None
        except openslide.OpenSlideError as error:
            raise not_a_slide(path.name, f"it cannot be read ({error})") from None
        properties = dict(self._handle.properties)
        self.metadata = _metadata(properties, _icc_profile(self._handle))
        self.levels = [
            Level(
                width_px,
                height_px,
                self._handle.level_downsamples[index],
                _tile_px(properties.get(f"openslide.level[{index}].tile-width")),
                _tile_px(properties.get(f"openslide.level[{index}].tile-height")),
            )
            for index, (width_px, height_px) in enumerate(self._handle.level_dimensions)
        ]

    def tile(self, level: int, column: int, row: int, shrink: int) -> tuple[Pixels, int] | None:
        try:
            rgba = self._read(self._handle, level, column, row)
        except openslide.OpenSlideError:
            rgba = self._read_alone(level, column, row)
        if not rgba[..., 3].any():
            return None
        return flatten(rgba, 0 if self.metadata.fluorescence else 255), 1

    def close(self) -> None:
        self._handle.close()

    def _open(self) -> openslide.OpenSlide:
        handle = openslide.OpenSlide(self._path)
        handle.set_cache(openslide.OpenSlideCache(_TILE_CACHE_BYTES))
        return handle

    def _read(self, handle: openslide.OpenSlide, index: int, column: int, row: int) -> Pixels:
        level = self.levels[index]
        size = level.tile_width_px, level.tile_height_px
        corner = round(column * size[0] * level.downsample), round(row * size[1] * level.downsample)
        return np.asarray(handle.read_region(corner, index, size))

    def _read_alone(self, level: int, column: int, row: int) -> Pixels:
        """An error spoils a handle for good, and may have come from another thread's tile."""
        try:
            self._handle = self._open()
            private = self._open()
        except openslide.OpenSlideError as error:
            raise OSError(f"{self._path.name} can no longer be opened: {error}") from None
        with private:
            try:
                return self._read(private, level, column, row)
            except openslide.OpenSlideError as error:
                for file in slide_files(self._path):
                    file.stat()  # a share that went away is an outage, not damage
                raise DamagedTile from error


def _icc_profile(handle: openslide.OpenSlide) -> bytes | None:
    try:
        profile = handle.color_profile
    except ImageCms.PyCMSError:  # OpenSlide passes on whatever bytes the file holds.
        return None
    return profile.tobytes() if profile else None


def _tile_px(stated: str | None) -> int:
    return int(stated) if stated and 128 <= int(stated) <= 1024 else 512


def _metadata(properties: Mapping[str, str], icc_profile: bytes | None) -> Metadata:
    vendor = properties["openslide.vendor"]
    mpp_xy = None
    if "openslide.mpp-x" in properties and "openslide.mpp-y" in properties:
        mpp_xy = float(properties["openslide.mpp-x"]), float(properties["openslide.mpp-y"])
        if vendor == "generic-tiff" and not believable_resolution(mpp_xy[0]):
            mpp_xy = None
    bounds_px = None
    if "openslide.bounds-x" in properties:
        x, y, width, height = (
            int(properties[f"openslide.bounds-{side}"]) for side in ("x", "y", "width", "height")
        )
        bounds_px = x, y, width, height
    return Metadata(
        format=vendor,
        mpp_xy=mpp_xy,
        bounds_px=bounds_px,
        scanner=next((properties[key] for key in _SCANNER_KEYS if key in properties), ""),
        fluorescence=any(
            "fluoresc" in value.lower()
            for key, value in properties.items()
            if key.endswith("SLIDE_TYPE") or "IlluminationTypeCodeSequence" in key
        ),
        icc_profile=icc_profile,
    )
