"""What follows from layers: a score, agreement, a consensus, and data to train on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.annotations import (
    AnnotatedSlide,
    Region,
    consensus,
    layer_agreement,
    read_annotations,
)
from scanroom.annotations.labels import TISSUE_LABELS
from scanroom.annotations.scoring import RegionScore, score_regions
from scanroom.config import RuleSet
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.slides import content_id
from scanroom.store.annotations import edits
from scanroom.store.annotations.label_sets import built_in_name, by_meaning
from scanroom.store.annotations.layers import layer_names, layer_to_edit, regions_of, title_of
from scanroom.store.annotations.transfer import model_regions_file, mpp_of
from scanroom.store.tables.annotations import Layer, LayerRegion, Source
from scanroom.store.tables.scans import Scan


@dataclass(frozen=True)
class Agreement:
    pairs: list[dict[str, Any]]
    """For each pair of layers, their titles and each label's areas and Dice coefficient."""
    suggested: int
    """Model regions that nobody has checked. Where layers share them, they agree for free."""


def score_layer(
    session: Session, settings: Settings, scan: Scan, layer: Layer | None
) -> RegionScore:
    """By the rules, and within the tissue, of the scan's newest grade if it has one."""
    result = scan.result.document if scan.result else {}
    grade = result.get("grade") or {}
    return score_regions(
        by_meaning(session, regions_of(session, layer)),
        mpp=mpp_of(scan),
        tissue_mm2=grade.get("assessed_mm2") or (result.get("qc") or {}).get("tissue_mm2"),
        specimen=scan.specimen,
        rule_set=RuleSet(grade.get("rule_set", settings.rule_set)),
        tissue=_tissue(path) if (path := model_regions_file(settings, scan)) else None,
    )


def agreement(session: Session, scan: Scan, layer_ids: Sequence[int]) -> Agreement:
    layers = _chosen(session, scan, layer_ids)
    titles = {str(layer.id): title_of(layer) for layer in layers}
    regions = {str(layer.id): by_meaning(session, regions_of(session, layer)) for layer in layers}
    pairs = [
        {
            "titles": [titles[key] for key in pair],
            "labels": [
                vars(overlap) | {"label": built_in_name(overlap.label), "dice": overlap.dice}
                for overlap in overlaps
            ],
        }
        for pair, overlaps in layer_agreement(regions).items()
    ]
    return Agreement(pairs, sum(one.suggested for own in regions.values() for one in own))


def extract_consensus(
    session: Session, scan: Scan, layer_ids: Sequence[int], *, unanimous: bool
) -> int:
    """Replace the scan's consensus by what these layers agree on. Returns its size in regions."""
    layers = _chosen(session, scan, layer_ids)
    if any(layer.owner_id is None for layer in layers):
        raise ScanroomError("The consensus cannot vote on itself. Choose pathologists' layers.")
    agreed = _agreed(session, layers, unanimous=unanimous)
    if not agreed:
        raise ScanroomError("These layers agree on no labelled region, so nothing was extracted.")
    target = layer_to_edit(session, scan.id, None)
    target.note = f"{'All' if unanimous else 'Most'} of {', '.join(map(title_of, layers))}"
    edits.delete_regions(session, target)
    named = [replace(region, label=built_in_name(region.label)) for region in agreed]
    return len(edits.add_regions(session, target, named, Source.CONSENSUS))


def _refuse(scan: Scan, why: str) -> None:
    """By its number: a refusal may reach a blinded reader, and a job's outlives erasure."""
    raise ScanroomError(f"Slide {scan.id} is annotated, but {why}. See /slides/{scan.id}.")


def annotated_slides(
    session: Session,
    layers: Sequence[str],
    *,
    suggested: bool,
    leave_out: Callable[[Scan, str], None] = _refuse,
    limit: int | None = None,
) -> list[AnnotatedSlide]:
    """Each slide that has all these layers, named by user name or as "consensus".

    Several names give the regions that all of them agree on. Regions carry tissue labels and do not
    overlap. Without `suggested`, the model's regions that nobody checked are left out.
    `leave_out` is told of every slide that cannot be read, and why, even past the `limit`.
    """
    slides: list[AnnotatedSlide] = []
    unusable = []
    for scan, own in _having_all(session, layers):
        slide = _slide(scan)
        if isinstance(slide, AnnotatedSlide) and len(slides) == limit:
            continue
        regions = [
            region
            for region in _agreed(session, own)
            if region.label in TISSUE_LABELS and (suggested or not region.suggested)
        ]
        if regions and isinstance(slide, str):
            unusable.append((scan, slide))
        elif regions and isinstance(slide, AnnotatedSlide):
            slides.append(replace(slide, regions=regions))
    for scan, why in unusable:
        (leave_out if slides else _refuse)(scan, why)
    if not slides:
        raise ScanroomError(
            f"No slide has regions with tissue labels from {' and '.join(layers)}. "
            f"Label {'some' if suggested else 'or accept some'} on a slide's Annotate page first."
        )
    return slides


def _having_all(session: Session, names: Sequence[str]) -> list[tuple[Scan, list[Layer]]]:
    owners = {_owner_id(session, name) for name in names}
    filled = select(LayerRegion.key).where(LayerRegion.layer_id == Layer.id, ~LayerRegion.deleted)
    by_scan = defaultdict(list)
    for layer in session.scalars(select(Layer).where(filled.exists()).order_by(Layer.scan_id)):
        if layer.owner_id in owners:
            by_scan[layer.scan_id].append(layer)
    return [
        (session.get_one(Scan, scan_id), own)
        for scan_id, own in by_scan.items()
        if len(own) == len(owners)
    ]


@lru_cache(maxsize=8)
def _tissue(model_regions: Path) -> BaseGeometry:
    """The model's regions tile the tissue, and a result's files never change."""
    return shapely.union_all([region.geometry for region in read_annotations(model_regions)])


def _chosen(session: Session, scan: Scan, layer_ids: Sequence[int]) -> list[Layer]:
    own = session.scalars(select(Layer).where(Layer.scan_id == scan.id).order_by(Layer.id))
    layers = [layer for layer in own if layer.id in layer_ids]
    if len(layers) < 2:
        raise ScanroomError("Choose at least two of this slide's layers.")
    return layers


def _agreed(session: Session, layers: Sequence[Layer], *, unanimous: bool = True) -> list[Region]:
    drawn = [by_meaning(session, regions_of(session, layer)) for layer in layers]
    return consensus(drawn, unanimous=unanimous)


def _owner_id(session: Session, name: str) -> int | None:
    owners = {known.casefold(): owner for known, owner in layer_names(session).items()}
    if name.strip().casefold() not in owners:
        raise ScanroomError(f"No annotation layer is called {name}. Choose: {', '.join(owners)}.")
    return owners[name.strip().casefold()]


def _slide(scan: Scan) -> AnnotatedSlide | str:
    """The slide without its regions, or why it cannot be used."""
    if scan.path is None or not scan.path.exists():
        return "its file is gone"
    try:
        # A rescan can land before the watcher notices, and the regions would not fit it.
        if content_id(scan.path) != scan.content_id:
            return "its file has changed"
        mpp = mpp_of(scan)
    except OSError, ScanroomError:
        return "its file cannot be read"
    if mpp is None:
        return "it has no pixel size"
    patient = scan.case_key or scan.content_id or ""
    return AnnotatedSlide(scan.path, scan.name, mpp, (), patient, scan.specimen)
