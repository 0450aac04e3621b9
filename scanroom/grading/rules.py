"""From the area of each pattern to a Gleason score, after ISUP 2014, ISUP 2019 and GUPS 2019."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from scanroom.config import RuleSet, Specimen
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass

MINOR_PERCENT = 5
FINDINGS = ("cribriform", "intraductal", "perineural")
"""What a report states and no model here looks for."""

_SCORE = re.compile(
    r"(?:gleason(?:score)?|gs)?([345])\+([345])(?:=(\d+))?(?:[,(]?(?:minor|tertiary)([45])\)?)?"
)


@dataclass(frozen=True)
class PatternAreas:
    """Tumour area of each Gleason pattern, in mm²."""

    g3: float = 0.0
    g4: float = 0.0
    g5: float = 0.0

    def __add__(self, other: PatternAreas) -> PatternAreas:
        return PatternAreas(self.g3 + other.g3, self.g4 + other.g4, self.g5 + other.g5)

    @property
    def total_mm2(self) -> float:
        return self.g3 + self.g4 + self.g5

    @property
    def mm2(self) -> dict[int, float]:
        return {3: self.g3, 4: self.g4, 5: self.g5}

    @property
    def percent(self) -> dict[int, float]:
        """Each pattern's share of the tumour; zeros where there is none."""
        total = self.total_mm2
        return {pattern: area / total * 100 if total else 0.0 for pattern, area in self.mm2.items()}


@dataclass(frozen=True)
class GleasonScore:
    """Primary and secondary pattern, both 0 when benign. Only a prostatectomy has a minor one."""

    primary: int = 0
    secondary: int = 0
    minor: int | None = None

    def __str__(self) -> str:
        return f"{self.primary}+{self.secondary}" if self.primary else "benign"

    @property
    def total(self) -> int:
        return self.primary + self.secondary

    @property
    def grade_group(self) -> int:
        """The ISUP Grade Group, 0 for benign."""
        if self.total == 7:
            return 2 if self.primary == 3 else 3
        return {0: 0, 6: 1, 8: 4, 9: 5, 10: 5}[self.total]

    @classmethod
    def parse(cls, text: str) -> GleasonScore:
        """Read "benign", "3+4", "Gleason 3 + 4 = 7" or "3+4, minor 5"."""
        bare = "".join(text.lower().split())
        if bare == "benign":
            return cls()
        if found := _SCORE.fullmatch(bare):
            score = cls(int(found[1]), int(found[2]), int(found[4]) if found[4] else None)
            if found[3] in (None, str(score.total)):
                return score
        raise ScanroomError(f"{text[:40]!r} is not a Gleason score. Write it as 3+4, or benign.")


BENIGN = GleasonScore()


def gleason_score(
    areas: PatternAreas, specimen: Specimen, rule_set: RuleSet = RuleSet.ISUP
) -> GleasonScore:
    """Exactly 5% counts, and on a tie the higher pattern comes first."""
    # Rounding keeps "exactly 5%" and ties independent of the order in which areas were summed.
    percent = {p: round(share, 9) for p, share in areas.percent.items() if share > 0}
    if not percent:
        return BENIGN
    primary, *rest = sorted(percent, key=lambda p: (percent[p], p), reverse=True)
    rest = [p for p in rest if p > primary or percent[p] >= MINOR_PERCENT]
    if specimen == Specimen.BIOPSY:
        return GleasonScore(primary, max(rest, default=primary))

    major = [p for p in rest if percent[p] >= MINOR_PERCENT]
    small = [p for p in rest if p not in major]
    if rule_set == RuleSet.GUPS and not major and small:
        major = [small.pop(0)]
    secondary = 5 if 5 in major else next(iter(major), primary)
    minor = max((p for p in small if p > secondary), default=None)
    return GleasonScore(primary, secondary, minor)


class LabelledArea(NamedTuple):
    """Assessed tissue of one class. A suspicious area is tumour that fell below the floor."""

    label: TissueClass
    area_mm2: float
    suspicious: bool = False


@dataclass(frozen=True)
class Scoring:
    """A score and the areas behind it."""

    score: GleasonScore
    areas: PatternAreas
    suspicious: PatternAreas
    assessed_mm2: float

    @property
    def tumour_percent(self) -> float:
        return self.areas.total_mm2 / self.assessed_mm2 * 100 if self.assessed_mm2 else 0.0

    def summary(self) -> dict[str, Any]:
        """The score's part of the "grade" object in result.json."""
        return {
            "score": str(self.score),
            "grade_group": self.score.grade_group,
            "minor_pattern": self.score.minor,
            "tumour_percent": shown_percent(self.tumour_percent),
            "pattern_percent": {str(p): shown_percent(v) for p, v in self.areas.percent.items()},
            "pattern_mm2": {str(p): round(v, 6) for p, v in self.areas.mm2.items()},
            "suspicious_mm2": {str(p): round(v, 6) for p, v in self.suspicious.mm2.items()},
            "assessed_mm2": round(self.assessed_mm2, 6),
        }


def score_areas(
    areas: Iterable[LabelledArea],
    specimen: Specimen,
    rule_set: RuleSet = RuleSet.ISUP,
    assessed_mm2: float = 0.0,
) -> Scoring:
    """Score any set of areas that do not overlap, from a model or from a pathologist.

    Tumour percent is of the areas' sum, or of `assessed_mm2` where that is more: give it when
    only the tumour was outlined.
    """
    areas = list(areas)

    def patterns(suspicious: bool) -> PatternAreas:
        chosen = [area for area in areas if area.suspicious == suspicious]
        return PatternAreas(
            *(sum((a.area_mm2 for a in chosen if a.label == c), 0.0) for c in TUMOUR_CLASSES)
        )

    counted = patterns(suspicious=False)
    return Scoring(
        gleason_score(counted, specimen, rule_set),
        counted,
        patterns(suspicious=True),
        max(assessed_mm2, sum(area.area_mm2 for area in areas)),
    )


def shown_percent(percent: float) -> float:
    """To one decimal, but what is present never reads 0.0."""
    return max(round(percent, 1), 0.1) if percent > 0 else 0.0
