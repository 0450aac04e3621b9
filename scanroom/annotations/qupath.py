"""QuPath's GeoJSON, as versions 0.2 and later write it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.geometry import dots, from_geojson
from scanroom.annotations.region import UNKNOWN, Region, plain_text
from scanroom.grading.classes import rgb

Origin = tuple[float, float]

_SUGGESTED = "scanroom.suggested"


def parse(data: bytes, origin_px: Origin) -> list[Region]:
    """`origin_px` is where the file's (0, 0) lies in level 0, unless the file says so itself."""
    try:
        document = json.loads(data, object_hook=_early_region)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON (line {error.lineno}: {error.msg})") from None
    if isinstance(document, dict):
        if "origin_px" in document:
            origin_px = dots([document["origin_px"]]).bounds[:2]
        document = document.get("features", [document])
    elif isinstance(document, Region):
        document = [document]
    if not isinstance(document, list):
        raise ValueError("it holds no GeoJSON features")
    regions = []
    for number, feature in enumerate(document, 1):
        try:
            regions.append(feature if isinstance(feature, Region) else _region(feature))
        except ValueError as error:
            raise ValueError(f"feature {number}: {error}") from None
    if any(origin_px):
        return [replace(one, geometry=_shifted(one.geometry, origin_px)) for one in regions]
    return regions


def dump(regions: Iterable[Region], origin_px: Origin) -> bytes:
    x, y = origin_px
    features = ",\n".join(_feature(region, (-x, -y)) for region in regions)
    head = f'"type":"FeatureCollection","origin_px":{json.dumps([x, y])}'
    return f'{{{head},"features":[\n{features}\n]}}\n'.encode()


def _early_region(parsed: dict[str, Any]) -> Region | dict[str, Any]:
    """Each feature as soon as it is parsed, so that a large file's vertices never pile up as lists.

    A bad one is left as it is, for `parse` to refuse by its number.
    """
    if "geometry" in parsed and parsed.get("type") == "Feature" and "origin_px" not in parsed:
        with suppress(ValueError):
            return _region(parsed)
    return parsed


def _region(feature: object) -> Region:
    if not isinstance(feature, dict):
        raise ValueError("it is not a GeoJSON feature")
    shape = feature.get("geometry", feature)
    geometry = shapely.Polygon() if shape is None else from_geojson(shape)
    properties = _object(feature.get("properties"))
    classification = properties.get("classification")
    if not isinstance(classification, dict):
        classification = {"name": classification}
    label = classification.get("names") or classification.get("name")
    if isinstance(label, list):
        label = ": ".join(map(str, label))
    name = plain_text(properties.get("name"))
    metadata = _object(properties.get("metadata"))
    attributes = {plain_text(key): plain_text(value) for key, value in metadata.items()}
    suggested = attributes.pop(_SUGGESTED, None) == "true"
    return Region(
        geometry=geometry,
        # People who use no classes put the label in the name.
        label=plain_text(label) or name or UNKNOWN,
        name=name,
        colour=_colour(classification) or _colour(properties),
        attributes=attributes,
        suggested=suggested,
    )


def _feature(region: Region, shift_px: Origin) -> str:
    properties: dict[str, Any] = {"objectType": "annotation"}
    if region.name:
        properties["name"] = region.name
    if region.label != UNKNOWN or region.name:
        properties["classification"] = {"name": region.label}
        if region.colour:
            properties["classification"]["color"] = rgb(region.colour)
    if metadata := {**region.attributes, **({_SUGGESTED: "true"} if region.suggested else {})}:
        properties["metadata"] = metadata
    geometry = shapely.to_geojson(_shifted(region.geometry, shift_px))
    return f'{{"type":"Feature","geometry":{geometry},"properties":{json.dumps(properties)}}}'


def _shifted(geometry: BaseGeometry, shift_px: Origin) -> BaseGeometry:
    return shapely.transform(geometry, lambda xy: xy + shift_px) if any(shift_px) else geometry


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _colour(owner: Mapping[str, Any]) -> str | None:
    match owner.get("color", owner.get("colorRGB")):
        case [int(red), int(green), int(blue), *_]:
            return f"#{red & 255:02x}{green & 255:02x}{blue & 255:02x}"
        case int(packed):
            return f"#{packed & 0xFFFFFF:06x}"
    return None
