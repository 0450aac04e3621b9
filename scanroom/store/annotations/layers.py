"""Finds layers and reads their regions."""

import json
from collections.abc import Container
from dataclasses import dataclass

import shapely
from pydantic_core import to_json
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scanroom.annotations import Region
from scanroom.errors import ScanroomError
from scanroom.store.annotations.label_sets import describe
from scanroom.store.database import locked
from scanroom.store.tables.accounts import User
from scanroom.store.tables.annotations import Layer, LayerRegion
from scanroom.store.tables.scans import Scan

CONSENSUS = "consensus"


@dataclass(frozen=True)
class LayerSummary:
    id: int
    owner_id: int | None
    title: str
    note: str
    regions: int


def find_layer(session: Session, scan_id: int, owner_id: int | None) -> Layer | None:
    """A pathologist's layer, or with no owner the consensus."""
    return session.scalar(select(Layer).where(Layer.scan_id == scan_id, Layer.owner_id == owner_id))


def layer_to_edit(session: Session, scan_id: int, owner_id: int | None) -> Layer:
    """The layer, made if need be. Nobody else can change it until this transaction ends."""
    scan = locked(session, Scan, scan_id)
    if scan is None or scan.erased_at:
        raise ScanroomError("This slide has been erased, so it cannot be annotated.")
    layer = find_layer(session, scan_id, owner_id)
    if layer is None:
        layer = Layer(scan_id=scan_id, owner_id=owner_id)
        session.add(layer)
        session.flush()
    session.refresh(layer)
    return layer


def title_of(layer: Layer) -> str:
    return (layer.owner.name or layer.owner.username) if layer.owner else CONSENSUS.capitalize()


def layer_names(session: Session) -> dict[str, int | None]:
    """The names by which training asks for layers, each with its owner's id."""
    owners = select(User.username, User.id).join(Layer).distinct().order_by(User.username)
    return {**{user.username: user.id for user in session.execute(owners)}, CONSENSUS: None}


def layers_of(session: Session, scan_id: int) -> list[LayerSummary]:
    """The scan's layers that hold regions, oldest first."""
    query = (
        select(Layer, func.count())
        .join(LayerRegion)
        .where(Layer.scan_id == scan_id, ~LayerRegion.deleted)
        .group_by(Layer.id)
        .order_by(Layer.id)
    )
    return [
        LayerSummary(layer.id, layer.owner_id, title_of(layer), layer.note, count)
        for layer, count in session.execute(query)
    ]


def regions_of(session: Session, layer: Layer | None) -> list[Region]:
    if layer is None:
        return []
    row = LayerRegion
    rows = session.execute(
        select(row.geometry, row.label, row.name, row.attributes, row.suggested)
        .where(row.layer_id == layer.id, ~row.deleted)
        .order_by(row.number)
    )
    return [
        Region(shapely.from_geojson(geometry), label, name, None, attributes, suggested)
        for geometry, label, name, attributes, suggested in rows
    ]


def changes_json(
    session: Session,
    layer: Layer | None,
    since: int,
    refused: dict[str, str],
    same_shape: Container[str] = (),
) -> str:
    """What a browser that holds revision `since` lacks: regions, and what their labels mean.

    Geometry is most of the text. It is spliced in as it is stored, and left out for the keys in
    `same_shape`, which the revision after `since` is known not to have reshaped.
    """
    revision = layer.revision if layer else 0
    regions, names = [], set()
    if layer and revision > since:
        rows = session.execute(
            select(LayerRegion.__table__)
            .where(LayerRegion.layer_id == layer.id, LayerRegion.revision > since)
            .order_by(LayerRegion.number)
        )
        columns = list(rows.keys())
        for row in rows:
            fields = dict(zip(columns, row, strict=True))
            geometry, changed_in = fields.pop("geometry"), fields.pop("revision")
            del fields["layer_id"]
            text = to_json(fields).decode()
            is_held = changed_in == since + 1 and fields["key"] in same_shape
            regions.append(text if is_held else f'{text[:-1]},"geometry":{geometry}}}')
            names.add(fields["label"])
    known = describe(session, names).items() if names else ()
    labels = [vars(label) | {"name": name} for name, label in known if label]
    head = json.dumps({"revision": revision, "refused": refused, "labels": labels})
    return f'{head[:-1]},"regions":[{",".join(regions)}]}}'
