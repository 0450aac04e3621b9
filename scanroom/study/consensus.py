"""One reference grade from several senior readers, by a rule stated before the reading."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum


class Rule(StrEnum):
    MAJORITY = "majority"
    PLURALITY = "plurality"
    MEDIAN = "median"
    UNANIMOUS = "unanimous"

    @property
    def statement(self) -> str:
        return {
            Rule.MAJORITY: "the grade that more than half of the reference readers gave",
            Rule.PLURALITY: "the grade that the reference readers gave most often",
            Rule.MEDIAN: "the median of the reference readers' grades",
            Rule.UNANIMOUS: "the grade that every reference reader gave",
        }[self]


def consensus(answers: Sequence[int], rule: Rule) -> int | None:
    """The level that the rule yields, or None for a tie, which a person must adjudicate.

    `answers` holds a level, DEFERRED or UNGRADABLE for each reader who answered. Those who gave no
    grade count towards the total, so one grade among several refusals is no consensus.
    """
    grades = sorted(answer for answer in answers if answer >= 0)
    if 2 * len(grades) <= len(answers):
        return None
    if rule is Rule.MEDIAN:
        lower, upper = grades[(len(grades) - 1) // 2], grades[len(grades) // 2]
        return lower if lower == upper else None
    (grade, votes), *others = Counter(grades).most_common(2)
    needed = {
        Rule.MAJORITY: len(answers) // 2 + 1,
        Rule.PLURALITY: others[0][1] + 1 if others else 1,
        Rule.UNANIMOUS: len(answers),
    }[rule]
    return grade if votes >= needed else None
