"""Grades as people write them, and the fixed scales on which they are compared."""

import re
import unicodedata
from enum import IntEnum, StrEnum
from functools import lru_cache

from scanroom.errors import ScanroomError
from scanroom.grading.rules import GleasonScore

LEVELS = 6
"""Both scales have six levels: 0 is benign, and 2 or more is Grade Group 2 or more."""


class Scale(StrEnum):
    GRADE_GROUP = "grade-group"
    GLEASON_SUM = "gleason-sum"

    @property
    def labels(self) -> tuple[str, ...]:
        if self is Scale.GRADE_GROUP:
            return ("Benign", "GG1", "GG2", "GG3", "GG4", "GG5")
        return ("Benign", "6", "7", "8", "9", "10")


class NoGrade(IntEnum):
    """Why a read has no level. Below zero, so that none can be taken for benign."""

    UNASSIGNED = -1
    UNREAD = -2
    DEFERRED = -3
    UNGRADABLE = -4


SCORES = ("3+3", "3+4", "4+3", "4+4", "3+5", "5+3", "4+5", "5+4", "5+5")
ANSWERS = ("benign", *SCORES, "deferred", "ungradable")
"""What a reader in a study can say."""

_WORDS: dict[str, int] = {
    **dict.fromkeys(("benign", "negative", "nocancer", "notumour", "notumor", "0+0", "0+0=0"), 0),
    **dict.fromkeys(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null"), NoGrade.UNREAD),
    **dict.fromkeys(("unread", "notread", "missing"), NoGrade.UNREAD),
    **dict.fromkeys(("deferred", "defer"), NoGrade.DEFERRED),
    **dict.fromkeys(("ungradable", "ungradeable", "notgradable", "notgraded"), NoGrade.UNGRADABLE),
}
_GROUP = r"(?:(?:isup|who)?(?:gg|gradegroup|group)|isup(?:grade)?)[-:=]?([0-5])"
_BARE = re.compile(r"(gleason(?:score|sum)?|gs)?(\d{1,2})(?:[.,]0+)?")
_SUM_FIRST = re.compile(r"(?:gleason(?:score)?|gs)?(\d{1,2})[ab]?\((\d\+\d)\)")
_SCORE_AND_GROUP = re.compile(rf"(.+?)[,;/(]?{_GROUP}\)?")
_GROUP_OF_SUM = {6: 1, 8: 4, 9: 5, 10: 5}
_SUM_OF_GROUP = {0: 0, 1: 6, 2: 7, 3: 7, 4: 8}


@lru_cache(maxsize=4096)
def level(text: str, scale: Scale = Scale.GRADE_GROUP) -> int:
    """The level of "3 + 4", "3+4=7", "GG2", "2" or "Benign", or the NoGrade that the text names."""
    bare = "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    if bare in _WORDS:
        return _WORDS[bare]
    if group := re.fullmatch(_GROUP, bare):
        return _level_of_group(int(group[1]), scale, text)
    if number := _BARE.fullmatch(bare):
        if int(number[2]) <= 5 and not number[1]:
            return _level_of_group(int(number[2]), scale, text)
        if 6 <= int(number[2]) <= 10:
            return _level_of_sum(int(number[2]), scale, text)
    score = _score(bare, text)
    return score.grade_group if scale is Scale.GRADE_GROUP else max(score.total - 5, 0)


def _score(bare: str, text: str) -> GleasonScore:
    stated_group = None
    if both := _SCORE_AND_GROUP.fullmatch(bare):
        bare, stated_group = both[1], int(both[2])
    if turned := _SUM_FIRST.fullmatch(bare):
        bare = f"{turned[2]}={turned[1]}"
    try:
        score = GleasonScore.parse(bare)
    except ScanroomError:
        raise ScanroomError(
            f'"{text[:40]}" is not a grade. Write a score (3+4), a Grade Group (GG2), '
            "benign, deferred or ungradable, or leave the cell empty."
        ) from None
    if stated_group not in (None, score.grade_group):
        raise ScanroomError(
            f'"{text}" contradicts itself: {score} is Grade Group {score.grade_group}. Correct it.'
        )
    return score


def _level_of_group(group: int, scale: Scale, text: str) -> int:
    if scale is Scale.GRADE_GROUP:
        return group
    if group == 5:
        raise ScanroomError(
            f'"{text}" is ambiguous as a Gleason sum: Grade Group 5 holds both 9 and 10. '
            "Write the score, or use the grade-group scale."
        )
    return max(_SUM_OF_GROUP[group] - 5, 0)


def _level_of_sum(total: int, scale: Scale, text: str) -> int:
    if scale is Scale.GLEASON_SUM:
        return total - 5
    if total == 7:
        raise ScanroomError(
            f'"{text}" is ambiguous: a sum of 7 is Grade Group 2 if 3+4, but 3 if 4+3. '
            "Write both patterns, or use the gleason-sum scale."
        )
    return _GROUP_OF_SUM[total]


def written(code: int, scale: Scale = Scale.GRADE_GROUP) -> str:
    """The words for a level or a NoGrade."""
    return scale.labels[code] if code >= 0 else NoGrade(code).name.lower()
