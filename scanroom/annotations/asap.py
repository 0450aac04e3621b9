"""ASAP's XML. A region's label is its group."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations import geometry as shapes
from scanroom.annotations.markup import PART_OF, RUN, document, number, reassemble, vertices
from scanroom.annotations.region import UNKNOWN, Region, plain_text

ROOT = "ASAP_Annotations"

_NO_GROUP = "None"
_DEFAULT_COLOUR = "#f4fa58"
_DEFAULT_NAME = re.compile(r"Annotation \d+")
_TYPES = {"Polygon": "Polygon", "LineString": "Measurement", "Point": "Dot"}


def parse(root: Element) -> list[Region]:
    colours = {group.get("Name"): group.get("Color") for group in root.iter("Group")}
    pieces = []
    for index, annotation in enumerate(root.iter("Annotation"), 1):
        group = annotation.get("PartOfGroup", _NO_GROUP)
        name = plain_text(annotation.get("Name"))
        name = "" if _DEFAULT_NAME.fullmatch(name) else name
        colour = colours.get(group) or annotation.get("Color", "")
        try:
            geometry = _geometry(annotation)
        except ValueError as error:
            raise ValueError(f"annotation {index}: {error}") from None
        region = Region(
            geometry,
            label=(name if group == _NO_GROUP else plain_text(group)) or UNKNOWN,
            name=name,
            colour=colour.lower() if re.fullmatch("#[0-9a-fA-F]{6}", colour) else None,
        )
        pieces.append((annotation.get(PART_OF), region))
    return reassemble(pieces)


def dump(regions: Iterable[Region]) -> bytes:
    root = Element(ROOT)
    annotations = SubElement(root, "Annotations")
    colours: dict[str, str] = {}
    outlines = []
    for index, region in enumerate(regions):
        colour = colours.setdefault(region.label, region.colour or _DEFAULT_COLOUR)
        for piece in shapes.parts(region.geometry):
            annotation = SubElement(
                annotations,
                "Annotation",
                {PART_OF: str(index)},
                Name=region.name or f"Annotation {index}",
                Type=_TYPES[piece.geom_type],
                PartOfGroup=region.label,
                Color=colour,
            )
            SubElement(annotation, "Coordinates").text = RUN
            outlines.append(_coordinates(piece))
    groups = SubElement(root, "AnnotationGroups")
    for label, colour in colours.items():
        group = SubElement(groups, "Group", Name=label, PartOfGroup=_NO_GROUP, Color=colour)
        SubElement(group, "Attributes")
    return document(root, outlines, depth=4)


def _coordinates(piece: BaseGeometry) -> Iterator[str]:
    for order, (x, y) in enumerate(_outline(piece)):
        yield f'<Coordinate Order="{order}" X="{x!r}" Y="{y!r}" />'


def _geometry(annotation: Element) -> BaseGeometry:
    coordinates = list(annotation.iter("Coordinate"))
    if all("Order" in coordinate.attrib for coordinate in coordinates):
        coordinates.sort(key=lambda coordinate: number(coordinate, "Order"))
    points = vertices(coordinates)
    match annotation.get("Type", "").strip().lower():
        case "dot" | "pointset":
            return shapes.dots(points)
        case "measurement":
            return shapes.line(points)
        case "rectangle" if len(points) == 2:
            return shapes.line(points).envelope
    return shapes.polygon(points)


def _outline(piece: BaseGeometry) -> list[list[float]]:
    """ASAP has no holes, so the outline goes in to each hole along a slit of no width.

    It runs round the hole the other way, which leaves the hole empty under either fill rule.
    """
    if not isinstance(piece, shapely.Polygon):
        return list(shapely.get_coordinates(piece).tolist())
    rings = shapely.get_rings(shapely.orient_polygons(piece))
    outer, *holes = (shapely.get_coordinates(ring)[:-1] for ring in rings)
    if not holes:
        return list(outer.tolist())
    detours: dict[int, list[np.ndarray]] = defaultdict(list)
    corners = shapely.STRtree(np.asarray(shapely.points(outer)))
    for hole in holes:
        nearest = np.asarray(corners.nearest(shapely.points(hole)))
        door = int(np.hypot(*(hole - outer[nearest]).T).argmin())
        detours[nearest[door]] += [*hole[door:], *hole[: door + 1], outer[nearest[door]]]
    walk = [stop for index, corner in enumerate(outer) for stop in (corner, *detours[index])]
    return list(np.array(walk).tolist())
