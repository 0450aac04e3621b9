"""Reads a follow-up table, and finds the slides that its rows are about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO
from unicodedata import normalize

from scanroom.errors import ScanroomError
from scanroom.sheets import Row, Sheet, fold, read_sheet
from scanroom.slides import SLIDE_SUFFIXES

_UNITS = ("days", "weeks", "months", "years")
_TIMES = ("time", "follow up", "follow up time", "survival", "survival time", "duration")
COLUMNS = {
    "slide": ["slide name", "slide id", "file", "file name", "image"],
    "case": ["case id", "case name", "patient", "patient id"],
    "time": [*_TIMES, *_UNITS, *(f"{time} {unit}" for time in _TIMES for unit in _UNITS)],
    "event": ["status", "outcome", "observed", "progression", "recurrence", "death"],
    "annotated percent": ["annotated", "annotated percentage", "annotation percent"],
}
_HAPPENED = {"1", "yes", "y", "true", "event", "dead", "deceased", "died", "progressed", "recurred"}
_CENSORED = {"0", "no", "n", "false", "censored", "alive", "living"}


@dataclass(frozen=True)
class Known:
    """A slide that a row may name."""

    id: int
    name: str
    case: str | None


@dataclass(frozen=True)
class Entry:
    """What one row says about one slide."""

    scan_id: int
    row: int
    patient: int
    """The number of the patient's first row."""
    time: float | None
    event: bool | None
    annotated_percent: float | None


@dataclass(frozen=True)
class FollowUp:
    entries: list[Entry]
    unit: str
    unmatched_rows: list[int]
    incomplete_rows: list[int]
    """They lack the time or the event, and so are left out of the curves."""


def read_follow_up(source: Path | IO[bytes], name: str, slides: Sequence[Known]) -> FollowUp:
    """A row names a slide, or a case and with it all of that case's slides."""
    sheet = read_sheet(source, COLUMNS, name=name)
    found = sheet.columns.keys()
    if not found & {"slide", "case"} or (
        not found >= {"time", "event"}
        and found & {"time", "event", "annotated percent"} != {"annotated percent"}
    ):
        raise ScanroomError(
            f"{name}: the header has {', '.join(filter(None, sheet.header))[:120]}. It must name "
            "slide or case, and then time and event, or annotated percent, or all three."
        )
    _check_points_are_decimal(sheet)
    index = _index(slides)
    entries: dict[int, Entry] = {}
    patients: dict[object, Entry] = {}
    unmatched, incomplete = [], []
    for row in sheet.rows:
        time, event, percent = _time(row), _event(row), _percent(row)
        if "time" in found and (time is None or event is None):
            time = event = None
            incomplete.append(row.number)
        if not (named := _named(row, index)):
            unmatched.append(row.number)
        for slide in named:
            if slide.id in entries:
                raise row.fault(f"{slide.name} is also in row {entries[slide.id].row}. Keep one.")
            patient = _plain(row["case"] or slide.case or "") or slide.id
            first = patients.get(patient)
            if first and (first.time, first.event) != (time, event):
                raise row.fault(f"row {first.row} gives this case another outcome. Correct one.")
            number = first.patient if first else row.number
            entries[slide.id] = Entry(slide.id, row.number, number, time, event, percent)
            patients.setdefault(patient, entries[slide.id])
    if not entries:
        raise ScanroomError(
            f"{name}: no row names a slide or case that this classifier was applied to. "
            "Apply it first, and write the names as the worklist does."
        )
    title = fold(sheet.header[sheet.columns["time"]]) if "time" in found else ""
    unit = next((unit for unit in _UNITS if title.endswith(unit)), "")
    return FollowUp(list(entries.values()), unit, unmatched, incomplete)


def _plain(text: str) -> str:
    return normalize("NFKC", text).casefold().strip()


def _index(slides: Sequence[Known]) -> dict[tuple[str, str], list[Known]]:
    index = defaultdict(list)
    for slide in slides:
        name = _plain(slide.name)
        stems = {name.removesuffix(suffix) for suffix in (*SLIDE_SUFFIXES, ".ome.tif", ".ome.tiff")}
        for key in [*(("slide", stem) for stem in stems), ("case", _plain(slide.case or ""))]:
            index[key].append(slide)
    return index


def _named(row: Row, index: dict[tuple[str, str], list[Known]]) -> list[Known]:
    case = _plain(row["case"])
    if not row["slide"]:
        return index.get(("case", case), []) if case else []
    named = index.get(("slide", _plain(PureWindowsPath(row["slide"]).name)), [])
    if len(named) > 1:
        named = [slide for slide in named if case and _plain(slide.case or "") == case]
        if len(named) != 1:
            raise row.fault(f'several slides are named "{row["slide"]}". Add its case.', "slide")
    return named


def _check_points_are_decimal(sheet: Sheet) -> None:
    """Among 845 and 12,5, a time of 1.200 is more likely twelve hundred days."""
    given = [row for row in sheet.rows if not row.is_missing("time")]
    dotted = [row for row in given if "." in row["time"]]
    grouped = (re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", row["time"]) for row in dotted)
    if 0 < len(dotted) < len(given) and all(grouped):
        text = dotted[0]["time"]
        cause = f'"{text}" could be thousands. Write it as {text.replace(".", "")} or {text}0.'
        raise dotted[0].fault(cause, "time")


def _time(row: Row) -> float | None:
    time = row.decimal("time")
    if time is not None and not 0 <= time < 1e6:
        raise row.fault(f"{time:g} is no length of follow-up. Count from 0.", "time")
    return time


def _event(row: Row) -> bool | None:
    if row.is_missing("event"):
        return None
    word = row["event"].casefold().replace(",", ".")
    word = word.rstrip("0").removesuffix(".") if "." in word else word
    if word not in _HAPPENED | _CENSORED:
        raise row.fault(
            f'"{row["event"][:40]}" is unclear. Write 1 for an event, 0 if censored.', "event"
        )
    return word in _HAPPENED


def _percent(row: Row) -> float | None:
    cells = [cell.removesuffix("%").strip() for cell in row.cells]
    percent = Row(row.sheet, row.number, cells).decimal("annotated percent")
    if percent is not None and not 0 <= percent <= 100:
        raise row.fault(f"{percent:g} is not from 0 to 100. Correct it.", "annotated percent")
    return percent
