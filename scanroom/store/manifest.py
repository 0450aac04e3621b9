"""Manifests: tables that say which case each slide belongs to, before or after it arrives."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from sqlalchemy import ColumnElement, delete, insert, select
from sqlalchemy.orm import Session

from scanroom.config import Specimen, State, require_pixel_size
from scanroom.errors import ScanroomError
from scanroom.store import ledger
from scanroom.store.database import batches, locked
from scanroom.store.tables.manifest import ManifestEntry
from scanroom.store.tables.scans import Scan, caseless

if TYPE_CHECKING:
    from scanroom.sheets import Row

MAX_LABEL = 200
"""Characters in the name of a case or block."""

_COLUMNS = {
    "slide": ["file", "file name", "slide name", "slide id", "image", "path"],
    "case": ["case id", "case name", "case number", "case no", "accession", "accession number"],
    "block": ["block id", "core", "site"],
    "specimen type": ["specimen"],
    "mpp": ["pixel size", "µm/px", "um/px"],
}
_SPECIMENS = {"biops": Specimen.BIOPSY, "prostatectom": Specimen.PROSTATECTOMY}


@dataclass(frozen=True)
class Entry:
    slide: str
    case_name: str
    block: str | None = None
    specimen: Specimen | None = None
    fallback_mpp: float | None = None


@dataclass(frozen=True)
class Imported:
    cases: int
    placed: int
    """Rows whose slide is here."""
    awaited: int
    """Rows whose slide has yet to arrive."""
    rerun: int
    """Slides that run again, because their specimen type or pixel size changed."""

    def __str__(self) -> str:
        rerun = f" Running again with the new details: {self.rerun}." if self.rerun else ""
        return (
            f"Cases: {self.cases}. Slides placed: {self.placed}. "
            f"Still to arrive: {self.awaited}.{rerun}"
        )


def read(source: Path | IO[bytes], name: str | None = None) -> list[Entry]:
    """One entry per slide of a CSV or Excel manifest."""
    from scanroom.sheets import read_sheet

    sheet = read_sheet(source, _COLUMNS, required=["slide", "case"], name=name)
    first: dict[str, tuple[int, Entry]] = {}
    for row in sheet.rows:
        entry = _entry(row)
        number, earlier = first.setdefault(caseless(entry.slide), (row.number, entry))
        if caseless(repr(earlier)) != caseless(repr(entry)):
            raise row.fault(f"{entry.slide} has other details in row {number}. Keep one of them.")
    return [entry for _, entry in first.values()]


def store(session: Session, entries: Sequence[Entry], visible: ColumnElement[bool]) -> Imported:
    """Keep the entries in place of earlier ones for the same slides, and apply them."""
    by_key = {caseless(entry.slide): entry for entry in entries}
    arrived: dict[int, str] = {}
    for scan_id, name in session.execute(
        select(Scan.id, Scan.name).where(visible, Scan.erased_at.is_(None)).order_by(Scan.id)
    ):
        if key := next((key for key in _keys(name) if key in by_key), None):
            arrived[scan_id] = key
    # An earlier "a.svs" would outrank the "a" that corrects it, and the other way round linger.
    stems = {_keys(key)[-1] for key in by_key} - by_key.keys()
    kept = session.scalars(select(ManifestEntry.key))
    outdated = [key for key in kept if key in stems or not by_key.keys().isdisjoint(_keys(key))]
    for keys in batches(outdated):
        session.execute(delete(ManifestEntry).where(ManifestEntry.key.in_(keys)))
    session.execute(
        insert(ManifestEntry),
        [vars(e) | {"key": key, "case_key": caseless(e.case_name)} for key, e in by_key.items()],
    )
    rerun = 0
    for ids in batches(list(arrived)):
        these = select(Scan).where(Scan.id.in_(ids), Scan.erased_at.is_(None)).order_by(Scan.id)
        for scan in session.scalars(these.with_for_update()).all():
            if _describe(scan, by_key[arrived[scan.id]]):
                rerun += _run_again(session, scan)
    placed = len(set(arrived.values()))
    cases = {caseless(entry.case_name) for entry in entries}
    return Imported(len(cases), placed, len(by_key) - placed, rerun)


def apply(session: Session, scan: Scan) -> None:
    """Describe an arriving scan as a manifest did or, failing that, like the scan it replaces."""
    for key in _keys(scan.name):
        if entry := session.get(ManifestEntry, key):
            _describe(scan, entry)
            return
    if scan.previous_id and scan.case_name is None:
        earlier = session.get_one(Scan, scan.previous_id)
        if earlier.case_name:
            _describe(scan, Entry(scan.name, earlier.case_name, earlier.block, earlier.specimen))


def place(session: Session, scan: Scan, case: str, block: str, specimen: Specimen | None) -> bool:
    """Describe one scan by hand; an empty case takes it out of its own. True if it runs again."""
    locked(session, Scan, scan.id)
    if scan.erased_at:
        raise ScanroomError(f"{scan.name} cannot join a case: its data was erased.")
    forget(session, scan.name)
    scan.case_name, scan.block = _label(case), _label(block)
    if specimen is None or specimen == scan.specimen:
        return False
    scan.specimen = specimen
    return _run_again(session, scan)


def forget(session: Session, name: str) -> None:
    """Drop what manifests said about a file."""
    session.execute(delete(ManifestEntry).where(ManifestEntry.key.in_(_keys(name))))


def awaited(session: Session, scans: Collection[Scan]) -> dict[str, list[str]]:
    """By case key, the slides that manifests list for these scans' cases and that are not here."""
    here = {(scan.case_key, key) for scan in scans for key in _keys(scan.name)}
    listed = session.execute(
        select(ManifestEntry.case_key, ManifestEntry.key, ManifestEntry.slide)
        .where(ManifestEntry.case_key.in_({scan.case_key for scan in scans}))
        .order_by(ManifestEntry.key)
    )
    missing: dict[str, list[str]] = {}
    for case_key, key, slide in listed:
        if (case_key, key) not in here:
            missing.setdefault(case_key, []).append(slide)
    return missing


