"""What to do with one slide."""

from dataclasses import dataclass
from pathlib import Path

from scanroom.config import QcProfile, RuleSet, Specimen
from scanroom.config.names import readable
from scanroom.slides import Slide, open_slide


@dataclass(frozen=True)
class Request:
    path: Path
    name: str = ""
    """What reports call the slide. By default, its file's name."""
    specimen: Specimen = Specimen.BIOPSY
    rule_set: RuleSet = RuleSet.ISUP
    mpp: float | None = None
    """Overrides the file's pixel size."""
    fallback_mpp: float | None = None
    """Used only if the file has no believable pixel size."""
    model: Path | None = None
    """A bundle's folder. None is the starter."""
    qc_profile: QcProfile = QcProfile.DEFAULT
    device: str = "auto"
    threads: int | None = None
    scanner: str = ""
    ignore_qc_verdict: bool = False
    """Grade the usable tissue of a slide that QC would send back."""

    @property
    def title(self) -> str:
        return self.name or readable(self.path.name)

    def open(self) -> Slide:
        return open_slide(self.path, mpp=self.mpp, fallback_mpp=self.fallback_mpp)
