"""QC alone, for `scanroom qc`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.windows import Progress
from scanroom.pipeline.batch import HEATMAPS, Batch, Outcome, Result, require_whole, write_rows
from scanroom.pipeline.request import Request
from scanroom.pipeline.stages import RESULT, write_json
from scanroom.qc import assess
from scanroom.qc.measures import TileMeasures
from scanroom.slides import content_id

SUMMARY = "qc-summary.csv"


class QcBatch(Batch):
    """Folders end in .qc, so that they never replace a graded result. No `out` keeps nothing."""

    def __init__(self, out: Path | None) -> None:
        super().__init__(out or Path.cwd())
        self._keeps = out is not None

    def run(self, request: Request, progress: Progress = lambda _: None) -> tuple[Path, Result]:
        if not self._keeps:
            return Path(), self.call(_checked, request, None, progress)
        with TemporaryDirectory(prefix=".scanroom-", dir=self.out) as scratch:
            work = Path(scratch)
            result = self.call(_checked, request, work, progress)
            folder = self.folder_for(f"{request.path.name}.qc", result["slide"]["content_id"])
            heatmaps = folder / HEATMAPS
            heatmaps.mkdir(parents=True, exist_ok=True)
            for stale in [*heatmaps.glob("overlay-*.png"), *heatmaps.glob("tile-*.jpg")]:
                stale.unlink()
            for made in [path for path in work.rglob("*") if path.is_file()]:
                made.replace(folder / made.relative_to(work))
        return folder, result

    def write_summary(self) -> None:
        if self._keeps:
            write_rows(self.out / SUMMARY, [_row(outcome) for outcome in self.outcomes])


def _checked(request: Request, work: Path | None, progress: Progress) -> Result:
    require_whole(request.path)
    with request.open() as slide:
        qc, info = assess(slide, request.qc_profile, progress), slide.info
    about = {"name": request.title, "mpp": info.mpp, "modality": qc.modality}
    result = {
        "slide": about | {"synthetic": info.synthetic, "content_id": content_id(request.path)},
        "qc": qc.summary(),
        "not_graded": qc.why_not_gradable,
        "provenance": {"notice": RESEARCH_NOTICE},
    }
    if work:
        from scanroom.report.qc_masks import MASKS, write_qc_masks

        write_json(work / RESULT, result)
        (work / HEATMAPS).mkdir()
        qc.save(work / HEATMAPS)
        write_qc_masks(work / MASKS, work / HEATMAPS)
    return result


def _row(outcome: Outcome) -> dict[str, object]:
    about = outcome.summary()
    slide, qc = ((outcome.result or {}).get(part, {}) for part in ("slide", "qc"))
    return {
        **{key: about[key] for key in ("name", "state")},
        **{key: qc.get(key) for key in ("verdict", "action")},
        "reason": " ".join(qc["reasons"]) if qc else outcome.reason,
        **{key: slide.get(key) for key in ("modality", "mpp", "synthetic")},
        **{key: qc.get(key) for key in ("tissue_mm2", "usable_percent", "stain_od")},
        **{key: qc.get("measures", {}).get(key) for key in TileMeasures._fields},
        **{key: about[key] for key in ("folder", "path")},
    }
