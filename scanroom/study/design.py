"""Phases and their order, the draw of slides, and the aliases that blind them."""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import permutations

from scanroom.errors import ScanroomError

WASHOUT_DAYS = 20
RESAMPLES = 2000
MAX_RESAMPLES = 10_000

# No vowels, so that no alias spells a word, and nothing that handwriting or a font confuses.
_ALIAS_LETTERS = "BCDFGHJKMNPQRTVWX"
_ALIAS_DIGITS = "2346789"


class Phase(StrEnum):
    MICROSCOPE = "microscope"
    WSI = "wsi"
    AI = "ai"
    REFERENCE = "reference"

    @property
    def label(self) -> str:
        return {
            Phase.MICROSCOPE: "Microscope",
            Phase.WSI: "WSI",
            Phase.AI: "WSI with AI",
            Phase.REFERENCE: "Reference",
        }[self]


TRIAL_PHASES = (Phase.MICROSCOPE, Phase.WSI, Phase.AI)
"""The phases that are compared, in their fixed order."""


class Order(StrEnum):
    FIXED = "fixed"
    COUNTERBALANCED = "counterbalanced"


def shuffled(items: Iterable[int], *seed: object) -> list[int]:
    """An order that the seed alone decides, on any version of Python or NumPy."""
    return sorted(items, key=lambda item: hashlib.sha256(repr((*seed, item)).encode()).digest())


def draw(groups: Mapping[int, int], count: int, seed: int, *, equal: bool = False) -> list[int]:
    """Draw slides at random within each grade. `groups` maps a slide to its Grade Group.

    Every grade gets a slide before any gets a second. After that the grades get equal numbers, or
    numbers in proportion to the pool (by Sainte-Laguë's divisors), as far as each can fill them.
    """
    if count > len(groups):
        raise ScanroomError(
            f"Only {len(groups)} slides are eligible, not {count}. Draw fewer, or grade more."
        )
    strata = defaultdict(list)
    for slide in shuffled(groups, seed, "draw"):
        strata[groups[slide]].append(slide)
    turn = {group: place for place, group in enumerate(shuffled(strata, seed, "strata"))}
    claims = [
        (rank > 0, rank if equal else (rank + 0.5) / len(slides), turn[group], slide)
        for group, slides in strata.items()
        for rank, slide in enumerate(slides)
    ]
    return sorted(claim[-1] for claim in sorted(claims)[:count])


def sequences(
    phases: Mapping[int, Collection[Phase]], order: Order, seed: int
) -> dict[int, tuple[Phase, ...]]:
    """The order in which each reader takes their phases.

    Counterbalancing deals the possible orders in turn among the readers who take the same phases.
    """
    fixed = {reader: tuple(p for p in Phase if p in taken) for reader, taken in phases.items()}
    if order is Order.FIXED:
        return fixed
    dealt: dict[tuple[Phase, ...], int] = defaultdict(int)
    result = {}
    for reader in shuffled(phases, seed, "sequence"):
        orders = _williams_orders(fixed[reader])
        result[reader] = orders[dealt[fixed[reader]] % len(orders)]
        dealt[fixed[reader]] += 1
    return result


def _williams_orders(phases: Sequence[Phase]) -> list[tuple[Phase, ...]]:
    """Every order, rotations first: any three readers in turn then form a Latin square."""
    rotations = [(*phases[start:], *phases[:start]) for start in range(len(phases))]
    return rotations + [order for order in permutations(phases) if order not in rotations]


def new_alias(taken: Collection[str]) -> str:
    """A name such as KRT-492. It is not seeded: a published seed must not unblind a study."""
    while True:
        letters = "".join(secrets.choice(_ALIAS_LETTERS) for _ in range(3))
        digits = "".join(secrets.choice(_ALIAS_DIGITS) for _ in range(3))
        if (alias := f"{letters}-{digits}") not in taken:
            return alias
