"""What the worklist and the API can do to a slide. Each leaves an entry in the audit log."""

from collections.abc import Callable
from functools import partial

from pydantic import Field
from sqlalchemy.orm import Session

from scanroom.app import tiles
from scanroom.app.access import Role
from scanroom.app.context import audit, db, settings
from scanroom.config import Specimen
from scanroom.store import actions, erasure, manifest, worklist
from scanroom.store.tables.scans import Scan

OPERATORS = (Role.ADMIN, Role.TECHNICIAN, Role.PATHOLOGIST)

ACTIONS: dict[str, Callable[[Session, Scan], None]] = {
    "retry": actions.retry,
    "cancel": actions.cancel,
    "regrade": actions.regrade,
    "urgent": actions.set_urgent,
    "routine": partial(actions.set_urgent, urgent=False),
    "archive": worklist.set_archived,
    "restore": partial(worklist.set_archived, archived=False),
}


class Details(worklist.Request):
    """What is left out stays as it is."""

    case_name: str | None = None
    """An empty name takes the slide out of its case."""
    block: str | None = None
    specimen: Specimen | None = None
    """Changing it grades the slide again."""
    mpp: float | None = Field(None, allow_inf_nan=False)
    """The pixel size in µm. It overrides the file's, and the slide runs again."""


def act(scan: Scan, action: str) -> None:
    ACTIONS[action](db.session, scan)
    audit(f"slide.{action}", scan.id)


def describe(scan: Scan, details: Details) -> None:
    if details.mpp is not None:
        actions.set_pixel_size(db.session, scan, details.mpp)
        audit("slide.pixel_size", scan.id, f"{details.mpp:g} µm")
    if (details.case_name, details.block, details.specimen) != (None, None, None):
        case = scan.case_name if details.case_name is None else details.case_name
        block = scan.block if details.block is None else details.block
        manifest.place(db.session, scan, case or "", block or "", details.specimen)
        audit(
            "slide.describe", scan.id, f"case {case or '–'}, block {block or '–'}, {scan.specimen}"
        )


def erase(scan: Scan) -> None:
    """Commits, because files are gone by then."""
    tiles.forget(scan)
    erasure.erase(db.session, settings(), scan)
    audit("slide.erase", scan.id)
    db.session.commit()
    erasure.flush_log(db.session)
