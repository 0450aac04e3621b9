"""A classifier's predictions for every superpixel of a slide, or of a whole data set."""

import threading
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scanroom.grading.runners import usable_cores
from scanroom.learning.basis import Features
from scanroom.learning.classifier import Classifier
from scanroom.learning.prepared import Prepared, open_prepared
from scanroom.learning.superpixels import Floats

CANDIDATES = 1000
UNSURE = 128
"""A superpixel is unsure when its two likeliest classes are within 50 points of each other."""

_MAX_THREADS = 8
_predicting = threading.Lock()


@dataclass(frozen=True)
class Prediction:
    labels: NDArray[np.uint8]
    uncertainty: NDArray[np.uint8]

    @classmethod
    def of(cls, prepared: Prepared, classifier: Classifier) -> Prediction:
        labels, uncertainty = zip(*map(classifier.predict, prepared.feature_runs()), strict=True)
        return cls(np.concatenate(labels), np.concatenate(uncertainty))


@dataclass(frozen=True)
class Candidates:
    """A random draw of superpixels that favours the uncertain ones."""

    cells: NDArray[np.int32]
    features: Features
    ranks: Floats
    """The highest ranks of several slides together are such a draw from all of them."""

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        columns = zip(*((part.cells, part.features, part.ranks) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def best(self) -> Candidates:
        kept = _highest(self.ranks, CANDIDATES)
        return Candidates(self.cells[kept], self.features[kept], self.ranks[kept])


@dataclass(frozen=True)
class Survey:
    class_mm2: list[float]
    unsure_share: float
    candidates: Candidates


def prediction(path: Path, classifier: Classifier) -> Prediction:
    """Kept for the slides that are open. A viewer asks for many tiles of one at the same time."""
    with _predicting:
        return _prediction(path, classifier)


@lru_cache(maxsize=16)
def _prediction(path: Path, classifier: Classifier) -> Prediction:
    return Prediction.of(open_prepared(path), classifier)


def survey(paths: Sequence[Path], classifier: Classifier) -> list[Survey]:
    with ThreadPoolExecutor(min(usable_cores(), _MAX_THREADS)) as workers:
        return list(workers.map(_survey, paths, [classifier] * len(paths)))


@lru_cache(maxsize=2048)
def _survey(path: Path, classifier: Classifier) -> Survey:
    prepared = Prepared(path)
    random = np.random.default_rng(
        [zlib.crc32(prepared.sizes.data), zlib.crc32(classifier.weights)]
    )
    pixels, unsure, start, drawn = np.zeros(classifier.classes), 0, 0, []
    for features in prepared.feature_runs():
        run, start = slice(start, start + len(features)), start + len(features)
        labels, uncertainty = classifier.predict(features)
        pixels += np.bincount(labels, prepared.sizes[run], classifier.classes)
        unsure += int(np.count_nonzero(uncertainty >= UNSURE))
        ranks = draw_ranks(random, len(features), uncertainty)
        drawn.append(Candidates(prepared.cells[run], features, ranks).best())
    areas_mm2 = (pixels * prepared.mm2_per_px).tolist()
    return Survey(areas_mm2, unsure / len(prepared.cells), Candidates.joined(drawn).best())


def draw_evenly(prepared: Prepared, seed: int, count: int) -> Candidates:
    """For when there is no classifier to be uncertain."""
    ranks = draw_ranks(np.random.default_rng(seed), len(prepared.cells), None)
    best = _highest(ranks, count)
    return Candidates(prepared.cells[best], prepared.features(best), ranks[best])


def draw_ranks(
    random: np.random.Generator, count: int, uncertainty: NDArray[np.uint8] | None
) -> Floats:
    """The highest are a weighted sample without replacement (Efraimidis and Spirakis 2006)."""
    weights = 1 if uncertainty is None else uncertainty + np.float32(1)
    return weights / (random.standard_exponential(count, np.float32) + np.float32(1e-12))


def _highest(ranks: Floats, count: int) -> NDArray[np.intp]:
    return np.argpartition(-ranks, min(count, len(ranks)) - 1)[:count]
