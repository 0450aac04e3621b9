"""Training batches: balanced draws, augmented, and laid side by side as mosaics.

On a slide, every cell of the network sees neighbours. A patch on its own would teach it to rely
on the padding around the patch instead.
"""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.classes import TissueClass
from scanroom.grading.migration import STAINED_DENSITY, Floats, Pixels, density
from scanroom.training import augment
from scanroom.training.cache import PatchCache
from scanroom.training.labels import BENIGN, TUMOUR
from scanroom.training.patches import Patch
from scanroom.training.recipe import MOSAIC_SIDE, Recipe

Batch = tuple[Pixels, Floats]
"""Mosaics, and for each view its label's likelihoods and then its cells' weights."""

CLASS_SHARES = np.array([0.17, 0.31, 0.22, 0.21, 0.09])
"""Of a batch. Normal glands get the most because they are what is mistaken for cancer."""

PATTERN_DOUBT = 0.03
"""The chance that a tumour's pattern is a neighbour of the one on its label."""


def allowed_classes(patches: Sequence[Patch]) -> NDArray[np.bool_]:
    return np.array([[each in patch.label for each in TissueClass] for patch in patches])


def draw_chances(patches: Sequence[Patch]) -> NDArray[np.float64]:
    """Balance the classes, and let a slide count by the square root of its number of patches."""
    sizes = Counter((patch.origin.slide, patch.label) for patch in patches if patch.origin.slide)
    chances = np.array([p.weight / sizes.get((p.origin.slide, p.label), 1) ** 0.5 for p in patches])
    allowed = allowed_classes(patches)
    shares = allowed * CLASS_SHARES / (allowed @ CLASS_SHARES)[:, None]
    chances *= shares @ (CLASS_SHARES / np.maximum(chances @ shares, 1e-12))
    return np.asarray(chances / chances.sum())


def label_likelihoods(patch: Patch) -> Floats:
    """For each true class, how likely the patch was to get its label."""
    likelihoods = np.full(len(TissueClass), patch.doubt, np.float32)
    if patch.label <= TUMOUR:
        likelihoods[list(TUMOUR)] = max(PATTERN_DOUBT, patch.doubt / 3)
    elif patch.label <= BENIGN:
        likelihoods[list(BENIGN)] = 0.1
    likelihoods[list(patch.label)] = 1
    return likelihoods


class Batches:
    """Batch number n depends only on the seed and n, so a resumed run sees what it would have."""

    def __init__(
        self, cache: PatchCache, indices: Sequence[int], recipe: Recipe, cell_px: int
    ) -> None:
        self._cache, self._recipe, self._cell_px = cache, recipe, cell_px
        self._indices = np.array(indices)
        patches = [cache.patches[index] for index in indices]
        self._by_class = np.cumsum(draw_chances(patches))
        sites = Counter(patch.origin.site for patch in patches)
        self._by_site = np.cumsum([1 / sites[patch.origin.site] for patch in patches])

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._recipe.seed, step])
        drawn, lenders = (
            self._indices[np.searchsorted(sums, rng.random(self._recipe.batch_size) * sums[-1])]
            for sums in (self._by_class, self._by_site)
        )
        views = [self._view(*pair, rng) for pair in zip(drawn, lenders, strict=True)]
        side = self._recipe.crop_px
        grid = np.stack([rgb for rgb, _ in views]).reshape(-1, *[MOSAIC_SIDE] * 2, side, side, 3)
        mosaics = grid.swapaxes(2, 3).reshape(-1, MOSAIC_SIDE * side, MOSAIC_SIDE * side, 3)
        return mosaics, np.stack([target for _, target in views])

    def _view(self, index: int, lender: int, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        cache = self._cache
        rgb = augment.random_crop(cache.pixels(index), self._recipe.crop_px, rng)
        if rng.random() < 0.2:
            rgb = augment.cut_edge(rgb, rng)
        weights = self._cell_weights(rgb)
        if self._recipe.augment_colour:
            rgb = augment.recolour(rgb, cache.stains[index], cache.stains[lender], rng)
        return augment.rescan(rgb, rng), np.append(label_likelihoods(cache.patches[index]), weights)

    def _cell_weights(self, rgb: Pixels) -> Floats:
        cells = self._recipe.crop_px // self._cell_px
        mean = np.asarray(cv2.resize(rgb, (cells, cells), interpolation=cv2.INTER_AREA), np.uint8)
        stained = (density(mean).sum(axis=2) > STAINED_DENSITY).astype(np.float32)
        # Lumens count as tissue on a slide, so the glass beside stained cells does here.
        weights = (stained + cv2.dilate(stained, np.ones((3, 3), np.uint8)) + 0.05).ravel()
        return np.asarray(weights / weights.sum(), np.float32)
