"""What QC shows: a heatmap per measure, a map of the faults, and the worst tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from scanroom.grading.grid import coverage
from scanroom.grading.overlay import Look, Overlay, write_overlays
from scanroom.qc.faults import Fault
from scanroom.qc.measures import TILE_PX
from scanroom.qc.profiles import Profile
from scanroom.qc.shapes import Where, resampled
from scanroom.qc.tiles import Heatmap
from scanroom.slides import Box, Mask, Pixels, Slide

FAULT_MAP, TISSUE_FILE = "faults.npz", "tissue.npz"
TISSUE_LOOK = Look("Usable tissue", "#a6dba0")

_TILES_SHOWN = 8
_GOOD_TO_BAD = ("#2c7bb6", "#abd9e9", "#fdae61", "#d7191c")


@dataclass(frozen=True)
class WorstTile:
    title: str
    box_um: Box
    rgb: Pixels

    def summary(self) -> dict[str, Any]:
        return {"title": self.title, "box_um": [round(um, 1) for um in self.box_um]}


@dataclass(frozen=True)
class Pictures:
    heatmaps: dict[str, Heatmap]
    faults: dict[Fault, Where]
    tiles: list[WorstTile]
    profile: Profile

    def save(self, folder: Path, tissue: Mask) -> None:
        codes = tissue.pixels.astype(np.uint8)
        for fault, where in self.faults.items():
            codes[where] = fault_code(fault)
        np.savez_compressed(folder / FAULT_MAP, codes=codes, um_per_px=tissue.um_per_px)
        looks = {1: TISSUE_LOOK} | {fault_code(f): Look(f.title, f.colour) for f in self.faults}
        overlays = [Overlay("qc", "QC: tissue and faults", codes, tissue.um_per_px, looks)]
        shown = Mask(tissue.pixels[::2, ::2], 2 * tissue.um_per_px)
        overlays += [_heatmap(*each, self.profile, shown) for each in self.heatmaps.items()]
        write_overlays(folder, overlays)
        for number, tile in enumerate(self.tiles):
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(tile.rgb, cv2.COLOR_RGB2BGR))[1]
            (folder / tile_file(number)).write_bytes(jpeg.tobytes())


def load_masks(folder: Path) -> list[tuple[Look, Mask]]:
    """The tissue, then each fault that was found, on the tissue or beside it."""
    with np.load(folder / FAULT_MAP) as saved:
        codes, um_per_px = saved["codes"], float(saved["um_per_px"])
    masks = [(Look("Tissue", TISSUE_LOOK.colour), Mask.load(folder / TISSUE_FILE))]
    masks += [(Look(f.title, f.colour), Mask(codes == fault_code(f), um_per_px)) for f in Fault]
    return [(look, mask) for look, mask in masks if mask.pixels.any()]


def fault_code(fault: Fault) -> int:
    """In the fault map, where 0 is glass and 1 is usable tissue."""
    return 2 + list(Fault).index(fault)


def tile_file(number: int) -> str:
    return f"tile-{number}.jpg"


def worst_tiles(
    slide: Slide,
    heatmaps: dict[str, Heatmap],
    faults: dict[Fault, Where],
    tissue: Where,
    um_per_px: float,
) -> list[WorstTile]:
    """The most affected tiles of each fault in turn, then the least sharp of the rest."""
    if not heatmaps:
        return []
    tile_um, shape = heatmaps["contrast"].um_per_px, heatmaps["contrast"].values.shape
    focus = cv2.resize(heatmaps["focus"].values, shape[::-1], interpolation=cv2.INTER_AREA)

    def ranked(where: Where, at_least: float) -> list[tuple[int, int]]:
        share = coverage(Mask(where, um_per_px), tile_um, shape) / 255
        order = np.lexsort((focus.ravel(), -share.round(1).ravel() * (at_least < 0.5)))
        order = order[share.ravel()[order] >= at_least][:_TILES_SHOWN]
        return [divmod(index, shape[1]) for index in order.tolist()]

    by_fault = {fault.title: ranked(where & tissue, 0.1) for fault, where in faults.items()}
    chosen: dict[tuple[int, int], str] = {}
    for turn in range(_TILES_SHOWN):
        for title, places in by_fault.items():
            for place in places[turn : turn + 1]:
                chosen.setdefault(place, title)
    for place in ranked(tissue, 0.5):
        if not np.isnan(focus[place]):
            chosen.setdefault(place, f"Focus {focus[place]:.2f}")
    return [
        WorstTile(
            title,
            Box(column * tile_um, row * tile_um, tile_um, tile_um),
            slide.read(column * tile_um, row * tile_um, TILE_PX, TILE_PX, tile_um / TILE_PX),
        )
        for (row, column), title in list(chosen.items())[:_TILES_SHOWN]
    ]


def _heatmap(name: str, heatmap: Heatmap, profile: Profile, tissue: Mask) -> Overlay:
    """Four steps from good to bad, over the tissue. The last is past the profile's limit."""
    title, unit, steps = {
        "focus": ("Focus", "", (0.8, 0.68, profile.min_focus)),
        "contrast": ("Contrast", " OD", (0.4, 0.2, profile.min_contrast_od)),
        "saturation": ("Saturation", "%", (5, 20, profile.max_saturated_percent)),
        "artefacts": ("Artefacts", "%", (1, 10, profile.max_artefact_percent)),
        "uniformity": ("Texture uniformity", "", (0.1, 0.5, profile.max_uniformity)),
    }[name]
    good, bad = ("above", "below") if steps[0] > steps[-1] else ("below", "above")
    first, second, limit = (f"{step:g}{unit}" for step in steps)
    labels = (
        f"{good.title()} {first}",
        f"{first} to {second}",
        f"{second} to {limit}",
        f"{bad.title()} {limit}: unusable",
    )
    codes = np.where(np.isnan(heatmap.values), 0, np.digitize(heatmap.values, steps) + 1)
    looks = dict(enumerate(map(Look, labels, _GOOD_TO_BAD, strict=True), start=1))
    codes = resampled(
        codes.astype(np.uint8), heatmap.um_per_px, tissue.um_per_px, tissue.pixels.shape
    )
    return Overlay(name, f"QC: {title.lower()}", codes * tissue.pixels, tissue.um_per_px, looks)
