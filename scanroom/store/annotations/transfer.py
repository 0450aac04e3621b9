"""Brings regions into a layer from the model, a file or a colleague, and writes a layer out."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

import shapely
from sqlalchemy.orm import Session

from scanroom.annotations import (
    Format,
    Region,
    dump_annotations,
    parse_annotations,
    read_annotations,
    write_mask,
)
from scanroom.annotations.frame import Frame, read_frame
from scanroom.annotations.labels import SUSPICIOUS, meaning_of
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store.annotations import edits
from scanroom.store.annotations.label_sets import built_in_name, describe
from scanroom.store.annotations.layers import layer_to_edit, regions_of
from scanroom.store.artifacts import result_folder
from scanroom.store.tables.annotations import Layer, Source
from scanroom.store.tables.scans import Scan


@dataclass(frozen=True)
class Transfer:
    """The keys of the regions that came and went, so that a page can undo it."""

    added: list[str]
    removed: list[str] = field(default_factory=list)
    warning: str | None = None


def frame_of(settings: Settings, scan: Scan) -> Frame:
    """From the result if there is one, since that outlasts the file."""
    if scan.result is None:
        return _frame_of_file(scan)
    from scanroom.qc import QcResult

    slide = scan.result.document["slide"]
    try:
        origin_px = QcResult.load(result_folder(settings, scan.result, "qc")).frame.origin_px
    except OSError:
        return _frame_of_file(scan)
    return Frame((slide["width_px"], slide["height_px"]), mpp_of(scan), origin_px)


def mpp_of(scan: Scan) -> float | None:
    recorded = scan.result.document["slide"]["mpp"] if scan.result else None
    return scan.mpp or recorded or _frame_of_file(scan).mpp


def model_regions_file(settings: Settings, scan: Scan) -> Path | None:
    if scan.result and scan.result.document.get("grade"):
        return result_folder(settings, scan.result, "report") / "regions.geojson"
    return None


def adopt_model_regions(
    session: Session, settings: Settings, scan: Scan, owner_id: int
) -> Transfer:
    """Suggest the newest result's regions. They replace earlier suggestions, never corrections."""
    path = model_regions_file(settings, scan)
    if path is None:
        raise ScanroomError(f"{scan.name} has not been graded, so the model has no regions for it.")
    regions = [
        replace(region, label=built_in_name(region.label), suggested=True, attributes=_kept(region))
        for region in sorted(read_annotations(path), key=_importance)
    ]
    layer = layer_to_edit(session, scan.id, owner_id)
    removed = edits.delete_regions(session, layer, suggested=True)
    return Transfer(edits.add_regions(session, layer, regions, Source.MODEL), removed)


def import_file(
    session: Session, settings: Settings, scan: Scan, owner_id: int, data: bytes, name: str
) -> Transfer:
    frame = frame_of(settings, scan)
    regions = parse_annotations(data, name, qupath_origin_px=frame.qupath_origin_px)
    if not regions:
        raise ScanroomError(f"{name}: it holds no regions. Export the annotations, then try again.")
    slide = shapely.box(0, 0, *frame.size_px)
    outside = shapely.disjoint(slide, [region.geometry for region in regions]).sum()
    warning = f"{outside:,} of them lie off this slide. If the file is another slide's, undo."
    layer = layer_to_edit(session, scan.id, owner_id)
    added = edits.add_regions(session, layer, regions, Source.IMPORTED)
    return Transfer(added, warning=warning if outside else None)


def copy_layer(session: Session, scan: Scan, owner_id: int, source: Layer | None) -> Transfer:
    regions = regions_of(session, source)
    layer = layer_to_edit(session, scan.id, owner_id)
    return Transfer(edits.add_regions(session, layer, regions, Source.COPIED))


def export_layer(
    session: Session,
    settings: Settings,
    scan: Scan,
    layer: Layer | None,
    file_format: Format | None,
) -> bytes:
    """The layer as a file in a format, or with none as a label mask."""
    frame, regions = frame_of(settings, scan), regions_of(session, layer)
    labels = describe(session, (region.label for region in regions))
    colours = {name: label.colour for name, label in labels.items() if label}
    regions = [replace(region, colour=colours.get(region.label)) for region in regions]
    if file_format:
        origin = frame.qupath_origin_px
        return dump_annotations(regions, file_format, mpp=frame.mpp, qupath_origin_px=origin)
    mask = io.BytesIO()
    write_mask(mask, regions, scan.name, size_px=frame.size_px)
    return mask.getvalue()


def _frame_of_file(scan: Scan) -> Frame:
    if not (scan.path and scan.path.exists()):
        raise ScanroomError(f"{scan.name}: its file is gone. Put the file back.")
    return read_frame(scan.path, mpp=scan.mpp, fallback_mpp=scan.fallback_mpp)


def _importance(region: Region) -> tuple[bool, float]:
    """The page lists the newest region first, so the largest tumour is added last."""
    return meaning_of(region.label) in ("G3", "G4", "G5", SUSPICIOUS), region.geometry.area


def _kept(region: Region) -> dict[str, str]:
    """The area that the model recorded would be wrong after the first correction."""
    return {name: value for name, value in region.attributes.items() if name != "area_mm2"}
