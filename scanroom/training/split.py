"""The stochastic split of Huo et al. 2024 (Supplementary Note 1), by patient and bounded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.training.labels import BENIGN, TUMOUR, label_name
from scanroom.training.patches import Patch
from scanroom.training.recipe import Part

Counts = NDArray[np.float64]

TRAIN_SHARE = 0.7
TOLERANCE = 0.05
MAX_SHUFFLES = 20_000


@dataclass(frozen=True)
class Split:
    parts: list[Part]
    """The side of each patch."""
    train_shares: dict[str, float]
    """For each label, the share of its patches that the search put in training."""

    @property
    def balanced(self) -> bool:
        shares = self.train_shares.values()
        return all(abs(share - TRAIN_SHARE) <= TOLERANCE + 1e-9 for share in shares)

    @property
    def warning(self) -> str | None:
        if self.balanced:
            return None
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.train_shares.items())
        return (
            f"No split by patient in {MAX_SHUFFLES:,} shuffles puts 65-75% of every class in "
            f"training. The closest is used: {shares}."
        )

    def indices(self, part: Part) -> list[int]:
        return [index for index, each in enumerate(self.parts) if each is part]


def independent_groups(patches: Sequence[Patch]) -> list[int]:
    """Number the patches so that those sharing a patient or a slide share a number.

    Patches that name neither may all be one patient's, so they stay together, site by site.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes: dict[tuple[str, str], int] = {}
    links = []
    for patch in patches:
        origin = patch.origin
        names = [name for name in (("patient", origin.patient), ("slide", origin.slide)) if name[1]]
        ends = [nodes.setdefault(name, len(nodes)) for name in names or [("site", origin.site)]]
        links.append((ends[0], ends[-1]))
    first, last = np.array(links).T
    graph = coo_array((np.ones(len(links)), (first, last)), shape=(len(nodes), len(nodes)))
    return [int(group) for group in connected_components(graph, directed=False)[1][first]]


def split_patches(patches: Sequence[Patch], seed: int = 0) -> Split:
    """70% of patients train. The rest are halved: validation sets thresholds, test is reported."""
    groups = independent_groups(patches)
    sides = _chosen_sides(patches, groups)
    free = {group: row for row, group in enumerate(sorted(set(groups) - set(sides)))}
    pending = [(p, free[group]) for p, group in zip(patches, groups, strict=True) if group in free]
    names, counts = _tally([(row, label_name(p.label)) for p, row in pending], len(free))
    _, by_site = _tally(
        [(row, f"{label_name(p.label)}/{p.origin.site}") for p, row in pending], len(free)
    )

    rng = np.random.default_rng(seed)
    trains = _search(counts, by_site, TRAIN_SHARE, TOLERANCE, rng)
    trained = {p.label for p, row in pending if trains[row]}
    trained |= {p.label for p in patches if p.origin.part is Part.TRAIN}
    # With one benign slide and one of cancer, there is no model unless both train.
    if not all(any(label <= side for label in trained) for side in (BENIGN, TUMOUR)):
        trains[:] = True
    validates = np.zeros_like(trains)
    validates[~trains] = _search(counts[~trains], by_site[~trains], 0.5, 0.5, rng)
    for group, row in free.items():
        sides[group] = (
            Part.TRAIN if trains[row] else Part.VALIDATION if validates[row] else Part.TEST
        )
    shares = (trains @ counts / counts.sum(axis=0)).tolist()
    return Split([sides[group] for group in groups], dict(zip(names, shares, strict=True)))


def _chosen_sides(patches: Sequence[Patch], groups: Sequence[int]) -> dict[int, Part]:
    sides: dict[int, Part] = {}
    for patch, group in zip(patches, groups, strict=True):
        origin = patch.origin
        if origin.part and sides.setdefault(group, origin.part) is not origin.part:
            raise ScanroomError(
                f"{patch.name}: its patient is in both {sides[group]} and {origin.part}. "
                "Name each patch's slide or patient, and put each patient on one side."
            )
    return sides


def _tally(pairs: Sequence[tuple[int, str]], groups: int) -> tuple[list[str], Counts]:
    names = sorted({name for _, name in pairs})
    counts = np.zeros((groups, len(names)))
    for row, name in pairs:
        counts[row, names.index(name)] += 1
    return names, counts


def _search(
    counts: Counts, by_site: Counts, share: float, tolerance: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """A shuffle with every class within tolerance, or else the one that misses least.

    The first that passes can leave a side with one large slide for a class, so the search goes on
    for a while, and keeps the one that shares each site's patients most evenly.
    """
    counts, patients = (each[:, each.any(axis=0)] for each in (counts, np.sqrt(by_site)))
    counts, patients = counts / counts.sum(axis=0), patients / patients.sum(axis=0)
    best = chosen = np.arange(len(counts)) < max(1, round(share * len(counts)))
    least = (np.inf, np.inf)
    for shuffle in range(MAX_SHUFFLES):
        chosen = rng.permutation(chosen)
        shares = chosen @ counts
        # A class that is never trained on is worse than any imbalance.
        miss = np.maximum(np.abs(shares - share) - tolerance - 1e-9, 0).sum() + (shares == 0).sum()
        if (merit := (miss, np.square(chosen @ patients - share).sum())) < least:
            best, least = chosen, merit
        if least[0] == 0 and shuffle >= MAX_SHUFFLES // 4:
            break
    return best
