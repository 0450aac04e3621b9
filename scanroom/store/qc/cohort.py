"""Each scanner's recent H&E slides: what is usual for it, which slides are not, and drift."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from scanroom.store.queries import distinct
from scanroom.store.tables.qc import QcFigures
from scanroom.store.tables.scans import Scan

WINDOW = 500
"""Slides per scanner. An older one says little about today's lamp and stains."""
MIN_FOR_OUTLIERS = 8
RECENT = 25
_OUTLIER_Z = 3.5
_DRIFT_LEVELS = 12
_CHANNELS = ("red", "green", "blue")


class Measure(NamedTuple):
    title: str
    digits: int
    least_spread: float
    """Keeps a trivial difference among near-identical slides from standing out."""
    high_is_fine: bool = False


MEASURES = {
    "usable_percent": Measure("Usable tissue, %", 1, 3, high_is_fine=True),
    "focus": Measure("Focus", 2, 0.04, high_is_fine=True),
    "contrast_od": Measure("Contrast, OD", 2, 0.05, high_is_fine=True),
    "stain_od": Measure("Stain, OD", 2, 0.03),
    **{channel: Measure(channel.title(), 0, 5) for channel in _CHANNELS},
}


class Deviation(NamedTuple):
    measure: Measure
    value: float
    usual: float
    z: float


class Outlier(NamedTuple):
    scan_id: int
    name: str
    verdict: str
    synthetic: bool
    place: int
    """Among the cohort's slides, from the newest."""
    deviations: list[Deviation]


class Drift(NamedTuple):
    """The median tissue colour of the newest slides, and of those before them."""

    recent_rgb: tuple[float, ...]
    usual_rgb: tuple[float, ...]

    @property
    def shift(self) -> float:
        """The distance between the two, in 8-bit levels."""
        return math.dist(self.recent_rgb, self.usual_rgb)

    @property
    def drifted(self) -> bool:
        return self.shift > _DRIFT_LEVELS


@dataclass(frozen=True)
class Cohort:
    scanner: str
    slides: Sequence[Any]
    """Rows of figures, newest first."""

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(slide.verdict for slide in self.slides)

    @property
    def synthetic(self) -> bool:
        return any(slide.synthetic for slide in self.slides)

    def values(self, key: str) -> list[float | None]:
        column = self.slides[0]._fields.index(key)
        return [slide[column] for slide in self.slides]

    def usual(self, key: str) -> float | None:
        known = [value for value in self.values(key) if value is not None]
        return median(known) if known else None

    def outliers(self) -> list[Outlier]:
        """By median and median absolute deviation, which outliers cannot move. Worst first."""
        found: dict[int, list[Deviation]] = {}
        for key, measure in MEASURES.items():
            known = {n: value for n, value in enumerate(self.values(key)) if value is not None}
            if len(known) < MIN_FOR_OUTLIERS:
                continue
            usual = median(known.values())
            spread = 1.4826 * median(abs(value - usual) for value in known.values())
            for n, value in known.items():
                z = (value - usual) / max(spread, measure.least_spread)
                if z < -_OUTLIER_Z or (z > _OUTLIER_Z and not measure.high_is_fine):
                    found.setdefault(n, []).append(Deviation(measure, value, usual, z))
        worst_first = sorted(found, key=lambda n: -max(abs(each.z) for each in found[n]))
        return [
            Outlier(slide.scan_id, slide.name, slide.verdict, slide.synthetic, n, found[n])
            for n in worst_first
            for slide in [self.slides[n]]
        ]

    def drift(self) -> Drift | None:
        if len(self.slides) < 2 * RECENT:
            return None
        channels: list[Any] = [self.values(channel) for channel in _CHANNELS]
        return Drift(
            tuple(median(values[:RECENT]) for values in channels),
            tuple(median(values[RECENT:]) for values in channels),
        )


def cohorts(session: Session, visible: ColumnElement[bool]) -> list[Cohort]:
    """One for each scanner, by name. `visible` is a condition on Scan."""
    columns = (getattr(QcFigures, key) for key in ("scan_id", "verdict", *MEASURES))
    newest = (
        select(*columns, Scan.name, Scan.synthetic)
        .join(Scan, Scan.id == QcFigures.scan_id)
        .where(visible)
        .order_by(QcFigures.scan_id.desc())
        .limit(WINDOW)
    )
    return [
        Cohort(scanner, slides)
        for scanner in distinct(session, QcFigures.scanner)
        if (slides := session.execute(newest.where(QcFigures.scanner == scanner)).all())
    ]


def colour_drift(session: Session, visible: ColumnElement[bool]) -> dict[str, Drift]:
    """By scanner, for those with enough slides."""
    return {c.scanner: drift for c in cohorts(session, visible) if (drift := c.drift())}
