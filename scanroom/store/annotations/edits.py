"""Saves edits, one region each. No edit is lost, applied twice, or silently overwritten.

An edit names the edit that it builds on. If the region has moved on since, the new edit still
applies, and the version it replaced is marked as a rival until someone chooses between them.
"""

import itertools
import json
import secrets
from collections.abc import Sequence
from typing import Annotated, Any

import shapely
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError
from shapely.geometry.base import BaseGeometry
from sqlalchemy import func, insert, literal, select, update
from sqlalchemy.orm import Session

from scanroom.annotations import UNKNOWN, Region, from_geojson
from scanroom.annotations.region import plain_text
from scanroom.errors import ScanroomError
from scanroom.store.database import batches
from scanroom.store.tables.annotations import Layer, LayerRegion, RegionEdit, Source
from scanroom.store.tables.base import Base, utcnow

MAX_BATCH = 5000
MAX_REGIONS = 100_000
HISTORY_PAGE = 100

_BLANK = {"label": UNKNOWN, "name": "", "attributes": {}, "suggested": False, "deleted": False}
_STATE = ("geometry", *_BLANK)
_VERSION = (*_STATE, "layer_id", "key", "version", "edit_id", "edited_at")
"""What the history keeps of a region."""
_REGIONS, _EDITS = (Base.metadata.tables[each.__tablename__] for each in (LayerRegion, RegionEdit))


def _stored(geometry: BaseGeometry) -> str:
    if geometry.is_empty:
        raise ValueError("the shape is empty")
    return shapely.to_geojson(geometry)


Token = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Words = Annotated[str, Field(max_length=10_000), AfterValidator(plain_text)]


class Change(BaseModel, extra="forbid"):
    """The fields that an edit sets."""

    geometry: Annotated[str, BeforeValidator(lambda raw: _stored(from_geojson(raw)))] | None = None
    label: Annotated[Words, AfterValidator(lambda label: label or UNKNOWN)] | None = None
    name: Words | None = None
    attributes: Annotated[dict[Words, Words], Field(max_length=1000)] | None = None
    suggested: bool | None = None
    deleted: bool = False
    """Any edit but a deletion brings a region back: work beats a deletion that it had not seen."""


class Edit(BaseModel):
    id: Token
    key: Token
    base: Token | None = None
    action: Annotated[str, Field(pattern=r"^[a-z ]{1,40}$")]
    change: Change
    drawing_s: Annotated[float, Field(ge=0, le=86_400)] = 0
    settles: Annotated[list[int], Field(max_length=1000)] = []
    """Rival versions that the person has now seen and decided on."""


def read_edits(sent: Sequence[object]) -> tuple[list[Edit], dict[str, str]]:
    """The sound edits of a batch, and why each other one is refused: it must not block the rest."""
    edits, refused = [], {}
    for raw in sent:
        try:
            edits.append(Edit.model_validate(raw))
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            refused[str(raw.get("id") if isinstance(raw, dict) else None)] = cause
    return edits, refused


def apply_edits(session: Session, layer: Layer, edits: Sequence[Edit]) -> dict[str, str]:
    """Apply edits in order to a layer from `layer_to_edit`. Returns why any was refused."""
    seen = set(
        session.scalars(
            select(RegionEdit.edit_id).where(
                RegionEdit.layer_id == layer.id, RegionEdit.edit_id.in_([edit.id for edit in edits])
            )
        )
    )
    touched = select(_REGIONS).where(
        LayerRegion.layer_id == layer.id, LayerRegion.key.in_({edit.key for edit in edits})
    )
    before = {row.key: row._asdict() for row in session.execute(touched)}
    rows, history, refused = dict(before), [], {}
    numbers = itertools.count(_last_number(session, layer) + 1)
    for edit in edits:
        if edit.id in seen:
            continue
        seen.add(edit.id)
        if edit.key not in rows:
            if edit.change.geometry is None:
                refused[edit.id] = "its region was never saved"
                continue
            rows[edit.key] = _new_row(layer, edit.key, next(numbers), Source.DRAWN)
        row = rows[edit.key] = _edited(rows[edit.key], edit) | {"revision": layer.revision + 1}
        history.append({field: row[field] for field in _VERSION} | {"action": edit.action})
    if history:
        changed = [
            {field: value for field, value in rows[key].items() if value != old[field]}
            | {"layer_id": layer.id, "key": key}
            for key, old in before.items()
            if rows[key] is not old
        ]
        session.execute(update(LayerRegion), changed)
        if added := [row for key, row in rows.items() if key not in before]:
            session.execute(insert(_REGIONS), added)
        session.execute(insert(_EDITS), history)
        layer.revision += 1
    return refused


