"""A scan for the viewer. No answer names the file, so a study can serve these under an alias."""

import json
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from flask import Response, abort, current_app

from scanroom.app.pyramid import Pool, Pyramid, stamp
from scanroom.app.tile_passes import grant_pass
from scanroom.errors import ScanroomError
from scanroom.store.tables.scans import Scan

_POOL = Pool()


def tile_source(scan: Scan, page_url: str) -> dict[str, Any]:
    """What `openViewer` takes. The tiles are served below `page_url`."""
    with opened(scan) as pyramid:
        info = pyramid.info
        return {
            "width": info.width_px,
            "height": info.height_px,
            "mpp": pyramid.mpp,
            "bounds": info.bounds_px,
            "tiles": page_url + "/tiles/{level}/{x}/{y}",
            "overlays": [],
        }


def tile_response(scan: Scan, level: int, x: int, y: int, *, with_pass: bool = False) -> Response:
    """`with_pass` lets the same user have this slide's other tiles unchecked for a few seconds."""
    with opened(scan) as pyramid:
        jpeg = pyramid.tile(level, x, y)
    if with_pass:
        grant_pass(partial(_cut_if_all_is_well, weakref.ref(pyramid)))
    return Response(jpeg or abort(404), mimetype="image/jpeg")


def overlays_in(folder: Path, url_of: Callable[[str], str]) -> list[dict[str, Any]]:
    """A folder's overlays.json as the viewer takes it. `url_of` is given each file's name."""
    listing = folder / "overlays.json"
    overlays = json.loads(listing.read_bytes()) if listing.exists() else []
    return [overlay | {"url": url_of(overlay["file"])} for overlay in overlays]


def forget(scan: Scan) -> None:
    """Close the scan's file."""
    _POOL.drop(scan.content_id)


def _cut_if_all_is_well(held: weakref.ref[Pyramid], level: int, x: int, y: int) -> bytes | None:
    pyramid = held()
    try:
        return pyramid.tile(level, x, y) if pyramid and pyramid.is_unchanged() else None
    except OSError, ScanroomError:
        return None


@contextmanager
def opened(scan: Scan) -> Iterator[Pyramid]:
    """The scan's pooled handle. Read its `slide` inside the block, so that a fault drops it."""
    path = scan.path
    if scan.content_id is None:
        abort(409, "The file is not a complete slide, so there is nothing to show.")
    if path is None:
        abort(410, "The slide's file was removed or replaced, so it cannot be shown.")
    try:
        version = path, stamp(path), scan.mpp, scan.fallback_mpp
        yield _POOL.get(scan.content_id, version, lambda: _open(scan, path))
    except (OSError, ScanroomError) as error:
        # After a fault a handle may stay broken, so the next request opens the file afresh.
        forget(scan)
        current_app.logger.warning("Slide %d cannot be shown: %s", scan.id, error)
        abort(503, "The slide's file cannot be read at the moment.")


def _open(scan: Scan, path: Path) -> Pyramid:
    """A rescan can land before the watcher notices, and must not show under the old grade."""
    from scanroom.slides import content_id

    if content_id(path) != scan.content_id:
        forget(scan)
        abort(410, "The slide's file has changed since it was taken in, so it cannot be shown.")
    return Pyramid(path, scan.mpp, scan.fallback_mpp)
