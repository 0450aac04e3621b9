"""Slides sent over HTTP. They reach the watched uploads folder whole, by one rename."""

import os
import shutil
import tempfile
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import IO

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config import MPP_RANGE, Specimen
from scanroom.config.settings import Settings
from scanroom.errors import Outage, ScanroomError
from scanroom.store import artifacts, intake, manifest
from scanroom.store.tables.scans import File, Scan
from scanroom.store.worklist import Request

_SEVERAL_FILES = (".mrxs", ".dcm", ".vms", ".vmu")
_MAX_NAME_BYTES = 255
_STAGING = "incoming-"
_ABANDONED_AFTER_S = 86400


class Upload(Request):
    name: str
    """The file's name, with its extension."""
    case_name: str = ""
    block: str = ""
    specimen: Specimen | None = None
    mpp: float | None = Field(None, ge=MPP_RANGE[0], le=MPP_RANGE[1])
    """A pixel size in µm, used only if the file states none."""
    urgent: bool = False


def receive(
    session: Session, settings: Settings, upload: Upload, body: IO[bytes], size_bytes: int
) -> Scan:
    """Store the file as a waiting scan, which the watcher admits like any other."""
    name = _checked_name(upload.name)
    if artifacts.free_disk_mb(settings) - size_bytes / 2**20 < settings.min_free_disk_mb:
        raise Outage(f"{name} does not fit on the disk. Free some space, then send it again.")
    settings.uploads.mkdir(exist_ok=True)
    _clear_abandoned(settings)
    # A folder for each, so that two uploads under one name cannot overwrite each other.
    staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=settings.data))
    try:
        with (staging / name).open("wb") as file:
            shutil.copyfileobj(body, file, 2**20)
            file.flush()
            os.fsync(file.fileno())
        _refuse_known(session, staging / name)
        path = settings.uploads / staging.name.removeprefix(_STAGING) / name
        intake.announce(session, settings.upload_folder, path, stamp="")
        scan = session.get_one(File, intake.path_key(path)).scan
        if upload.case_name or upload.block or upload.specimen:
            case, block = upload.case_name or scan.case_name, upload.block or scan.block
            manifest.place(session, scan, case or "", block or "", upload.specimen)
        scan.fallback_mpp, scan.urgent = upload.mpp or scan.fallback_mpp, upload.urgent
        session.flush()
        staging.rename(path.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return scan


def _clear_abandoned(settings: Settings) -> None:
    """What a crash left half written belongs to no scan, so no erasure would find it."""
    for folder in settings.data.glob(f"{_STAGING}*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(folder)


def _checked_name(given: str) -> str:
    from scanroom.slides import SLIDE_SUFFIXES, UNSUPPORTED_SUFFIXES

    name = given.replace("\\", "/").rpartition("/")[2].strip()
    if name.startswith((".", "~")) or any(unicodedata.category(c) == "Cc" for c in name):
        raise ScanroomError(f"{name[:60]!r} cannot be a slide's name. Rename the file.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise ScanroomError(f"{name[:60]}…: the name is too long. Rename the file.")
    if name.lower().endswith(_SEVERAL_FILES):
        raise ScanroomError(
            f"{name} is one of a slide's several files. Copy them all into a watched folder."
        )
    if name.lower().endswith(tuple(UNSUPPORTED_SUFFIXES)):
        raise ScanroomError(
            f"{name} is in a format that Scanroom cannot read. Export it as OME-TIFF."
        )
    if not name.lower().endswith(tuple(SLIDE_SUFFIXES)):
        accepted = ", ".join(sorted(set(SLIDE_SUFFIXES) - {*_SEVERAL_FILES, *UNSUPPORTED_SUFFIXES}))
        raise ScanroomError(f"{name} is not a slide file. Send one of {accepted}.")
    return name


def _refuse_known(session: Session, path: Path) -> None:
    """Nobody would ever erase a second copy. A scan whose file is gone does want one."""
    from scanroom.slides import content_id

    if not path.stat().st_size:
        raise ScanroomError(f"{path.name} is empty. Send it again.")
    known = session.scalar(select(Scan).filter_by(content_id=content_id(path)))
    if known and known.erased_at:
        raise ScanroomError(f"{path.name} was erased on request, so it is not taken in again.")
    if known and known.path:
        raise ScanroomError(f"{path.name} is already in Scanroom, perhaps under another name.")