def stop_awaiting(session: Session, scans: Collection[Scan]) -> None:
    """Drop the entries of these scans' cases whose slides have not arrived."""
    for slides in awaited(session, scans).values():
        keys = [caseless(slide) for slide in slides]
        session.execute(delete(ManifestEntry).where(ManifestEntry.key.in_(keys)))


def _keys(name: str) -> list[str]:
    """A file's name, then the same without its extension. Other dots are part of the name."""
    from scanroom.slides import SLIDE_SUFFIXES

    keys = [caseless(name)]
    while True:
        stem, dot, extension = keys[-1].rpartition(".")
        if dot + extension not in SLIDE_SUFFIXES and dot + extension != ".ome":
            return keys
        keys.append(stem)


def _entry(row: Row) -> Entry:
    slide = row["slide"]
    if len(_keys(slide)) > 1:  # Only a file has a folder: "H12/24" cut to "24" might match another.
        slide = slide.replace("\\", "/").rpartition("/")[2]
    for column, text in (("slide", slide), ("case", row["case"])):
        if not text or row.is_missing(column):
            raise row.fault(f"the {column} is missing. Give it in every row.", column)
    mpp, specimen = row.decimal("mpp"), _specimen(row)
    try:
        require_pixel_size(mpp)
        case, block = _label(row["case"]), None if row.is_missing("block") else _label(row["block"])
    except ScanroomError as error:
        raise row.fault(str(error)) from None
    return Entry(slide, case or "", block, specimen, mpp)


def _specimen(row: Row) -> Specimen | None:
    if row.is_missing("specimen type"):
        return None
    words = row["specimen type"]
    found = [specimen for stem, specimen in _SPECIMENS.items() if stem in caseless(words)]
    if len(found) != 1:
        raise row.fault(f'"{words[:40]}" must be biopsy or prostatectomy.', "specimen type")
    return found[0]


def _label(text: str) -> str | None:
    label = " ".join(text.replace("\0", "").split())
    if len(label) > MAX_LABEL:
        raise ScanroomError(f'"{label[:20]}…" is too long. Keep to {MAX_LABEL} characters.')
    return label or None


def _describe(scan: Scan, entry: Entry | ManifestEntry) -> bool:
    """True if the slide's result, or its being held, may no longer be right."""
    specimen, mpp = entry.specimen or scan.specimen, entry.fallback_mpp or scan.fallback_mpp
    may_use_fallback = scan.fallback_mpp is not None or scan.state != State.DONE
    stale = specimen != scan.specimen or (mpp != scan.fallback_mpp and may_use_fallback)
    scan.case_name, scan.block = entry.case_name, entry.block or scan.block
    scan.specimen, scan.fallback_mpp = specimen, mpp
    return stale


def _run_again(session: Session, scan: Scan) -> bool:
    """False where there is nothing to run yet, or no file to run."""
    job = ledger.last_slide_job(session, scan)
    if job is None or scan.path is None:
        return False
    ledger.cancel(session, job.id, "The slide's details changed.")
    ledger.resubmit_slide(session, scan)
    return True
