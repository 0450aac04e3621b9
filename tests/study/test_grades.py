import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.errors import ScanroomError
from scanroom.study.consensus import Rule, consensus
from scanroom.study.grades import NoGrade, Scale, level


@pytest.mark.parametrize(
    "text",
    [
        "3+4",
        "3 + 4",
        "3+4=7",
        "Gleason 3+4",
        "7 (3+4)",
        "GG2",
        "gg 2",
        "Grade Group 2",
        "ISUP 2",
        "2",
        "2.0",
        "3+4=7 (GG2)",
        "\uff13\uff0b\uff14",
    ],
)
def test_every_spelling_of_three_plus_four_is_grade_group_two(text):
    assert level(text) == level(text, Scale.GLEASON_SUM) == 2


@pytest.mark.parametrize(
    ("text", "group", "total"),
    [
        ("Benign", 0, 0),
        ("0", 0, 0),
        ("6", 1, 1),
        ("4+3", 3, 2),
        ("3+5", 4, 3),
        ("9", 5, 4),
        ("5+5", 5, 5),
    ],
)
def test_grades_take_their_place_on_both_scales(text, group, total):
    assert (level(text), level(text, Scale.GLEASON_SUM)) == (group, total)


def test_what_is_no_grade_is_never_benign():
    assert [level(text) for text in ("", "NA", "Deferred", "ungradable")] == [
        NoGrade.UNREAD,
        NoGrade.UNREAD,
        NoGrade.DEFERRED,
        NoGrade.UNGRADABLE,
    ]


@pytest.mark.parametrize(
    ("text", "scale", "cause"),
    [
        ("7", Scale.GRADE_GROUP, r"ambiguous.*2 if 3\+4, but 3 if 4\+3"),
        ("GG5", Scale.GLEASON_SUM, "both 9 and 10"),
        ("4+3 (GG2)", Scale.GRADE_GROUP, "contradicts"),
        ("3+4=8", Scale.GRADE_GROUP, "not a grade"),
        ("Gleason 4", Scale.GRADE_GROUP, "not a grade"),
        ("G3", Scale.GRADE_GROUP, "not a grade"),
    ],
)
def test_a_doubtful_grade_is_refused_with_the_reason(text, scale, cause):
    with pytest.raises(ScanroomError, match=cause):
        level(text, scale)


@pytest.mark.parametrize(
    ("answers", "majority", "plurality", "median", "unanimous"),
    [
        ([2, 2, 2, 2], 2, 2, 2, 2),
        ([2, 2, 2, 3], 2, 2, 2, None),
        ([1, 2, 2, 3], None, 2, 2, None),
        ([2, 2, 3, 3], None, None, None, None),
        ([1, 2, 5], None, None, 2, None),
        ([0, 0, NoGrade.DEFERRED], 0, 0, 0, None),
        ([0, NoGrade.UNGRADABLE, NoGrade.UNGRADABLE], None, None, None, None),
        ([], None, None, None, None),
    ],
)
def test_each_rule_gives_a_grade_or_a_tie(answers, majority, plurality, median, unanimous):
    assert [consensus(answers, rule) for rule in Rule] == [majority, plurality, median, unanimous]


@given(st.lists(st.integers(-4, 5), max_size=7), st.sampled_from(Rule), st.randoms())
def test_a_consensus_is_someones_grade_whatever_the_order(answers, rule, random):
    found = consensus(answers, rule)
    assert found is None or (found >= 0 and found in answers)
    assert consensus(random.sample(answers, len(answers)), rule) == found
