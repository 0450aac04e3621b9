"""The lymphocyte fields (BRCA-M2C, Abousamra et al. 2021), and their pathologists' dots."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from scanroom.grading.blocks import Block
from scanroom.learning.features import Describer, load_describer, write_describer
from scanroom.learning.prepare import prepare
from scanroom.learning.prepared import Prepared
from scanroom.learning.recipe import Recipe
from scanroom.learning.tissue import Tissue
from scanroom.slides import Mask, Slide, slide_from_array

DATA = Path(__file__).parents[2] / "shared" / "data" / "lymphocytes"
MPP = 0.5


@dataclass(frozen=True)
class Field:
    name: str
    rgb: np.ndarray
    dots_px: np.ndarray
    """The x and y of each lymphocyte."""

    @property
    def slide(self) -> Slide:
        return slide_from_array(self.rgb, MPP, self.name)

    @property
    def mask(self) -> Mask:
        """A field is tissue from edge to edge."""
        return Mask(np.ones(self.rgb.shape[:2], bool), MPP)


def read_fields(folder: Path, split: str) -> list[Field]:
    """The fields of `folder/train` or `folder/test`."""
    if not (folder / "cells.csv").is_file():
        raise SystemExit(f"{folder} has no cells.csv. Name the BRCA-M2C folder with --data.")
    dots = defaultdict(list)
    with (folder / "cells.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["cell"] == "lymphocyte":
                dots[row["image"]].append((int(row["x"]), int(row["y"])))
    fields = []
    for path in sorted((folder / split).glob("*.jpg")):
        rgb = np.asarray(Image.open(path).convert("RGB"))
        places = np.array(dots[f"{split}/{path.name}"], int).reshape(-1, 2)
        last = np.array(rgb.shape[1::-1]) - 1
        fields.append(Field(path.stem, rgb, np.clip(places, 0, last)))
    return fields


@dataclass(frozen=True)
class PreparedField:
    field: Field
    prepared: Prepared
    truth: np.ndarray
    """For each superpixel, whether it holds a dot."""

    @property
    def features(self) -> np.ndarray:
        return np.concatenate(list(self.prepared.feature_runs()))


def fit_describer(fields: list[Field], folder: Path) -> Describer:
    recipe = Recipe()
    tissues = (Tissue.find(each.slide, each.mask, recipe.superpixel_um) for each in fields)
    write_describer(folder, recipe, tissues, len(fields))
    return load_describer(folder)


def prepare_field(field: Field, describer: Describer, folder: Path) -> PreparedField:
    prepared = prepare(field.slide, field.mask, describer, folder / f"{field.name}.h5")
    truth = np.isin(np.arange(len(prepared.cells)), superpixels_at(prepared, field.dots_px))
    return PreparedField(field, prepared, truth)


def superpixels_at(prepared: Prepared, points_px: np.ndarray) -> np.ndarray:
    """The number of the superpixel that a click on each point would label."""
    whole = Block(0, 0, prepared.rows, prepared.columns)
    x, y = points_px.T
    return prepared.number_map(whole, round(prepared.cell_um / MPP))[y, x]
