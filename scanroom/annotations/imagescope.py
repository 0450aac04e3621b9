"""Aperio ImageScope's XML. A region's label is its layer, and a hole is a negative region."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations import geometry as shapes
from scanroom.annotations.markup import PART_OF, RUN, document, reassemble, vertices
from scanroom.annotations.region import Region, plain_text
from scanroom.grading.classes import rgb

ROOT = "Annotations"

_FREEHAND, _RECTANGLE, _ELLIPSE, _ARROW, _RULER, _POINT = "012345"
_TYPES = {"Polygon": _FREEHAND, "LineString": _RULER, "Point": _POINT}
_ELLIPSE_VERTICES = 128  # Enough to keep the area within 0.05%.
_DEFAULT_COLOUR = "#00ff00"

Piece = tuple[str | None, Region]


def parse(root: Element) -> list[Region]:
    return [
        region
        for index, layer in enumerate(root.iter("Annotation"), 1)
        for region in _layer(layer, f"Layer {layer.get('Id', index)}")
    ]


def dump(regions: Iterable[Region], mpp: float | None) -> bytes:
    root = Element(ROOT, {"MicronsPerPixel": repr(mpp)} if mpp else {})
    layers: dict[str, Element] = {}
    outlines = {}
    for index, region in enumerate(regions):
        if region.label not in layers:
            red_green_blue = rgb(region.colour or _DEFAULT_COLOUR)
            layer = SubElement(root, "Annotation", Id=str(len(root) + 1), Name=region.label)
            layer.attrib.update(
                Type="4", Visible="1", LineColor=str(int.from_bytes(red_green_blue, "little"))
            )
            SubElement(layer, "Attributes")
            layers[region.label] = SubElement(layer, "Regions")
        for piece in shapes.parts(region.geometry):
            rings = shapely.get_rings(piece) if isinstance(piece, shapely.Polygon) else [piece]
            for position, ring in enumerate(rings):
                element = _add_ring(layers[region.label], region, negative=position > 0)
                element.attrib.update({"Type": _TYPES[piece.geom_type], PART_OF: str(index)})
                outlines[element] = _vertices(ring)
    return document(root, [outlines[element] for element in root.iter("Region")], depth=5)


def _add_ring(layer: Element, region: Region, *, negative: bool) -> Element:
    number = str(len(layer) + 1)
    element = SubElement(layer, "Region", Id=number, DisplayId=number, Text=region.name)
    element.attrib.update(NegativeROA=str(int(negative)), InputRegionId="0", Analyze="1")
    attributes = SubElement(element, "Attributes")
    for index, (name, value) in enumerate(region.attributes.items()):
        SubElement(attributes, "Attribute", Name=name, Id=str(index), Value=value)
    SubElement(element, "Vertices").text = RUN
    return element


def _vertices(ring: BaseGeometry) -> Iterator[str]:
    for x, y in shapely.get_coordinates(ring).tolist():
        yield f'<Vertex X="{x!r}" Y="{y!r}" />'


def _layer(layer: Element, title: str) -> list[Region]:
    name = plain_text(layer.get("Name"))
    described = [
        plain_text(attribute.get("Value")) or plain_text(attribute.get("Name"))
        for attribute in layer.iterfind("Attributes/Attribute")
    ]
    fallback = next((text for text in described if text not in ("", "Description")), title)
    packed = layer.get("LineColor", "")
    colour = None
    if packed.isdecimal():
        colour = "#" + (int(packed) & 0xFFFFFF).to_bytes(3, "little").hex()
    positives: list[Piece] = []
    negatives: list[Piece] = []
    for index, element in enumerate(layer.iter("Region"), 1):
        try:
            geometry = _geometry(element)
        except ValueError as error:
            raise ValueError(f"{title}, region {index}: {error}") from None
        text = plain_text(element.get("Text"))
        attributes = {
            plain_text(attribute.get("Name")): plain_text(attribute.get("Value"))
            for attribute in element.iterfind("Attributes/Attribute")
        }
        # Layers are often left unnamed, with the label typed on each region instead.
        label = name or text or next(filter(None, attributes.values()), fallback)
        region = Region(geometry, label, text, colour, attributes)
        negative = element.get("NegativeROA", "").strip().lower() in ("1", "true")
        (negatives if negative else positives).append((element.get(PART_OF), region))
    return reassemble(_cut_holes(positives, negatives))


def _geometry(element: Element) -> BaseGeometry:
    points = vertices(element.iter("Vertex"))
    kind = element.get("Type", _FREEHAND).strip()
    if kind == _POINT:
        return shapes.dots(points)
    if kind in (_ARROW, _RULER):
        return shapes.line(points)
    if kind == _RECTANGLE and len(points) == 2:
        return shapes.repair(shapes.line(points).envelope)
    if kind == _ELLIPSE and len(points) == 2:
        first, second = np.array(points)
        turn = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        points = ((first + second + circle * (second - first)) / 2).tolist()
    return shapes.polygon(points)


def _cut_holes(positives: list[Piece], negatives: list[Piece]) -> list[Piece]:
    """A negative region cuts every region that it meets, except an island lying within it."""
    tree = shapely.STRtree([hole.geometry for _, hole in negatives])
    pieces = []
    for whole, region in positives:
        shape = region.geometry
        met = [negatives[index] for index in tree.query(shape, predicate="intersects")]
        cuts = [
            cut.geometry for owner, cut in met if owner == whole and not cut.geometry.covers(shape)
        ]
        if cuts:
            shape = shapes.repair(shape.difference(shapely.disjoint_subset_union_all(cuts)))
        pieces.append((whole, replace(region, geometry=shape)))
    return pieces
