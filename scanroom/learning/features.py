"""How a data set describes superpixels: its recipe, network and basis, kept in one folder.

The folder holds its own copy of the network, so that a slide prepared years later, by a newer
Scanroom, still suits the classifiers that were trained before.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block
from scanroom.grading.runners import Network, onnx_network
from scanroom.learning import dense, vgg16
from scanroom.learning.basis import DIMENSIONS, Basis, Features
from scanroom.learning.prepared import Prepared
from scanroom.learning.recipe import Recipe
from scanroom.learning.superpixels import Codes, Floats
from scanroom.learning.tissue import Tissue, grown, squares
from scanroom.slides import Pixels, Slide

TURNS = 3
"""A labelled superpixel is also seen turned by one, two and three quarters."""

_RECIPE, _NETWORK, _BASIS = "recipe.json", "network.onnx", "basis.npz"
_SAMPLE_SIDE = 8
_TURNED_TOGETHER = 16


class Method(Protocol):
    PX_PER_CELL: int
    BLOCK_CELLS: int
    SAMPLE_SUPERPIXELS: int

    def describe(
        self, network: Network, lab: Pixels, codes: Codes, wanted: NDArray[np.bool_], turns: int
    ) -> Floats: ...


METHODS: dict[str, Method] = {"dense": dense, "vgg16": vgg16}


@dataclass(frozen=True)
class Describer:
    recipe: Recipe
    network: Network
    basis: Basis

    @property
    def method(self) -> Method:
        return METHODS[self.recipe.network]

    def describe(
        self, lab: Pixels, codes: Codes, wanted: NDArray[np.bool_], turns: int = 0
    ) -> Features:
        if not wanted.any():
            return np.empty((0, DIMENSIONS), np.int8)
        return self.basis.project(self.method.describe(self.network, lab, codes, wanted, turns))

    def turned(self, slide: Slide, prepared: Prepared, cells: Sequence[int]) -> Features:
        """[cells, TURNS, features], for rotation augmentation. No cell may be named twice."""
        places = np.array(np.divmod(np.array(cells), prepared.columns)).T
        groups = np.unique(places // _TURNED_TOGETHER, axis=0, return_inverse=True)[1]
        views = np.empty((len(cells), TURNS, DIMENSIONS), np.int8)
        for group in range(groups.max() + 1):
            own = np.flatnonzero(groups == group)
            own = own[np.argsort(np.take(cells, own))]
            block = grown(Block(*places[own].min(axis=0), *places[own].max(axis=0) + 1))
            wanted = np.zeros((block.bottom - block.top, block.right - block.left), bool)
            wanted[tuple((places[own] - block[:2]).T)] = True
            lab = prepared.colours.lab(prepared.image(slide, block, self.method.PX_PER_CELL))
            codes = prepared.codes(block)
            for turn in range(TURNS):
                views[own, turn] = self.describe(lab, codes, wanted, turn + 1)
        return views


def write_describer(
    folder: Path,
    recipe: Recipe,
    tissues: Iterable[Tissue],
    slides: int,
    progress: Callable[[float], None] = lambda _: None,
) -> None:
    """Fit the basis to an equal sample from each of about `slides` tissues."""
    if recipe.network == "vgg16":
        vgg16.write_network(recipe.weights, folder / _NETWORK)
    else:
        shutil.copyfile(dense.NETWORK_FILE, folder / _NETWORK)
    method, network = METHODS[recipe.network], onnx_network(folder / _NETWORK)
    count = -(-method.SAMPLE_SUPERPIXELS // (slides * _SAMPLE_SIDE**2))
    sample = []
    for done, tissue in enumerate(tissues):
        blocks = squares(tissue.wanted, _SAMPLE_SIDE, count)
        for number, block in enumerate(blocks):
            lab, codes, wanted = tissue.cut(block, method.PX_PER_CELL)
            if wanted.any():
                sample.append(method.describe(network, lab, codes, wanted, 0))
            progress((done + number / len(blocks)) / slides)
    if sum(map(len, sample)) < DIMENSIONS:
        raise ScanroomError(
            f"The training slides that can be read hold fewer than {DIMENSIONS} superpixels. "
            "Add slides with more tissue, or put their files back."
        )
    Basis.fit(np.concatenate(sample)).save(folder / _BASIS)
    (folder / _RECIPE).write_text(json.dumps(asdict(recipe)), encoding="utf-8")


@lru_cache(maxsize=2)
def load_describer(folder: Path) -> Describer:
    recipe = Recipe(**json.loads((folder / _RECIPE).read_bytes()))
    return Describer(recipe, onnx_network(folder / _NETWORK), Basis.load(folder / _BASIS))
