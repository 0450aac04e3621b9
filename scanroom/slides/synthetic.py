"""Drawn slides that look like an H&E core, for demonstrations and tests. They are not tissue."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import tifffile

from scanroom.slides.info import Pixels
from scanroom.slides.source import SYNTHETIC_MARK

Tissue = Literal["benign", "g3", "g4", "g5", "stroma", "none"]

_GLASS = (243, 242, 244)
_TEXTURE_UM = 768
_GLANDS = {
    # spacing and radius in µm, lumen as a share of the radius, rings of nuclei
    "benign": (190, 68, 0.68, 2),
    "g3": (68, 27, 0.42, 1),
    "g4": (34, 20, 0.25, 1),
}


def write_slide(
    path: Path,
    *,
    seed: int,
    width_px: int = 2048,
    height_px: int = 1024,
    mpp: float | None = 1.0,
    tissue: Tissue | Sequence[Tissue] = "g3",
    cores: int = 1,
    blur_um: float = 0.0,
    pen: bool = False,
) -> Path:
    """A pyramidal TIFF. With `mpp=None` it states no pixel size; `blur_um=3` fails QC.

    Several kinds of `tissue` share each core's length equally. `cores` share the height.
    """
    rgb = draw_slide(seed, width_px, height_px, mpp or 1.0, tissue, cores)
    if pen:
        ink = np.full_like(rgb, 255)
        ends = (round(0.3 * width_px), 0), (round(0.42 * width_px), round(0.85 * height_px))
        cv2.line(ink, *ends, (70, 190, 160), round(300 / (mpp or 1.0)))
        rgb = cv2.multiply(rgb, cv2.blur(ink, (15, 15)), scale=1 / 255)
    if blur_um:
        rgb = cv2.GaussianBlur(rgb, (0, 0), blur_um / (mpp or 1.0))
    return write_pyramid(path, rgb, mpp, description=f"{SYNTHETIC_MARK}, seed {seed}")


def write_pyramid(
    path: Path, rgb: Pixels, mpp: float | None, *, tile_px: int = 256, description: str = ""
) -> Path:
    """Any RGB image as a JPEG-tiled TIFF that OpenSlide opens, with a level at each quarter."""
    with tifffile.TiffWriter(path) as tiff:
        for level in range(8):
            per_cm = 1e4 / (mpp * 4**level) if mpp else 1
            tiff.write(
                rgb,
                tile=(tile_px, tile_px),
                compression="jpeg",
                compressionargs={"level": 88},
                photometric="rgb",
                subfiletype=1 if level else 0,
                description=description,
                metadata=None,
                resolution=(per_cm, per_cm),
                resolutionunit="centimeter" if mpp else "none",
                maxworkers=1,
            )
            if max(rgb.shape[:2]) <= 512 or min(rgb.shape[:2]) < 4:
                break
            whole = rgb[: rgb.shape[0] // 4 * 4, : rgb.shape[1] // 4 * 4]
            rgb = cv2.resize(whole, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return path


def draw_slide(
    seed: int,
    width_px: int = 2048,
    height_px: int = 1024,
    mpp: float = 1.0,
    tissue: Tissue | Sequence[Tissue] = "g3",
    cores: int = 1,
) -> Pixels:
    """Wavy cores on glass, above the word SYNTHETIC."""
    random = np.random.default_rng(seed)
    rgb = np.tile(np.array(_GLASS * width_px, np.uint8), height_px).reshape(height_px, width_px, 3)
    shape = np.vstack([_core(random, width_px, -(-height_px // cores)) for _ in range(cores)])
    kinds: Sequence[Tissue] = [tissue] if isinstance(tissue, str) else tissue
    textures = {kind: _texture(random, kind) for kind in dict.fromkeys(kinds) if kind != "none"}
    for part, kind in enumerate(kinds):
        if kind in textures:
            texture = cv2.resize(textures[kind], None, fx=1 / mpp, fy=1 / mpp)
            below, right = max(0, height_px - len(texture)), max(0, width_px - len(texture))
            texture = cv2.copyMakeBorder(texture, 0, below, 0, right, cv2.BORDER_REFLECT)
            span = np.s_[
                :height_px, part * width_px // len(kinds) : (part + 1) * width_px // len(kinds)
            ]
            rgb[span] = cv2.copyTo(texture[span], shape[span], rgb[span].copy())
    size = min(width_px / 700, height_px / 400)
    corner = (round(0.04 * width_px), round(0.96 * height_px))
    grey = (205, 204, 206)
    cv2.putText(rgb, "SYNTHETIC", corner, cv2.FONT_HERSHEY_SIMPLEX, size, grey, 2, cv2.LINE_AA)
    return rgb


def _core(random: np.random.Generator, width_px: int, height_px: int) -> Pixels:
    along = np.linspace(0, 1, 160)
    middle = 0.45 + 0.08 * np.sin(along * random.uniform(3, 7) + random.uniform(0, 6))
    half = 0.25 * (1 - np.abs(2 * along - 1) ** 8) ** 0.5
    half *= 1 + 0.07 * np.sin(along * 23 + random.uniform(0, 6))
    x = 0.05 + 0.9 * along
    outline = np.r_[np.c_[x, middle - half], np.c_[x, middle + half][::-1]] * (width_px, height_px)
    return cv2.fillPoly(np.zeros((height_px, width_px), np.uint8), [outline.astype(np.int32)], 1)


def _texture(random: np.random.Generator, tissue: Tissue) -> Pixels:
    """A square at 1 µm per pixel."""
    side = _TEXTURE_UM
    fibres = cv2.resize(random.standard_normal((side // 3, side // 14), np.float32), (side, side))
    pink = np.array([226, 160, 196]) + random.uniform(-6, 6, 3)
    rgb = cv2.merge(
        [np.clip(pink[c] + fibres * swing, 0, 245) for c, swing in enumerate((12, 28, 18))]
    ).astype(np.uint8)
    for x, y in random.uniform(0, side, (700, 2)):
        _nucleus(rgb, random, x, y, (5, 2), random.normal(0, 15))
    if tissue == "g5":
        rgb = cv2.addWeighted(rgb, 0.4, np.full_like(rgb, (196, 146, 200)), 0.6, 0)
        for x, y in random.uniform(0, side, (4500, 2)):
            _nucleus(rgb, random, x, y, (4, 3), random.uniform(0, 180))
    elif tissue in _GLANDS:
        spacing, radius, lumen, rings = _GLANDS[tissue]
        grid = np.mgrid[spacing // 2 : side : spacing, spacing // 2 : side : spacing].T
        for x, y in (grid + random.normal(0, spacing / 9, grid.shape)).reshape(-1, 2):
            _gland(rgb, random, x, y, radius * random.uniform(0.75, 1.15), lumen, rings)
    grain = random.standard_normal((side, side, 1), np.float32) * 9
    soft = cv2.GaussianBlur(rgb + grain, (0, 0), 0.55)
    texture: Pixels = np.clip(soft, 0, 250).astype(np.uint8)
    return texture


def _gland(
    rgb: Pixels,
    random: np.random.Generator,
    x: float,
    y: float,
    radius: float,
    lumen: float,
    rings: int,
) -> None:
    angles = np.linspace(0, 2 * math.pi, max(8, round(radius * 0.7)), endpoint=False)
    reach = radius * (1 + 0.14 * np.sin(2 * angles + random.uniform(0, 6)))
    spokes = np.c_[np.cos(angles), np.sin(angles)] * reach[:, None]
    cv2.fillPoly(rgb, [np.array(spokes + np.array([x, y]), np.int32)], (200, 152, 203))
    cv2.fillPoly(rgb, [np.array(spokes * lumen + np.array([x, y]), np.int32)], _GLASS)
    for ring in range(rings):
        for (dx, dy), angle in zip(spokes * (1 - (5 + 7 * ring) / radius), angles, strict=True):
            _nucleus(rgb, random, x + dx, y + dy, (4, 3), math.degrees(angle))


def _nucleus(
    rgb: Pixels, random: np.random.Generator, x: float, y: float, axes: tuple[int, int], turn: float
) -> None:
    shade = random.uniform(-22, 22)
    colour = (104 + shade, 68 + shade, 146 + shade)
    cv2.ellipse(rgb, (round(x), round(y)), axes, turn, 0, 360, colour, cv2.FILLED)
