"""Choose a file's reader by its content, and settle its pixel size."""

from collections.abc import Hashable
from pathlib import Path
from typing import Literal

from scanroom.config import MPP_RANGE, require_pixel_size
from scanroom.errors import SlideHeld, SlideUnreadable
from scanroom.slides.colour import srgb_converter
from scanroom.slides.complete import check_complete
from scanroom.slides.files import Container, container_of, slide_files
from scanroom.slides.flat import ArraySource, open_flat_image
from scanroom.slides.info import Pixels, SlideInfo
from scanroom.slides.slide import Slide
from scanroom.slides.source import Source, refuse_oversize

_MAX_PIXEL_ASPECT = 1.02


def open_slide(
    path: Path | str, *, mpp: float | None = None, fallback_mpp: float | None = None
) -> Slide:
    """`mpp` overrides the file's pixel size; `fallback_mpp` serves if it has no believable one.

    Raises SlideHeld with no pixel size, and SlideIncomplete or SlideUnreadable for a bad file.
    A fault of the disk or share stays an OSError. Holes left by a copy in progress are only
    looked for by `check_complete`.
    """
    path = Path(path)
    source = open_source(path)
    try:
        stats = [file.stat() for file in slide_files(path)]
        identity = (
            str(path),
            *((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats),
        )
        return _describe(source, path.name, hash(identity), mpp, fallback_mpp)
    except BaseException:
        source.close()
        raise


def slide_from_array(rgb: Pixels, mpp: float, name: str = "image") -> Slide:
    """A uint8 RGB image, read through the same resampling as a file."""
    return _describe(ArraySource.of(rgb), name, object(), mpp, None)


def open_source(path: Path) -> Source:
    container = container_of(path)
    try:
        if container is Container.TIFF:
            from scanroom.slides.tiff import open_tiff

            if source := open_tiff(path):
                return source
        elif container in (Container.JPEG, Container.PNG):
            return open_flat_image(path)
        from scanroom.slides.vendor import VendorSource

        return VendorSource(path)
    except SlideUnreadable:
        check_complete(path, must_open=False)  # "still being copied" is the better reason
        raise


def _describe(
    source: Source, name: str, identity: Hashable, mpp: float | None, fallback_mpp: float | None
) -> Slide:
    metadata, base = source.metadata, source.levels[0]
    refuse_oversize(name, base.width_px, base.height_px)
    mpp, mpp_source = _pixel_size(name, metadata.mpp_xy, mpp, fallback_mpp)
    info = SlideInfo(
        name=name,
        format=metadata.format,
        width_px=base.width_px,
        height_px=base.height_px,
        mpp=mpp,
        mpp_source=mpp_source,
        bounds_px=metadata.bounds_px or (0, 0, base.width_px, base.height_px),
        scanner=metadata.scanner,
        fluorescence=metadata.fluorescence,
        channels=metadata.channels,
        icc_applied=not metadata.fluorescence and srgb_converter(metadata.icc_profile) is not None,
        synthetic=metadata.synthetic,
        unread_scenes=metadata.unread_scenes,
    )
    return Slide(source, info, identity)


def _pixel_size(
    name: str, stated: tuple[float, float] | None, given: float | None, fallback: float | None
) -> tuple[float, Literal["file", "given", "fallback"]]:
    require_pixel_size(given)
    require_pixel_size(fallback)
    if given is not None:
        return given, "given"
    low, high = MPP_RANGE
    cause = "the file states no believable pixel size"
    if stated and all(low <= side <= high for side in stated):
        if max(stated) / min(stated) <= _MAX_PIXEL_ASPECT:
            return sum(stated) / 2, "file"
        cause = f"the file's pixel size is not square ({stated[0]:.3g} × {stated[1]:.3g} µm)"
    if fallback is not None:
        return fallback, "fallback"
    raise SlideHeld(
        f"{name}: {cause}. Give it in µm per pixel: with --mpp or --fallback-mpp, on the slide's "
        "page, or as the folder's fallback_mpp."
    )
