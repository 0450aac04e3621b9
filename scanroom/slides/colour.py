"""From a file's colours to opaque sRGB."""

import io
from collections.abc import Callable

import numpy as np

from scanroom.slides.info import Pixels


def flatten(rgba: Pixels, background: int = 255) -> Pixels:
    """Transparent means unscanned. Dropping alpha would make it black, and black looks stained."""
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if alpha.min() == 255:
        return np.ascontiguousarray(rgb)
    weight = alpha.astype(np.uint16)
    return ((rgb * weight + background * (255 - weight) + 127) // 255).astype(np.uint8)


def srgb_converter(icc_profile: bytes | None) -> Callable[[Pixels], Pixels] | None:
    """None when the profile is absent, unusable or changes nothing."""
    if not icc_profile:
        return None
    from PIL import Image, ImageCms

    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        transform = ImageCms.buildTransform(
            profile,
            ImageCms.createProfile("sRGB"),
            "RGB",
            "RGB",
            ImageCms.Intent(ImageCms.getDefaultIntent(profile)),
            ImageCms.Flags.NOCACHE,  # its one-pixel cache is not thread-safe
        )
    except OSError, ImageCms.PyCMSError:
        return None

    def convert(rgb: Pixels) -> Pixels:
        return np.asarray(transform.apply(Image.fromarray(rgb)))

    probe = np.ascontiguousarray(np.mgrid[30:256:45, 30:256:45, 30:256:45].T, np.uint8)
    probe = probe.reshape(1, -1, 3)
    return convert if np.abs(convert(probe).astype(int) - probe).max() > 1 else None
