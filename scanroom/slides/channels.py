"""From stored samples (16-bit, grey, or many fluorescence channels) to 8-bit RGB."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scanroom.slides.colour import flatten
from scanroom.slides.info import Pixels

_NUCLEAR = re.compile(r"dapi|hoechst|h3334|nucle|\bdna|draq|syto", re.IGNORECASE)
_MARKER_COLOURS = ((0, 1, 0), (1, 0, 0), (0.8, 0.8, 0), (1, 0.45, 0), (0.45, 0.7, 0))
"""None holds any blue, which is kept for the nuclear stain so that QC can measure it alone."""

_MAX_GAIN = 8


@dataclass(frozen=True)
class Rendering:
    to_rgb: Callable[[Pixels], Pixels]
    fluorescence: bool


def shown_channels(names: Sequence[str], count: int) -> list[int]:
    """The nuclear stain, which is taken to be first unless named, then up to five markers."""
    nuclear = next((i for i, name in enumerate(names[:count]) if _NUCLEAR.search(name)), 0)
    return [nuclear, *(i for i in range(count) if i != nuclear)][: 1 + len(_MARKER_COLOURS)]


def colour_rendering(
    dtype: np.dtype[np.generic], sample: Callable[[], Pixels], has_alpha: bool = False
) -> Rendering:
    """For red, green and blue. A fourth sample that is not alpha would hide tissue if taken so."""
    gain = 1.0 if dtype == np.uint8 else 255 / full_scale(sample()[..., :3])

    def to_rgb(samples: Pixels) -> Pixels:
        if samples.dtype != np.uint8:
            samples = cv2.convertScaleAbs(samples.astype(np.float32), alpha=gain)
        return flatten(samples[..., :4]) if has_alpha else samples[..., :3]

    return Rendering(to_rgb, fluorescence=False)


def channel_rendering(names: Sequence[str], sample: Pixels) -> Rendering:
    """For grey channels in the order of `shown_channels`, given some of their pixels."""
    ceiling, count = full_scale(sample), sample.shape[2]
    named_stain = any(_NUCLEAR.search(name) for name in names)
    if count in (1, 3) and not named_stain and np.median(sample) > 0.35 * ceiling:
        plain = colour_rendering(sample.dtype, lambda: sample).to_rgb
        return Rendering(lambda s: plain(np.repeat(s, 3 // count, axis=2)), fluorescence=False)

    brightest = np.percentile(sample.reshape(-1, count), 99.9, axis=0)
    gains = 230 / np.maximum(brightest, ceiling / _MAX_GAIN)
    colours = np.array([(0, 0, 1) if count > 1 else (1, 1, 1), *_MARKER_COLOURS][:count])
    mixing = (colours * gains[:, None]).astype(np.float32)

    def to_rgb(samples: Pixels) -> Pixels:
        rgb: Pixels = np.clip(np.nan_to_num(samples @ mixing), 0, 254).astype(np.uint8)
        rgb[..., 2][samples[..., 0] >= ceiling] = 255  # only a full sensor counts as saturated
        return rgb

    return Rendering(to_rgb, fluorescence=True)


def full_scale(sample: Pixels) -> float:
    """The value of a full sensor. Cameras of 10, 12 and 14 bits store theirs in 16."""
    top = float(np.nan_to_num(sample, posinf=0).max())
    if sample.dtype.kind in "fb" and top <= 1:
        return 1
    return float(2 ** max(8, int(top).bit_length()) - 1)
