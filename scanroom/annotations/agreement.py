"""Compares pathologists' layers, and extracts the regions that they agree on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.geometry import area_of, areas_by_label, parts
from scanroom.annotations.region import UNKNOWN, Region

_NOWHERE = shapely.MultiPolygon()
_SLIVER_PX2 = 1.0


@dataclass(frozen=True)
class Overlap:
    """Where two layers put one label."""

    label: str
    first_px2: float
    second_px2: float
    shared_px2: float

    @property
    def dice(self) -> float:
        return 2 * self.shared_px2 / (self.first_px2 + self.second_px2)


def layer_agreement(layers: Mapping[str, Iterable[Region]]) -> dict[tuple[str, str], list[Overlap]]:
    """For each pair of layers, the overlap of every label that either of them used."""
    areas = {name: _labelled_areas(regions) for name, regions in layers.items()}
    return {
        (first, second): [
            _overlap(label, areas[first].get(label, _NOWHERE), areas[second].get(label, _NOWHERE))
            for label in sorted({*areas[first], *areas[second]})
        ]
        for first, second in combinations(areas, 2)
    }


def consensus(layers: Sequence[Iterable[Region]], *, unanimous: bool = True) -> list[Region]:
    """The regions to which all the layers, or else more than half, give the same label."""
    needed = len(layers) if unanimous else len(layers) // 2 + 1
    areas = [_labelled_areas(regions) for regions in layers]
    return [
        Region(piece, label)
        for label in sorted({label for layer in areas for label in layer})
        for piece in parts(_covered([layer[label] for layer in areas if label in layer], needed))
        if piece.area >= _SLIVER_PX2
    ]


def _labelled_areas(regions: Iterable[Region]) -> dict[str, BaseGeometry]:
    return areas_by_label(region for region in regions if region.label != UNKNOWN)


def _overlap(label: str, first: BaseGeometry, second: BaseGeometry) -> Overlap:
    return Overlap(label, first.area, second.area, first.intersection(second).area)


def _covered(shapes: Sequence[BaseGeometry], times: int) -> BaseGeometry:
    """Where at least `times` of the shapes lie, without trying every combination of them."""
    depths: list[BaseGeometry] = [_NOWHERE] * times
    for shape in shapes:
        deeper = [shape, *(area_of(depth.intersection(shape)) for depth in depths[:-1])]
        depths = [depth.union(more) for depth, more in zip(depths, deeper, strict=True)]
    return depths[-1]
