"""Compares pathologists' layers, and extracts the regions that they agree on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.geometry import area_of, areas_by_label, parts
from scanroom.annotations.labels import meaning_of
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


def layer_agreement(layers: Mapping[str, Sequence[Region]]) -> dict[tuple[str, str], list[Overlap]]:
    """For each pair of layers, the overlap of every label that either of them used."""
    areas = {name: _labelled_areas(regions) for name, regions in layers.items()}
    return {
        (first, second): [
            _overlap(label, areas[first].get(label, _NOWHERE), areas[second].get(label, _NOWHERE))
            for label in sorted({*areas[first], *areas[second]})
        ]
        for first, second in combinations(areas, 2)
    }


def consensus(layers: Sequence[Sequence[Region]], *, unanimous: bool = True) -> list[Region]:
    """The regions to which all the layers, or else more than half, give the same label.

    What is agreed only thanks to a model's unchecked regions is marked as suggested.
    """
    needed = len(layers) if unanimous else len(layers) // 2 + 1
    checked = _voted([[one for one in layer if not one.suggested] for layer in layers], needed)
    areas = [(label, shape, False) for label, shape in checked.items()]
    if any(region.suggested for layer in layers for region in layer):
        for label, shape in _voted(layers, needed).items():
            areas.append((label, shape.difference(checked.get(label, _NOWHERE)), True))
    return [
        Region(piece, label, suggested=suggested)
        for label, shape, suggested in areas
        for piece in parts(shape)
        if piece.area >= _SLIVER_PX2
    ]


def _voted(layers: Sequence[Sequence[Region]], needed: int) -> dict[str, BaseGeometry]:
    areas = [_labelled_areas(regions) for regions in layers]
    return {
        label: _covered([layer[label] for layer in areas if label in layer], needed)
        for label in sorted({label for layer in areas for label in layer})
    }


def _labelled_areas(regions: Sequence[Region]) -> dict[str, BaseGeometry]:
    """A label that is no kind of tissue, such as "nerve", does not hide the tissue under it."""
    tissue = [region for region in regions if meaning_of(region.label)]
    notes = [one for one in regions if not meaning_of(one.label) and one.label != UNKNOWN]
    return areas_by_label(tissue) | areas_by_label(notes)


def _overlap(label: str, first: BaseGeometry, second: BaseGeometry) -> Overlap:
    return Overlap(label, first.area, second.area, first.intersection(second).area)


def _covered(shapes: Sequence[BaseGeometry], times: int) -> BaseGeometry:
    """Where at least `times` of the shapes lie, without trying every combination of them."""
    depths: list[BaseGeometry] = [_NOWHERE] * times
    for shape in shapes:
        deeper = [shape, *(area_of(depth.intersection(shape)) for depth in depths[:-1])]
        depths = [depth.union(more) for depth, more in zip(depths, deeper, strict=True)]
    return depths[-1]
