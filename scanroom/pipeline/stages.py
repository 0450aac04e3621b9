"""Each stage reads the folders of those before it, and writes only into its own."""

import json
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scanroom import __version__
from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.runners import load_model
from scanroom.grading.slide import NotGradable, SlideGrade, grade_slide
from scanroom.grading.windows import Progress
from scanroom.pipeline.request import Request
from scanroom.qc import QcResult, Verdict, assess
from scanroom.report import slide_pdf
from scanroom.report.geojson import write_regions
from scanroom.report.overlays import load_classes, write_grade_overlays
from scanroom.report.thumbnail import write_thumbnails
from scanroom.slides import Slide, content_id
from scanroom.slides.cache import CAPACITY_BYTES, TILES

RESULT, REPORT, REGIONS = "result.json", "report.pdf", "regions.geojson"
STAGE_FOLDERS = "qc", "grade"
_QC_STAGE, _GRADE_STAGE = "stage.json", "grade.json"
_QC_SHARE = 0.25
_SMALL_MM2, _SMALL_SLIDE_BYTES = 40, 256 * 2**20
"""With this much cache, grading a biopsy slide finds most of the tiles that QC decoded."""


def _unwatched(_fraction: float) -> None:
    pass


def run_qc(request: Request, out: Path, progress: Progress = _unwatched) -> None:
    started = time.perf_counter()
    with request.open() as slide:
        assess(slide, request.qc_profile, progress).save(out)
    write_json(out / _QC_STAGE, {"seconds": _since(started)})


def run_grade(request: Request, qc_dir: Path, out: Path, progress: Progress = _unwatched) -> None:
    """A slide that cannot be graded is no failure: the stage records the reason."""
    started = time.perf_counter()
    stage: dict[str, Any] = dict.fromkeys(("grade", "not_graded", "model"))
    with request.open() as slide:
        try:
            graded = grade(request, slide, QcResult.load(qc_dir), progress)
        except NotGradable as reason:
            stage["not_graded"] = str(reason)
            write_regions(out / REGIONS, [], slide.info)
        else:
            stage["grade"] = graded.summary()
            stage["model"] = load_model(request.model, request.device, request.threads).provenance()
            write_regions(out / REGIONS, graded.regions, slide.info)
            write_grade_overlays(out, graded)
    write_json(out / _GRADE_STAGE, {**stage, "seconds": _since(started)})


def grade(request: Request, slide: Slide, qc: QcResult, progress: Progress) -> SlideGrade:
    """Grade what QC lets through. Raises NotGradable with the reason otherwise."""
    overruled = request.ignore_qc_verdict and qc.can_be_overruled
    if not qc.gradable and not overruled:
        raise NotGradable(qc.why_not_gradable)
    model = load_model(request.model, request.device, request.threads)
    graded = grade_slide(
        slide, qc.tissue, qc.usable, model, request.specimen, request.rule_set, progress
    )
    if not qc.gradable:
        graded.needs_review.insert(0, "QC asked for a rescan, and the slide was graded even so.")
    elif qc.verdict == Verdict.REVIEW and not graded.scoring.score.primary:
        # Cancer that was found stands whatever the flaws; its absence does not.
        graded.needs_review.append("No tumour was scored, but QC has doubts about this scan.")
    if slide.info.unread_scenes:
        graded.needs_review.append("The file holds further scanned areas, which were not assessed.")
    return graded


def run_report(request: Request, qc_dir: Path, grade_dir: Path, out: Path) -> dict[str, Any]:
    """Write result.json, report.pdf, regions.geojson and the thumbnails, and return the first."""
    qc, graded = QcResult.load(qc_dir), _read(grade_dir / _GRADE_STAGE)
    with request.open() as slide:
        info = slide.info
        classes = load_classes(grade_dir) if graded["grade"] else None
        box_um = write_thumbnails(out, slide, qc.tissue, qc.usable, classes)
    result = {
        "slide": {
            "name": request.title,
            "mpp": info.mpp,
            "mpp_source": info.mpp_source,
            "modality": str(qc.modality),
            "width_px": info.width_px,
            "height_px": info.height_px,
            "format": info.format,
            "synthetic": info.synthetic,
            "specimen": str(request.specimen),
            "scanner": request.scanner or info.scanner,
            "content_id": content_id(request.path),
        },
        "qc": qc.summary(),
        "grade": graded["grade"],
        "not_graded": graded["not_graded"],
        "thumbnail": {"box_um": box_um},
        "provenance": {
            "scanroom": __version__,
            "model": graded["model"],
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": {"qc": _read(qc_dir / _QC_STAGE)["seconds"], "grade": graded["seconds"]},
            "notice": RESEARCH_NOTICE,
        },
    }
    (out / REPORT).write_bytes(slide_pdf(result, out))
    shutil.copyfile(grade_dir / REGIONS, out / REGIONS)
    write_json(out / RESULT, result)
    return result


def run_stages(request: Request, out: Path, progress: Progress = _unwatched) -> dict[str, Any]:
    """All three, into an empty folder. The stages' own files go to its `STAGE_FOLDERS`."""
    qc_dir, grade_dir = (out / name for name in STAGE_FOLDERS)
    qc_dir.mkdir()
    grade_dir.mkdir()
    run_qc(request, qc_dir, lambda done: progress(done * _QC_SHARE))
    small = QcResult.load(qc_dir).tissue.area_mm2 <= _SMALL_MM2
    with TILES.resized(_SMALL_SLIDE_BYTES if small else CAPACITY_BYTES):
        run_grade(request, qc_dir, grade_dir, lambda done: progress(done + (1 - done) * _QC_SHARE))
        return run_report(request, qc_dir, grade_dir, out)


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 3)


def write_json(path: Path, document: dict[str, Any]) -> None:
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="replace")


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))
