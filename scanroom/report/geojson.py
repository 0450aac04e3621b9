"""A grade's regions as QuPath annotations."""

from collections.abc import Sequence
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from scanroom.annotations.files import write_annotations
from scanroom.annotations.labels import EXCLUDED, SUSPICIOUS
from scanroom.annotations.region import Region
from scanroom.grading.classes import NOT_ASSESSED_COLOUR, SUSPICIOUS_COLOUR
from scanroom.grading.regions import GradedRegion
from scanroom.slides import SlideInfo


def write_regions(path: Path, regions: Sequence[GradedRegion], slide: SlideInfo) -> None:
    outlines = [region.outline for region in regions]
    # Rounded in one step for all, so that neighbours still share their corners.
    in_pixels = shapely.transform(outlines, lambda um: (um / slide.mpp).round(2))
    for index in (~shapely.is_valid(in_pixels)).nonzero()[0]:
        in_pixels[index] = shapely.make_valid(
            in_pixels[index], method="structure", keep_collapsed=False
        )
    annotations = [_annotation(*pair) for pair in zip(regions, in_pixels, strict=True)]
    write_annotations(path, annotations, qupath_origin_px=slide.bounds_px[:2])


def _annotation(region: GradedRegion, outline_px: BaseGeometry) -> Region:
    attributes = {"area_mm2": f"{region.area_mm2:.4f}"}
    if region.confidence is not None:
        attributes["confidence"] = f"{region.confidence:.2f}"
    if region.label is None:
        label, name, colour = EXCLUDED, "", NOT_ASSESSED_COLOUR
    elif region.suspicious:
        label, name, colour = SUSPICIOUS, f"Possible {region.label.key}", SUSPICIOUS_COLOUR
    else:
        label, name, colour = region.label.key, "", region.label.colour
    return Region(outline_px, label, name, colour, attributes, suggested=True)
