"""QC alone, for `scanroom qc`."""

import json
from pathlib import Path
from typing import Any

from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.windows import Progress
from scanroom.pipeline.batch import HEATMAPS, Batch, Outcome, require_whole, write_rows
from scanroom.pipeline.request import Request
from scanroom.pipeline.stages import RESULT
from scanroom.qc import assess
from scanroom.qc.measures import TileMeasures
from scanroom.slides import content_id

SUMMARY = "qc-summary.csv"


class QcBatch(Batch):
    """Folders end in .qc, so that they never replace a graded result. No `out` keeps nothing."""

    def __init__(self, out: Path | None) -> None:
        super().__init__(out or Path.cwd())
        self._keeps = out is not None

    def run(
        self, request: Request, progress: Progress = lambda _: None
    ) -> tuple[Path, dict[str, Any]]:
        require_whole(request.path)
        with request.open() as slide:
            qc, info = assess(slide, request.qc_profile, progress), slide.info
        identity = content_id(request.path)
        about = {"name": request.title, "mpp": info.mpp, "modality": qc.modality}
        result = {
            "slide": about | {"synthetic": info.synthetic, "content_id": identity},
            "qc": qc.summary(),
            "not_graded": qc.why_not_gradable,
            "provenance": {"notice": RESEARCH_NOTICE},
        }
        if not self._keeps:
            return Path(), result
        from scanroom.report.qc_masks import MASKS, write_qc_masks

        folder = self.folder_for(f"{request.path.name}.qc", identity)
        heatmaps = folder / HEATMAPS
        heatmaps.mkdir(parents=True, exist_ok=True)
        for stale in [*heatmaps.glob("overlay-*.png"), *heatmaps.glob("tile-*.jpg")]:
            stale.unlink()
        (folder / RESULT).write_text(json.dumps(result, indent=2, allow_nan=False) + "\n")
        qc.save(heatmaps)
        write_qc_masks(folder / MASKS, heatmaps)
        return folder, result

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
