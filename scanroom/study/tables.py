"""Reads a table of grades made elsewhere: wide (a column per reader) or long (a row per read)."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from scanroom.errors import ScanroomError
from scanroom.sheets import Row, Sheet, fold, read_sheet
from scanroom.study.grades import NoGrade, Scale, level
from scanroom.study.readings import Reading

ONLY_PHASE = "All reads"

_SLIDE_TITLES = ("slide", "slide id", "slide name", "file", "file name", "image", "image id")
_COLUMNS = {
    "case": [
        *(
            f"{thing} {id_}"
            for thing in ("case", "slide", "core")
            for id_ in ("id", "no", "number")
        ),
        *(*_SLIDE_TITLES, "core", "sample", "sample id", "specimen", "patient", "patient id"),
        *("id", "name"),
    ],
    "reader": ["reader id", "reader name", "pathologist", "rater", "observer", "grader"],
    "grade": [
        *("gleason score", "gleason", "score", "grade group", "gg", "isup", "isup grade"),
        *("answer", "rating", "diagnosis"),
    ],
    "phase": ["modality", "modality id", "arm", "condition"],
    "seconds": ["time s", "time seconds", "time sec", "duration s", "duration seconds", "secs"],
    "typed": [],
}
_NEVER_READERS = {
    *(fold(name) for key in ("case", "phase", "seconds") for name in (key, *_COLUMNS[key])),
    *("block", "part", "level", "age", "psa", "batch", "site", "row", "index", "no", "order"),
}
_PARTS_OF_A_NAME = {"case", "block", "part", *map(fold, _COLUMNS["case"])} - {"id", "name"}
_PATTERN_TITLE = re.compile("primary|secondary|tertiary|pattern")
_SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average"}
_LOOKS_LIKE_A_SCORE = re.compile(r"[1-5]\s*\+\s*[1-5]")


@dataclass(frozen=True)
class Roles:
    """Columns, or readers of a long table, that are not ordinary readers."""

    references: Sequence[str] = ()
    consensus: str | None = None
    model: str | None = None
    ignored: Sequence[str] = ()
    case: str | None = None
    ai_phase: str | None = None

    @property
    def graders(self) -> list[str]:
        return [name for name in (*self.references, self.consensus, self.model) if name]


@dataclass(frozen=True)
class GradeTable:
    name: str
    reads: list[Reading]
    notes: list[str]


def read_grades(
    source: Path | IO[bytes],
    scale: Scale = Scale.GRADE_GROUP,
    roles: Roles | None = None,
    name: str | None = None,
    *,
    by_file: bool = False,
) -> GradeTable:
    """With `by_file`, a column of file names, where there is one, alone says which slide it is."""
    roles = roles or Roles()
    columns = dict(_COLUMNS)
    if by_file:
        columns["file name"] = list(_SLIDE_TITLES)
    if roles.case:
        del columns["case"]
        columns[roles.case] = []
    sheet = read_sheet(source, columns, required=[roles.case] if roles.case else [], name=name)
    is_long = _is_long(sheet)
    case = sheet.columns.get(
        roles.case or ("file name" if "file name" in sheet.columns else "case")
    )
    if case is None and is_long:
        raise ScanroomError(f"{sheet.name}: no column names the case. Call that column case.")
    if case is None:
        case = _unnamed_case_column(sheet)
    rows = [row for row in sheet.rows if case is None or fold(row[case]) not in _SUMMARY_ROWS]
    graded = _grade_columns(sheet, rows, roles, case, is_long)
    naming = [] if case is None else [case]
    if case is not None and not (roles.case or by_file):
        naming = _naming_columns(sheet, rows, case, is_long)
    collector = _Collector(scale, naming)
    for row in rows:
        if is_long:
            collector.add(row, _filled(row, "reader"), sheet.columns["grade"], timed=True)
        collector.add_columns(row, [index for index in graded if row[index] or not is_long])
    used = {
        *naming,
        *graded,
        *(sheet.columns.values() if is_long else [sheet.columns.get("phase")]),
    }
    unused = [title for at, title in enumerate(sheet.header) if title and at not in used]
    notes = [f"Columns left out: {', '.join(unused)}."] if unused else []
    if case is None:
        notes.append("No column names the cases, so each row is one.")
    if naming[1:]:
        notes.append(f"Slides are told apart by {' and '.join(sheet.header[at] for at in naming)}.")
    return GradeTable(sheet.name, _without(roles.ignored, sheet, collector.reads.values()), notes)


def _without(ignored: Sequence[str], sheet: Sheet, reads: Collection[Reading]) -> list[Reading]:
    """A misspelt name is refused, since its column would stay in the figures."""
    readers = {read.reader for read in reads}
    known = {fold(name) for name in (*sheet.header, *readers)}
    for name in ignored:
        if fold(name) not in known:
            raise ScanroomError(
                f'{sheet.name}: no column or reader is named "{name}". Check its spelling.'
            )
    kept = {reader for reader in readers if fold(reader) not in map(fold, ignored)}
    return [read for read in reads if read.reader in kept]


def _is_long(sheet: Sheet) -> bool:
    """A column called "pathologist" holds names in a long table, and grades in a wide one."""
    if "reader" not in sheet.columns or any(
        map(_LOOKS_LIKE_A_SCORE.fullmatch, {row["reader"] for row in sheet.rows})
    ):
        return False
    if "grade" not in sheet.columns and not all(_is_grade(row["reader"]) for row in sheet.rows):
        raise ScanroomError(
            f"{sheet.name}: a column names the readers, but none is called grade. Rename the "
            "column that holds the grades."
        )
    return "grade" in sheet.columns


def _is_grade(text: str) -> bool:
    for scale in Scale:
        try:
            level(text, scale)
        except ScanroomError:
            continue
        return True
    return False


def _unnamed_case_column(sheet: Sheet) -> int | None:
    """The first column that holds names rather than grades."""
    for index in range(len(sheet.header)):
        cells = [row[index] for row in sheet.rows]
        counts_up = cells == [str(number + 1) for number in range(len(cells))]
        if all(cells) and (counts_up or 2 * sum(map(_is_grade, cells)) < len(cells)):
            return index if index == 0 or len(set(cells)) == len(cells) else None
    return None


def _naming_columns(sheet: Sheet, rows: Sequence[Row], case: int, is_long: bool) -> list[int]:
    """The case column and, where it repeats, those such as slide or block that tell rows apart."""

    def distinct(naming: list[int]) -> int:
        columns: list[str | int] = [*naming, "phase", *(["reader"] if is_long else [])]
        return len({tuple(row[column] for column in columns) for row in rows})

    naming = [case]
    for index, title in enumerate(sheet.header):
        may_help = index != case and fold(title) in _PARTS_OF_A_NAME
        if may_help and distinct([*naming, index]) > distinct(naming):
            naming.append(index)
    return naming


def _grade_columns(
    sheet: Sheet, rows: Sequence[Row], roles: Roles, case: int | None, is_long: bool
) -> list[int]:
    """The columns that hold one person's grades. A mistyped cell must not lose a whole reader."""
    named = {fold(name) for name in roles.graders}
    skipped = (_NEVER_READERS - named) | {fold(name) for name in roles.ignored}
    found: dict[str, int] = {}
    for index in range(max((len(row.cells) for row in rows), default=0)):
        title = fold(sheet.header[index]) if index < len(sheet.header) else ""
        if index == case or title in skipped or (is_long and title not in named):
            continue
        filled = [] if title in named else [row for row in rows if not row.is_missing(index)]
        if title not in named and not _holds_grades([row[index] for row in filled], title):
            continue
        if not title:
            raise filled[0].fault(f"column {index + 1} has grades but no name. Name its reader.")
        if found.setdefault(title, index) != index:
            raise ScanroomError(
                f'{sheet.name}: two columns are named "{sheet.header[index]}". Rename one.'
            )
    return list(found.values())


