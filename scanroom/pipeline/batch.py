"""Slides through the stages with no services, each into a folder of its own."""

import json
import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scanroom.config import State
from scanroom.config.names import readable
from scanroom.config.paths import present
from scanroom.errors import ScanroomError, SlideHeld
from scanroom.grading.windows import Progress
from scanroom.pipeline.request import Request
from scanroom.pipeline.stages import RESULT, STAGE_FOLDERS, run_stages
from scanroom.report.slide import PLAIN_THUMBNAIL, THUMBNAIL
from scanroom.sheets import csv_bytes
from scanroom.slides import check_complete
from scanroom.slides.apart import Apart, ProcessLost

SUMMARY = "summary.csv"
HEATMAPS = "heatmaps"
_NAME_BYTES = 240

Result = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """How one slide of a batch ended."""

    path: Path
    state: State
    reason: str | None
    folder: Path | None = None
    result: Result | None = None

    def summary(self) -> dict[str, Any]:
        return {
            "name": readable(self.path.name),
            "state": str(self.state),
            "reason": self.reason,
            "path": readable(str(self.path)),
            "folder": self.folder and readable(self.folder.name),
            "result": self.result,
        }

    def row(self) -> dict[str, object]:
        """Its line in summary.csv."""
        about = self.summary()
        slide, qc, grade, made = (
            (self.result or {}).get(part) or {} for part in ("slide", "qc", "grade", "provenance")
        )
        patterns = grade.get("pattern_percent", {})
        return {
            **{key: about[key] for key in ("name", "state", "reason")},
            **{key: grade.get(key) for key in ("score", "grade_group", "minor_pattern")},
            "needs_review": " ".join(grade.get("needs_review", ())),
            "tumour_percent": grade.get("tumour_percent"),
            **{f"pattern{pattern}_percent": patterns.get(pattern) for pattern in "345"},
            **{key: grade.get(key) for key in ("confidence", "core_count", "positive_cores")},
            "cores_note": grade.get("cores_note"),
            "qc_verdict": qc.get("verdict"),
            **{key: qc.get(key) for key in ("tissue_mm2", "usable_percent")},
            **{key: slide.get(key) for key in ("specimen", "mpp", "synthetic")},
            "model": (made.get("model") or {}).get("name"),
            **{key: about[key] for key in ("folder", "path")},
        }


class Batch:
    """Slides processed into one folder, each into a folder of its own."""

    suffix = ""
    """What follows the file's name in that of its folder."""

    def __init__(self, out: Path) -> None:
        if out.exists() and not out.is_dir():
            raise ScanroomError(f"{out}: it is a file. Name a folder for the results.")
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ScanroomError(
                f"{out}: the folder cannot be made ({error.strerror}). Name another."
            ) from None
        self.out = out
        self.outcomes: list[Outcome] = []
        self.apart: Apart | None = None
        """Where the slides are opened, if not in this process."""
        self._taken = {SUMMARY}

    def run(self, request: Request, progress: Progress = lambda _: None) -> tuple[Path, Result]:
        """The slide's folder and its result. The folder appears only once all is written."""
        with TemporaryDirectory(prefix=".scanroom-", dir=self.out) as scratch:
            work = Path(scratch)
            result = self.call(self.stages, request, work, progress)
            folder = self._folder_for(
                request.path.name + self.suffix, result["slide"]["content_id"]
            )
            _keep(work, folder)
        return folder, result

    @staticmethod
    def stages(request: Request, work: Path, progress: Progress) -> Result:
        """Fill an empty folder with what is to be kept."""
        require_whole(request.path)
        result = run_stages(request, work, progress)
        _gather_heatmaps(work)
        return result

    def call(
        self, stages: Callable[..., Result], request: Request, work: Path | None, progress: Progress
    ) -> Result:
        if self.apart is None:
            return stages(request, work, progress)
        try:
            return self.apart.call(stages, request, work, progress=progress)
        except ProcessLost:
            raise ScanroomError(
                f"{request.title}: it crashed the decoder, or used up the memory. Export it again "
                "from the scanner's software."
            ) from None

    def attempt(self, request: Request, progress: Progress) -> Outcome:
        """As `run`, but whatever goes wrong is this slide's outcome and holds up no other."""
        try:
            folder, result = self.run(request, progress)
            outcome = Outcome(request.path, State.DONE, result["not_graded"], folder, result)
        except ScanroomError as error:
            state = State.HELD if isinstance(error, SlideHeld) else State.FAILED
            outcome = Outcome(request.path, state, readable(str(error)))
        except Exception as error:
            logging.getLogger(__name__).debug("%s failed", request.title, exc_info=True)
            cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            reason = f"{request.title}: {' '.join(cause.split())}. Check the file and the disk."
            outcome = Outcome(request.path, State.FAILED, readable(reason))
        self.outcomes.append(outcome)
        return outcome

    def write_summary(self) -> None:
        write_rows(self.out / SUMMARY, [outcome.row() for outcome in self.outcomes])

    def _folder_for(self, name: str, content_id: str) -> Path:
        """The file's name, numbered if that would replace another slide's result, or any file."""
        stem = os.fsdecode(os.fsencode(name)[:_NAME_BYTES])
        names = (name if n == 1 else f"{stem} ({n})" for n in count(1))
        # Some file systems ignore letter case.
        untaken = (self.out / name for name in names if name.casefold() not in self._taken)
        folder = next(f for f in untaken if not f.exists() or _content_id_in(f) == content_id)
        self._taken.add(folder.name.casefold())
        return folder


def require_whole(path: Path) -> None:
    if not present(path):
        raise ScanroomError(f"{path}: there is no such file. Check the path.")
    check_complete(path)


def write_rows(path: Path, rows: list[dict[str, object]]) -> None:
    if rows:
        path.write_bytes(csv_bytes(list(rows[0]), [list(row.values()) for row in rows]))


def is_output(path: Path) -> bool:
    """Whether this is a picture from an earlier run, which a search for slides would also find."""
    folder = path.parent.parent if path.parent.name == HEATMAPS else path.parent
    ours = path.name in (THUMBNAIL, PLAIN_THUMBNAIL) or folder != path.parent
    return ours and (folder / RESULT).is_file()


def _content_id_in(folder: Path) -> object:
    try:
        return json.loads((folder / RESULT).read_bytes())["slide"]["content_id"]
    except OSError, ValueError, LookupError, TypeError:
        return None


def _gather_heatmaps(work: Path) -> None:
    """Of the stages' own folders, only the overlays are of use to a person."""
    heatmaps, listed = work / HEATMAPS, []
    heatmaps.mkdir()
    for stage in (work / name for name in STAGE_FOLDERS):
        for overlay in list(stage.glob("overlay-*.png")):
            overlay.replace(heatmaps / overlay.name)
        for index in stage.glob("overlays.json"):
            listed += json.loads(index.read_bytes())
        shutil.rmtree(stage)
    (heatmaps / "overlays.json").write_text(json.dumps(listed, indent=2), encoding="utf-8")


def _keep(work: Path, folder: Path) -> None:
    """Replace only what Scanroom writes: people keep their own notes in these folders."""
    heatmaps = folder / HEATMAPS
    heatmaps.mkdir(parents=True, exist_ok=True)
    for stale in [*heatmaps.glob("overlay-*.png"), *heatmaps.glob("tile-*.jpg")]:
        stale.unlink()
    made = (path for path in work.rglob("*") if path.is_file())
    for path in sorted(made, key=lambda path: path.name == RESULT):  # Scripts wait for that one.
        path.replace(folder / path.relative_to(work))
