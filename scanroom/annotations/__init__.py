"""Regions on a slide: their geometry, their file formats, and how far two sets of them agree."""

from scanroom.annotations.agreement import Overlap, consensus, layer_agreement
from scanroom.annotations.files import (
    Format,
    dump_annotations,
    parse_annotations,
    read_annotations,
    write_annotations,
)
from scanroom.annotations.geometry import areas_by_label, from_geojson
from scanroom.annotations.labels import tissue_label
from scanroom.annotations.masks import label_mask, write_mask
from scanroom.annotations.region import UNKNOWN, AnnotatedSlide, Region

__all__ = [
    "UNKNOWN",
    "AnnotatedSlide",
    "Format",
    "Overlap",
    "Region",
    "areas_by_label",
    "consensus",
    "dump_annotations",
    "from_geojson",
    "label_mask",
    "layer_agreement",
    "parse_annotations",
    "read_annotations",
    "tissue_label",
    "write_annotations",
    "write_mask",
]
