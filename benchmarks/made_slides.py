"""Large slides made by repeating one public biopsy on glass. They are kept in benchmarks/.cache."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

CACHE = Path(__file__).with_name(".cache")
BIOPSY = Path(__file__).resolve().parents[2] / "shared/data/prostate/radboud-biopsy-43.tiff"
MPP = 0.48619
PITCH_PX = 8192, 2560


@dataclass(frozen=True)
class Layout:
    width_px: int = 20480
    height_px: int = 16384
    columns: int = 8
    rows: int = 2
    solid: bool = False
    """Tissue from edge to edge, in place of `columns` by `rows` biopsies."""
    zoom: int = 1
    tile_px: int = 512
    jpeg2000: bool = False
    levels: int = 3


STANDARD = Layout()
HUGE = Layout(100_000, 80_000, levels=4)
LAYOUTS = {
    "20mm2": STANDARD,
    "200mm2": Layout(51200, 65536, columns=20, rows=8, levels=4),
    "jpeg2000": replace(STANDARD, jpeg2000=True, tile_px=256),
    "40x": Layout(40960, 32768, zoom=2, levels=4),
    "240px-tiles": replace(STANDARD, tile_px=240),
    "no-pyramid": replace(STANDARD, levels=1),
    "solid": Layout(9216, 9216, solid=True),
    "mostly-glass": HUGE,
    "huge-solid": replace(HUGE, solid=True, zoom=2),
}


def made_slide(name):
    """Each lies alone in its folder, as WSInfer needs."""
    path = CACHE / "slides" / name / f"{name}.tiff"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = CACHE / "slides" / f"{name}.part"
        write(unfinished, LAYOUTS[name])
        unfinished.replace(path)
    return path


def write(path, layout):
    pattern = cv2.resize(_pattern(layout.solid), None, fx=layout.zoom, fy=layout.zoom)
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for level in range(layout.levels):
            shape = layout.height_px // 4**level, layout.width_px // 4**level
            per_cm = 1e4 * layout.zoom / (MPP * 4**level)
            tiff.write(
                _tiles(pattern, shape, layout),
                shape=(*shape, 3),
                dtype=np.uint8,
                tile=(layout.tile_px, layout.tile_px),
                compression="jpeg2000" if layout.jpeg2000 else "jpeg",
                photometric="rgb",
                subfiletype=1 if level else 0,
                resolution=(per_cm, per_cm),
                resolutionunit="centimeter",
                metadata=None,
            )
            pattern = cv2.resize(pattern, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def _pattern(solid):
    if not BIOPSY.exists():
        raise SystemExit(f"{BIOPSY}: this benchmark needs that biopsy of the PANDA challenge.")
    biopsy = tifffile.imread(BIOPSY)
    if solid:
        stained = cv2.blur((biopsy[::8, ::8, 1] < 220).astype(np.float32), (64, 64))
        y, x = np.array(np.unravel_index(stained.argmax(), stained.shape)) * 8 - 256
        return np.pad(biopsy[y : y + 512, x : x + 512], ((0, 512), (0, 512), (0, 0)), "symmetric")
    margins = [
        ((pitch - side) // 2,) * 2 for pitch, side in zip(PITCH_PX, biopsy.shape, strict=False)
    ]
    return np.pad(biopsy, [*margins, (0, 0)], constant_values=255)


def _tiles(pattern, shape, layout):
    """Encoded tiles. The pattern repeats, so most are encoded once."""
    side, (period_y, period_x) = layout.tile_px, pattern.shape[:2]
    bottom, right = shape if layout.solid else (layout.rows * period_y, layout.columns * period_x)

    @cache
    def encoded(y, x, height, width):
        tile = np.full((side, side, 3), 255, np.uint8)
        rows, columns = (y + np.arange(height)) % period_y, (x + np.arange(width)) % period_x
        tile[:height, :width] = pattern[np.ix_(rows, columns)]
        if layout.jpeg2000:
            return imagecodecs.jpeg2k_encode(tile, level=40, codecformat="j2k", reversible=False)
        return imagecodecs.jpeg8_encode(tile, level=85, subsampling="420")

    for y in range(0, shape[0], side):
        for x in range(0, shape[1], side):
            height, width = min(side, bottom - y), min(side, right - x)
            inside = height > 0 and width > 0
            yield (
                encoded(y % period_y, x % period_x, height, width)
                if inside
                else encoded(0, 0, 0, 0)
            )
