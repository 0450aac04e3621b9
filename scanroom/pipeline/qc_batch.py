"""QC alone, for `scanroom qc`."""

from pathlib import Path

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
    """With no `out`, nothing is kept."""

    suffix = ".qc"  # So that it never replaces a graded result.

    def __init__(self, out: Path | None) -> None:
        super().__init__(out or Path.cwd())
        self._keeps = out is not None

    @staticmethod
    def stages(request: Request, work: Path | None, progress: Progress) -> Result:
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

    def run(self, request: Request, progress: Progress = lambda _: None) -> tuple[Path, Result]:
        if self._keeps:
            return super().run(request, progress)
        return Path(), self.call(self.stages, request, None, progress)

    def write_summary(self) -> None:
        if self._keeps:
            write_rows(self.out / SUMMARY, [_row(outcome) for outcome in self.outcomes])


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
