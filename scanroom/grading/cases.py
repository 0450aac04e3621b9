"""From the slides of a case to its highest and overall grade, counting each piece of tissue once.

Serial sections on one slide, and slides that are levels of one block, show the same cores again.
They all compete for the highest grade, but add to the core count and the overall grade only once.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from scanroom.config import RuleSet, Specimen
from scanroom.grading.rules import BENIGN, GleasonScore, PatternAreas, gleason_score, shown_percent


@dataclass(frozen=True)
class SlideReading:
    """What the model, or a pathologist, found on one slide."""

    block: Hashable
    """Equal for slides that show the same tissue."""
    score: GleasonScore
    areas: PatternAreas | None
    """None where a pathologist gave a score without percentages."""
    cores: int | None = None
    positive_cores: int | None = None


@dataclass(frozen=True)
class CaseGrade:
    highest: GleasonScore
    overall: GleasonScore | None
    """None where several blocks hold tumour and one of them has no areas."""
    pattern_percent: dict[int, float] | None
    cores: int | None
    positive_cores: int | None


def severity(score: GleasonScore) -> tuple[int, ...]:
    """Orders scores: by Grade Group, then by their highest pattern, so that 3+5 is above 4+4."""
    highest_pattern = max(score.primary, score.secondary)
    return score.grade_group, score.total, highest_pattern, score.primary, score.minor or 0


def grade_case(
    readings: Iterable[SlideReading], specimen: Specimen, rule_set: RuleSet
) -> CaseGrade | None:
    """None without any reading. The worst level of a block stands for the block."""
    levels: dict[Hashable, list[SlideReading]] = {}
    for reading in readings:
        levels.setdefault(reading.block, []).append(reading)
    if not levels:
        return None
    worst = [
        max(block, key=lambda r: (severity(r.score), r.areas.total_mm2 if r.areas else -1))
        for block in levels.values()
    ]
    positive = [reading for reading in worst if reading.score != BENIGN]
    known = [reading.areas for reading in positive if reading.areas]
    areas = sum(known, PatternAreas()) if len(known) == len(positive) else None
    scores = {reading.score for reading in positive} or {BENIGN}
    highest = max(scores, key=severity)
    by_area = gleason_score(areas, specimen, rule_set) if areas else None
    return CaseGrade(
        highest=highest,
        overall=highest if len(scores) == 1 else by_area,
        pattern_percent={p: shown_percent(v) for p, v in areas.percent.items()} if areas else None,
        cores=_once_per_block([r.cores for r in block] for block in levels.values()),
        positive_cores=_once_per_block([r.positive_cores for r in b] for b in levels.values()),
    )


def model_reading(block: Hashable, grade: Mapping[str, Any]) -> SlideReading:
    """From the "grade" object of result.json. A core's serial sections are averaged."""
    sections = Counter(_core_number(core) for core in grade["cores"])
    mm2 = dict(grade["pattern_mm2"])
    for core in grade["cores"]:
        for pattern, area in core["pattern_mm2"].items():
            mm2[pattern] -= area * (1 - 1 / sections[_core_number(core)])
    score = GleasonScore.parse(grade["score"])
    return SlideReading(
        block,
        GleasonScore(score.primary, score.secondary, grade["minor_pattern"]),
        PatternAreas(*(max(mm2[pattern], 0) for pattern in "345")),
        grade["core_count"],
        grade["positive_cores"],
    )


def signed_reading(
    block: Hashable,
    grade: Mapping[str, Any] | None,
    score: GleasonScore,
    tumour_percent: float | None,
    pattern4_percent: float | None,
    pattern5_percent: float | None,
) -> SlideReading:
    """A pathologist's verdict. The model's figures fill its gaps only where the two agree."""
    model = model_reading(block, grade) if grade else None
    cores = model.cores if model else None
    if score == BENIGN:
        return SlideReading(block, score, PatternAreas(), cores, 0)
    agreed = model if model and str(model.score) == str(score) else None
    tumour_mm2 = model.areas.total_mm2 if model and model.areas else 0
    if grade and tumour_percent is not None:
        once = (grade["core_count"] or 1) / (len(grade["cores"]) or 1)
        tumour_mm2 = grade["assessed_mm2"] * once * tumour_percent / 100
    shares = _shares(score, pattern4_percent, pattern5_percent)
    if shares is None and agreed and agreed.areas:
        shares = list(agreed.areas.percent.values())
    areas = PatternAreas(*(tumour_mm2 * s / 100 for s in shares)) if shares and tumour_mm2 else None
    # A verdict is on the whole slide, so an amended one cannot say which of its cores are positive.
    positive = 1 if cores == 1 else agreed.positive_cores if agreed else None
    return SlideReading(block, score, areas, cores, positive)


def _shares(score: GleasonScore, four: float | None, five: float | None) -> list[float] | None:
    """Percent of patterns 3, 4 and 5, if the figures are given and bear the score out."""
    patterns = (score.primary, score.secondary)
    if four is None and five is None:
        return [100.0 * (p in patterns) for p in (3, 4, 5)] if len(set(patterns)) == 1 else None
    shares = [max(100 - (four or 0) - (five or 0), 0), four or 0, five or 0]
    fits = shares[score.primary - 3] == max(shares) and shares[score.secondary - 3] > 0
    return shares if fits else None


def _core_number(core: Mapping[str, Any]) -> int:
    number: int = core["section_of"] or core["number"]
    return number


def _once_per_block(blocks: Iterable[list[int | None]]) -> int | None:
    total = 0
    for counts in blocks:
        if None in counts:
            return None
        total += max(count or 0 for count in counts)
    return total