def add_regions(
    session: Session, layer: Layer, regions: Sequence[Region], source: Source
) -> list[str]:
    """Add regions that were not drawn on the page. Returns their keys."""
    if len(keys_of(session, layer)) + len(regions) > MAX_REGIONS:
        raise ScanroomError(
            f"{len(regions):,} more regions would take the layer past {MAX_REGIONS:,}. "
            "Leave out cell detections, or merge regions first."
        )
    if not regions:
        return []
    keys, first, now = _tokens(len(regions)), _last_number(session, layer) + 1, utcnow()
    for batch in batches(list(enumerate(regions)), MAX_BATCH):
        rows = [
            _new_row(layer, keys[index], first + index, source)
            | {"geometry": _stored(region.geometry), "label": region.label, "name": region.name}
            | {"attributes": dict(region.attributes), "suggested": region.suggested}
            | {"version": 1, "edit_id": keys[index], "edited_at": now}
            for index, region in batch
        ]
        session.execute(insert(_REGIONS), rows)
    layer.revision += 1
    added = select(*_REGIONS.c[_VERSION], literal(source.value)).order_by(LayerRegion.number)
    added = added.where(LayerRegion.layer_id == layer.id, LayerRegion.revision == layer.revision)
    session.execute(insert(_EDITS).from_select([*_VERSION, "action"], added))
    return keys


def delete_regions(session: Session, layer: Layer, **matching: object) -> list[str]:
    """Delete the regions whose columns match. Returns their keys."""
    latest, deletion = keys_of(session, layer, **matching), Change(deleted=True)
    edits = [
        Edit(id=token, key=key, base=base, action="replaced", change=deletion)
        for token, (key, base) in zip(_tokens(len(latest)), latest.items(), strict=True)
    ]
    for batch in batches(edits, MAX_BATCH):
        apply_edits(session, layer, batch)
    return list(latest)


def keys_of(session: Session, layer: Layer, **matching: object) -> dict[str, str]:
    """The key of each region whose columns match, with its latest edit."""
    query = select(LayerRegion.key, LayerRegion.edit_id)
    rows = session.execute(query.filter_by(layer_id=layer.id, deleted=False, **matching))
    return {row.key: row.edit_id for row in rows}


def history(
    session: Session,
    layer: Layer | None,
    *,
    key: str | None = None,
    version: int | None = None,
    before: int | None = None,
) -> list[dict[str, Any]]:
    """A page of a layer's or one region's versions, newest first, with ids below `before`."""
    if layer is None:
        return []
    query = select(_EDITS).where(RegionEdit.layer_id == layer.id)
    if version:
        query = query.where(RegionEdit.version == version)
    if key:
        query = query.where(RegionEdit.key == key)
    if before:
        query = query.where(RegionEdit.id < before)
    return [
        row._asdict()
        | {"geometry": json.loads(row.geometry), "edited_at": row.edited_at.isoformat()}
        for row in session.execute(query.order_by(RegionEdit.id.desc()).limit(HISTORY_PAGE))
    ]


def _tokens(count: int) -> list[str]:
    """In rising order. Random ones would each land on another page of every index."""
    stem = secrets.token_hex(8)
    return [f"{stem}{number:05x}" for number in range(count)]


def _last_number(session: Session, layer: Layer) -> int:
    return session.scalar(select(func.count()).where(LayerRegion.layer_id == layer.id)) or 0


def _new_row(layer: Layer, key: str, number: int, source: Source) -> dict[str, Any]:
    place = {"layer_id": layer.id, "key": key, "number": number, "revision": layer.revision + 1}
    return _BLANK | place | {"source": source, "version": 0, "drawing_s": 0, "rivals": []}


def _edited(row: dict[str, Any], edit: Edit) -> dict[str, Any]:
    after = row | edit.change.model_dump(exclude_none=True)
    rivals = [version for version in row["rivals"] if version not in edit.settles]
    unseen = row["version"] and edit.base != row["edit_id"]
    if unseen and any(after[field] != row[field] for field in _STATE):
        rivals.append(row["version"])
    return after | {
        "version": row["version"] + 1,
        "edit_id": edit.id,
        "edited_at": utcnow(),
        "drawing_s": row["drawing_s"] + edit.drawing_s,
        "rivals": rivals,
    }
