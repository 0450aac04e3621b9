"""What an annotation is, whichever tool drew it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shapely.geometry.base import BaseGeometry

from scanroom.config import Specimen
from scanroom.sheets.writing import NOT_IN_XML

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Region:
    """A labelled shape in level-0 pixels. Rulers and points are regions without area."""

    geometry: BaseGeometry
    label: str = UNKNOWN
    name: str = ""
    colour: str | None = None
    """As #rrggbb."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    suggested: bool = False
    """A model drew it, and nobody has changed or accepted it."""


@dataclass(frozen=True)
class AnnotatedSlide:
    """A slide and its ground truth, as training and evaluation take it."""

    path: Path
    name: str
    mpp: float
    regions: Sequence[Region]
    patient: str = ""
    """Slides that share it stay on one side of a training split."""
    specimen: Specimen = Specimen.BIOPSY


def plain_text(value: object) -> str:
    """A label or name without the characters that XML or a database would refuse."""
    return "" if value is None else NOT_IN_XML.sub("", str(value)).strip()
