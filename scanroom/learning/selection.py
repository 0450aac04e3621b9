"""Which superpixels to ask about next.

The most uncertain ones alone are near twins of each other, and often oddities. So each is chosen
for how much its label would shrink the classifier's doubt about all the others, given those that
are labelled or already chosen. That is greedy V-optimal design, on a linear model.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from scanroom.learning.basis import STEP, Features
from scanroom.learning.classifier import Classifier
from scanroom.learning.superpixels import Floats
from scanroom.learning.survey import CANDIDATES, Candidates

PRIMING = 4
"""Examples of each class before the first round, as in the paper."""
GALLERY_SIZE = 24
PRIOR = 12.0
USUAL_LENGTH = 0.05
"""A quantile. Longer feature vectors are cut to it, or every pick would be an artefact."""


def next_questions(
    slides: Sequence[Candidates],
    asked: Sequence[Collection[int]],
    classifier: Classifier | None,
    labelled: Features | None,
    count: int,
) -> list[tuple[int, int]]:
    """Pairs of a slide's position and a cell, best first. `asked` has each slide's cells to omit.

    With no classifier they are simply varied. With no `labelled` they are a plain random sample.
    """
    slide = np.repeat(np.arange(len(slides)), [len(each.cells) for each in slides])
    pool = Candidates.joined(slides)
    taken = [np.isin(each.cells, list(own)) for each, own in zip(slides, asked, strict=True)]
    free = np.flatnonzero(~np.concatenate(taken))
    chosen = free[np.argsort(-pool.ranks[free])[:CANDIDATES]]
    if labelled is not None and len(chosen):
        features = pool.features[chosen]
        chosen = chosen[_informative(features, labelled, classifier, min(count, len(chosen)))]
    return [(int(slide[each]), int(pool.cells[each])) for each in chosen[:count]]


def _informative(
    candidates: Features, labelled: Features, classifier: Classifier | None, count: int
) -> NDArray[np.intp]:
    pool, doubt = _with_doubt(candidates, classifier)
    known, known_doubt = _with_doubt(labelled, classifier)
    matters = pool.T @ pool
    covariance = np.linalg.inv((known * known_doubt).T @ known + PRIOR * np.eye(pool.shape[1]))
    lengths = np.linalg.norm(pool, axis=1, keepdims=True)
    pool = pool * np.minimum(np.quantile(lengths, USUAL_LENGTH) / lengths, 1) * np.sqrt(doubt)
    effects = pool @ covariance
    felt, picks = effects @ matters, np.zeros(count, np.intp)
    for number in range(count):
        noise = 1 + np.einsum("ij,ij->i", effects, pool)
        gains = np.einsum("ij,ij->i", felt, effects) / noise
        gains[picks[:number]] = -np.inf
        picks[number] = pick = gains.argmax()
        shared = (effects @ pool[pick] / noise[pick])[:, None]
        effects, felt = effects - shared * effects[pick], felt - shared * felt[pick]
    return picks


def _with_doubt(features: Features, classifier: Classifier | None) -> tuple[Floats, Floats]:
    """The features with a constant, and 4p(1 - p) between each one's two likeliest classes."""
    ones = np.ones((len(features), 1), np.float32)
    margin = 1 - classifier.predict(features)[1][:, None] / np.float32(255) if classifier else 0
    return np.hstack([features * STEP, ones]), ones - margin**2
