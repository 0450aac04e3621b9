"""What QC found, as the later stages and the dashboard take it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scanroom.qc.modality import Modality
from scanroom.qc.pictures import Pictures
from scanroom.qc.verdict import Finding, Verdict
from scanroom.slides import Mask

FIGURES = "qc.json"


@dataclass(frozen=True)
class QcResult:
    tissue: Mask
    usable: Mask
    """The tissue that has no fault. Only this is graded."""
    modality: Modality
    figures: dict[str, Any]
    obstacle: str | None
    """Why the slide cannot be graded whatever the verdict: no tissue, not H&E, or too coarse."""
    pictures: Pictures | None = None
    """Drawn by `save`. A loaded result has none."""

    @classmethod
    def of(
        cls,
        tissue: Mask,
        usable: Mask,
        modality: Modality,
        figures: dict[str, Any],
        findings: list[Finding],
        obstacle: str | None,
        pictures: Pictures,
    ) -> "QcResult":
        serious = [finding for finding in findings if finding.verdict != Verdict.PASS]
        told = {
            "action": serious[0].action if serious else None,
            "reasons": [finding.text for finding in serious],
            "findings": [asdict(finding) for finding in findings],
            "worst_tiles": [tile.summary() for tile in pictures.tiles],
        }
        return cls(tissue, usable, modality, figures | told, obstacle, pictures)

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.figures["verdict"])

    @property
    def why_not_gradable(self) -> str | None:
        if self.obstacle is None and self.verdict == Verdict.RESCAN:
            return f"QC sent the slide back. {self.figures['reasons'][0]}"
        return self.obstacle

    @property
    def gradable(self) -> bool:
        return self.why_not_gradable is None

    @property
    def can_be_overruled(self) -> bool:
        return self.obstacle is None

    def summary(self) -> dict[str, Any]:
        """The "qc" object of result.json."""
        return self.figures

    def save(self, folder: Path) -> None:
        self.tissue.save(folder / "tissue.npz")
        self.usable.save(folder / "usable.npz")
        stored = {"modality": self.modality, "obstacle": self.obstacle, "qc": self.figures}
        (folder / FIGURES).write_text(json.dumps(stored, indent=2, allow_nan=False))
        if self.pictures:
            self.pictures.save(folder, self.tissue)

    @classmethod
    def load(cls, folder: Path) -> "QcResult":
        stored = json.loads((folder / FIGURES).read_bytes())
        tissue, usable = Mask.load(folder / "tissue.npz"), Mask.load(folder / "usable.npz")
        return cls(tissue, usable, Modality(stored["modality"]), stored["qc"], stored["obstacle"])
