"""What QC found, as the later stages and the dashboard take it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from scanroom.qc.modality import Modality
from scanroom.qc.pictures import TISSUE_FILE, Pictures
from scanroom.qc.verdict import Verdict
from scanroom.slides import Mask

FIGURES = "qc.json"


class Frame(NamedTuple):
    """What turns the masks' micrometres into the slide's pixels."""

    mpp: float
    origin_px: tuple[int, int]


@dataclass(frozen=True)
class QcResult:
    tissue: Mask
    usable: Mask
    """The tissue that has no fault. Only this is graded."""
    modality: Modality
    figures: dict[str, Any]
    obstacle: str | None
    """Why the slide cannot be graded whatever the verdict: no tissue, not H&E, or too coarse."""
    frame: Frame
    pictures: Pictures | None = None
    """Drawn by `save`. A loaded result has none."""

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
        self.tissue.save(folder / TISSUE_FILE)
        self.usable.save(folder / "usable.npz")
        stored: dict[str, Any] = {
            "modality": self.modality,
            "obstacle": self.obstacle,
            "frame": self.frame,
        }
        stored |= {"qc": self.figures}
        (folder / FIGURES).write_text(json.dumps(stored, indent=2, allow_nan=False))
        if self.pictures:
            self.pictures.save(folder, self.tissue)

    @classmethod
    def load(cls, folder: Path) -> QcResult:
        stored = json.loads((folder / FIGURES).read_bytes())
        tissue, usable = Mask.load(folder / TISSUE_FILE), Mask.load(folder / "usable.npz")
        modality, frame = Modality(stored["modality"]), Frame(*stored["frame"])
        return cls(tissue, usable, modality, stored["qc"], stored["obstacle"], frame)
