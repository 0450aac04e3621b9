"""Pictures for the viewer to lay over a slide: a PNG each, listed in overlays.json."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scanroom.grading.classes import rgb


class Look(NamedTuple):
    label: str
    colour: str
    alpha: int = 255


class Overlay(NamedTuple):
    name: str
    title: str
    codes: NDArray[np.uint8]
    """Starts at the slide's origin. A code with no look is transparent."""
    um_per_px: float
    looks: Mapping[int, Look]


def write_overlays(folder: Path, overlays: Iterable[Overlay]) -> None:
    listed = []
    for name, title, codes, um_per_px, looks in overlays:
        palette = np.zeros((256, 4), np.uint8)
        for code, look in looks.items():
            palette[code] = (*rgb(look.colour), look.alpha)
        # With a palette there is a quarter as much to hold and to compress.
        picture = Image.fromarray(codes.astype(np.uint8, copy=False))
        picture.putpalette(palette.tobytes(), "RGBA")
        file = f"overlay-{name}.png"
        picture.save(folder / file, compress_level=1)
        legend = [{"label": look.label, "colour": look.colour} for look in looks.values()]
        listed.append(
            {"name": name, "title": title, "file": file, "um_per_px": um_per_px, "legend": legend}
        )
    (folder / "overlays.json").write_text(json.dumps(listed))