def _holds_grades(cells: Sequence[str], title: str) -> bool:
    if _PATTERN_TITLE.search(title) and set(cells) <= set("0345"):
        return False  # Single patterns, which would pass for Grade Groups.
    if any(_LOOKS_LIKE_A_SCORE.fullmatch(cell) for cell in cells):
        return True
    return bool(title) and 2 * sum(map(_is_grade, cells)) > len(cells)


def _filled(row: Row, column: str | int) -> str:
    if not row[column]:
        raise row.fault("the cell is empty. Fill it in on every row.", column)
    return row[column]


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().removesuffix(".").split())


class _Collector:
    def __init__(self, scale: Scale, naming: Sequence[int]) -> None:
        self.reads: dict[tuple[str, str, str], Reading] = {}
        self._scale, self._naming = scale, naming
        self._rows: dict[tuple[str, str, str], int] = {}
        self._added: set[tuple[object, ...]] = set()
        self._spellings: dict[tuple[str, str], str] = {}
        self._bare_numbers: dict[str, dict[bool, str]] = defaultdict(dict)

    def add_columns(self, row: Row, columns: Sequence[int]) -> None:
        """A long table repeats a case's reference grades on each of its rows."""
        cells = self._case(row), row["phase"], *((index, row[index]) for index in columns)
        if cells not in self._added:
            self._added.add(cells)
            for index in columns:
                self.add(row, row.sheet.header[index], index)

    def add(self, row: Row, reader: str, column: int, timed: bool = False) -> None:
        case = self._case(row)
        if self._naming:
            _filled(row, self._naming[0])
        phase = _filled(row, "phase") if "phase" in row.sheet.columns else ONLY_PHASE
        key = self._one("case", case), self._one("reader", reader), self._one("phase", phase)
        seconds = row.decimal("seconds") if timed else None
        if seconds is not None and not 0 <= seconds < 1e6:
            raise row.fault(f"{seconds:g} seconds cannot be a reading time. Correct it.", "seconds")
        typed = timed and fold(row["typed"]) in ("yes", "true", "1")
        read = Reading(*key, self._level(row, column, key[1]), seconds or None, typed)
        earlier = self._rows.setdefault(key, row.number)
        if self.reads.setdefault(key, read) != read:
            raise row.fault(
                f'{reader} has another read of "{case}" in row {earlier}. Keep one, or add the '
                "column that tells them apart: reader, phase or a unique case."
            )

    def _case(self, row: Row) -> str:
        return " / ".join(row[at] for at in self._naming) if self._naming else f"Row {row.number}"

    def _one(self, kind: str, name: str) -> str:
        """Names that differ only in letter case or spacing are one, spelled as first seen."""
        return self._spellings.setdefault((kind, _plain(name)), name)

    def _level(self, row: Row, column: int, reader: str) -> int:
        text = row[column]
        try:
            found = level(text, self._scale)
        except ScanroomError as error:
            raise row.fault(str(error), column) from None
        if text.isdecimal() and int(text):
            seen = self._bare_numbers[reader]
            seen[int(text) > 5] = text
            if len(seen) == 2:
                raise row.fault(
                    f"{reader} has both {seen[False]} and {seen[True]}, so these numbers are "
                    "neither Grade Groups (0-5) nor sums (6-10). Write them as GG2 or 3+4.",
                    column,
                )
        return found


def single_grades(table: GradeTable, reader: str) -> dict[str, int]:
    """The one answer per case of a reference reader or the model, whatever the phase."""
    grades: dict[str, int] = {}
    for read in table.reads:
        if read.reader != reader or read.level == NoGrade.UNREAD:
            continue
        if grades.setdefault(read.case, read.level) != read.level:
            raise ScanroomError(
                f'{table.name}: {reader} has different grades for "{read.case}" in different '
                "phases. A reference or a model needs one grade per case."
            )
    return grades
