"""Makes shapes valid, and settles which label holds where regions overlap."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.region import Region

MAX_COORDINATE_PX = 1e8

Points = Sequence[Sequence[float]]


def parts(geometry: BaseGeometry) -> list[BaseGeometry]:
    """The single polygons, lines and points of a shape."""
    if hasattr(geometry, "geoms"):
        return [part for member in geometry.geoms for part in parts(member)]
    return [] if geometry.is_empty else [geometry]


def repair(geometry: BaseGeometry) -> BaseGeometry:
    """A valid shape of one kind: areas if there are any, else lines, else points.

    Whatever an outline winds round is inside it, so a stroke that overshoots its start loses
    nothing. A valid shape keeps its coordinates.
    """
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure")
    if geometry.geom_type == "GeometryCollection" and (pieces := parts(geometry)):
        dimensions = shapely.get_dimensions(pieces)
        geometry = shapely.union_all(np.array(pieces)[dimensions == dimensions.max()])
    return geometry


def area_of(geometry: BaseGeometry) -> BaseGeometry:
    """The polygons of an overlay's result, without the lines along which shapes only touch."""
    if isinstance(geometry, shapely.MultiPolygon):
        return geometry
    return shapely.MultiPolygon(
        [part for part in parts(geometry) if isinstance(part, shapely.Polygon)]
    )


def line(points: Points) -> BaseGeometry:
    """A line, or the point that it collapses to."""
    array = _checked(points)
    return shapely.Point(array[0]) if len(array) == 1 else repair(shapely.LineString(array))


def dots(points: Points) -> BaseGeometry:
    array = _checked(points)
    return shapely.Point(array[0]) if len(array) == 1 else shapely.MultiPoint(array)


def polygon(outline: Points, holes: Iterable[Points] = ()) -> BaseGeometry:
    """A valid polygon from open or closed rings, or the line that it collapses to."""
    if len(outline) < 3:
        return line(outline)
    rings = [_checked(hole) for hole in holes if len(hole) >= 3]
    return repair(shapely.Polygon(_checked(outline), rings))


def join(pieces: Sequence[BaseGeometry]) -> BaseGeometry:
    """Valid pieces as one valid shape."""
    return pieces[0] if len(pieces) == 1 else repair(shapely.GeometryCollection(list(pieces)))


def from_geojson(shape: Mapping[str, Any]) -> BaseGeometry:
    """A valid shape from a GeoJSON geometry. Raises ValueError if it is none."""
    try:
        kind = shape["type"]
        if kind == "GeometryCollection":
            return join([from_geojson(member) for member in shape["geometries"]])
        coordinates = shape["coordinates"]
        members = coordinates if kind.startswith("Multi") else [coordinates]
        match kind.removeprefix("Multi"):
            case "Polygon":
                return join([polygon(rings[0], rings[1:]) for rings in members if rings])
            case "LineString":
                return join([line(points) for points in members])
            case "Point":
                return dots(members)
    except AttributeError, IndexError, KeyError, TypeError:
        pass
    raise ValueError("the geometry is not GeoJSON")


def _checked(points: Points) -> np.ndarray:
    if len(points) == 0:
        return np.empty((0, 2))
    try:
        array = np.asarray(points, dtype=float)[:, :2].reshape(len(points), 2)
    except IndexError, OverflowError, TypeError, ValueError:
        raise ValueError("a vertex is not a pair of numbers") from None
    if not (np.abs(array) <= MAX_COORDINATE_PX).all():
        raise ValueError(f"a coordinate is missing or beyond {MAX_COORDINATE_PX:,.0f} px")
    return array


def bottom_to_top(regions: Iterable[Region]) -> list[Region]:
    """The regions with area, stacked: a person's above a model's, and smaller above larger.

    The order of drawing plays no part, because no file format keeps it.
    """
    sized = [(area, region) for region in regions if (area := region.geometry.area) > 0]
    sized.sort(key=lambda pair: (not pair[1].suggested, -pair[0], pair[1].label))
    return [region for _, region in sized]


def areas_by_label(regions: Iterable[Region]) -> dict[str, BaseGeometry]:
    """Where each label lies on top. The areas do not overlap."""
    stack = bottom_to_top(regions)
    covers = defaultdict(list)
    for lower, upper in _overlapping(stack):
        covers[lower].append(stack[upper].geometry)
    visible = defaultdict(list)
    for index, region in enumerate(stack):
        shape = region.geometry
        if above := covers.get(index):
            shape = shape.difference(shapely.disjoint_subset_union_all(above))
        visible[region.label].append(shape)
    merged = {label: shapely.disjoint_subset_union_all(own) for label, own in visible.items()}
    return {label: area_of(shape) for label, shape in merged.items() if shape.area > 0}


def _overlapping(stack: Sequence[Region]) -> list[list[int]]:
    """Pairs (lower, upper) of regions with different labels that share more than a border.

    The model's stroma has thousands of holes, and GEOS would visit them all for each neighbour.
    So a polygon is tested against the outline of a more intricate one, and its holes are indexed.
    """
    shapes, owners = shapely.get_parts([region.geometry for region in stack], return_index=True)
    labels = np.array([region.label for region in stack], dtype=object)[owners]
    tree = shapely.STRtree(shapes)
    pairs = tree.query(shapes)
    pairs = pairs[:, (pairs[0] < pairs[1]) & (labels[pairs[0]] != labels[pairs[1]])]
    vertices = shapely.get_num_coordinates(shapes)[pairs]
    intricate, simple = np.where(vertices[0] >= vertices[1], pairs, pairs[::-1])
    rings, ringed = shapely.get_rings(shapes, return_index=True)
    is_hole = np.diff(ringed, prepend=-1) == 0
    hole, inside = tree.query(shapely.polygons(rings[is_hole]), predicate="covers")
    enclosing = ringed[is_hole][hole]
    in_a_hole = np.isin(intricate * len(shapes) + simple, enclosing * len(shapes) + inside)
    outlines = np.asarray(shapely.polygons(shapely.get_exterior_ring(shapes)))
    shapely.prepare(outlines)
    in_outline = shapely.relate_pattern(outlines[intricate], shapes[simple], "T********")
    return list(np.unique(owners[pairs[:, in_outline & ~in_a_hole]], axis=1).T.tolist())
