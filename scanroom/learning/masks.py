"""A classifier's result for one slide: a mask image, editable regions and areas."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
import tifffile
from numpy.typing import NDArray

from scanroom.annotations import Region, write_annotations
from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.blocks import Block
from scanroom.grading.classes import rgb
from scanroom.grading.regions import GLASS, ClassMap, trace
from scanroom.learning.classes import COLOURS
from scanroom.learning.classifier import Classifier
from scanroom.learning.prepared import Prepared
from scanroom.learning.superpixels import CELL_PX
from scanroom.learning.survey import Prediction

MASK_FILE, REGIONS_FILE, CELLS_FILE = "mask.tiff", "regions.geojson", "cells.png"
MAX_REGIONS = 5000
"""More than this cannot be edited by anyone, so the smallest are merged into their surroundings."""

_TILE_CELLS = 64
_MAX_TRACED_PX = 8_000_000


def write_result(
    folder: Path,
    prepared: Prepared,
    classifier: Classifier,
    classes: Sequence[str],
    qupath_origin_px: tuple[float, float] = (0, 0),
) -> list[float]:
    """Write the three files. Returns each class's area in the mask, in mm²."""
    labels = Prediction.of(prepared, classifier).labels
    values = np.pad(labels + 1, (0, 1)).astype(np.uint8)
    skip = next(
        (n for n in (1, 2, 4) if prepared.numbers.size * (CELL_PX / n) ** 2 <= _MAX_TRACED_PX), 8
    )
    reduced = np.zeros([side * CELL_PX // skip for side in prepared.numbers.shape], np.uint8)
    counts = np.zeros(len(classes) + 1, int)

    def tiles() -> Iterator[NDArray[np.uint8]]:
        for top in range(0, prepared.rows, _TILE_CELLS):
            for left in range(0, prepared.columns, _TILE_CELLS):
                bottom, right = np.minimum(np.add((top, left), _TILE_CELLS), prepared.numbers.shape)
                tile = values[prepared.number_map(Block(top, left, bottom, right))]
                counts[:] += np.bincount(tile.ravel(), minlength=len(counts))
                place = Block(*(edge * CELL_PX // skip for edge in (top, left, bottom, right)))
                reduced[place.slices] = tile[skip // 2 :: skip, skip // 2 :: skip]
                yield tile

    _write_mask(folder / MASK_FILE, tiles(), prepared, classes)
    (folder / CELLS_FILE).write_bytes(cv2.imencode(".png", values[prepared.numbers])[1].tobytes())
    regions = _regions(reduced, prepared.cell_um / CELL_PX * skip, prepared.mpp, classes)
    write_annotations(folder / REGIONS_FILE, regions, qupath_origin_px=qupath_origin_px)
    return [float(count * prepared.mm2_per_px) for count in counts[1:]]


def read_cells(folder: Path) -> NDArray[np.uint8]:
    """For each cell, 1 + its superpixel's class, or 0 where it has none."""
    saved = np.frombuffer((folder / CELLS_FILE).read_bytes(), np.uint8)
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_UNCHANGED), np.uint8)


def _write_mask(
    path: Path, tiles: Iterator[NDArray[np.uint8]], prepared: Prepared, classes: Sequence[str]
) -> None:
    um_per_px = prepared.cell_um / CELL_PX
    legend = {
        "values": dict(enumerate(["not assessed", *classes])),
        "um_per_px": um_per_px,
        "downsample": um_per_px / prepared.mpp,
        "notice": RESEARCH_NOTICE,
    }
    palette = np.zeros((3, 256), np.uint16)
    palette[:, 1 : len(COLOURS) + 1] = np.array([rgb(colour) for colour in COLOURS]).T * 257
    tifffile.imwrite(
        path,
        tiles,
        shape=(prepared.rows * CELL_PX, prepared.columns * CELL_PX),
        dtype="uint8",
        tile=(_TILE_CELLS * CELL_PX,) * 2,
        compression="zlib",
        compressionargs={"level": 1},
        colormap=palette,
        resolution=(1e4 / um_per_px,) * 2,
        resolutionunit="centimeter",
        description=json.dumps(legend),
        metadata=None,
        maxworkers=1,
    )


def _regions(
    values: NDArray[np.uint8], um_per_px: float, mpp: float, classes: Sequence[str]
) -> list[Region]:
    smoothed, side = values, 1
    while _pieces(smoothed, len(classes)) > MAX_REGIONS and side < max(values.shape):
        side = math.ceil(side * 0.75) * 2 + 1
        smoothed = _majority(values, len(classes), side)
    codes = np.where(smoothed == 0, GLASS, smoothed - 1).astype(np.uint8)
    note = {"smoothed_um": f"{side * um_per_px:g}"} if side > 1 else {}
    outlines, labels = trace(ClassMap(codes, um_per_px))
    outlines = shapely.transform(outlines, lambda um: um / mpp)
    return [
        Region(outline, classes[label], colour=COLOURS[label], attributes=note, suggested=True)
        for outline, label in zip(outlines, labels, strict=True)
    ]


def _pieces(values: NDArray[np.uint8], classes: int) -> int:
    masks = ((values == value).view(np.uint8) for value in range(1, classes + 1))
    return sum(cv2.connectedComponents(mask, connectivity=4)[0] - 1 for mask in masks)


def _majority(values: NDArray[np.uint8], classes: int, side: int) -> NDArray[np.uint8]:
    """The commonest value in the square round each pixel."""
    winner, most = np.zeros_like(values), np.zeros_like(values)
    for value in range(classes + 1):
        share = cv2.blur((values == value) * np.uint8(255), (side, side))
        winner[share > most] = value
        np.maximum(most, share, out=most)
    return winner
