import pytest
from sqlalchemy import true

from scanroom.config import RuleSet
from scanroom.store import cases, worklist
from scanroom.store.tables.scans import Scan
from tests.fixtures.worklist import core, grade_of


@pytest.fixture
def case(database):
    def first():
        with database.read() as session:
            whole = cases.case_of(session, session.get(Scan, 1), RuleSet.ISUP, true())
            (row,), _ = cases.page(session, worklist.Search(), true())
        assert dict(row).items() <= dict(whole).items()
        return whole

    return first


def test_letter_case_does_not_split_a_case_and_blocks_sort_by_number(arrive, case):
    for name in ("S1_A10.svs", "s1_A2.svs"):
        arrive(name)
    assert [slide.block for slide in case().current] == ["A2", "A10"]
    assert case().highest.score == "benign" and not case().notes


def test_a_rescan_counts_once_and_a_worse_earlier_scan_is_mentioned(arrive, case):
    arrive("S1_A.svs", (0, 2, 0))
    arrive("S1_A.svs", (1, 1.5, 0))
    arrive("S1_A.svs", (2, 0, 0), scanner="two")
    (grade,) = case().grades
    assert (case().slides, len(case().replaced), grade.cores) == (1, 2, 1)
    assert grade.highest.score == "3+3"
    assert "An earlier scan of S1_A.svs was 4+4. It no longer counts." in case().notes


def test_levels_of_a_block_count_once_and_say_so(arrive, case):
    arrive("S1_A_level1.svs")
    arrive("S1_A_level2.svs", (2, 0, 0))
    (grade,) = case().grades
    assert (grade.positive_cores, grade.cores, grade.highest.score) == (1, 1, "3+3")
    assert "levels of the same tissue (A)" in case().notes[0]


@pytest.mark.parametrize("end", ["queued", "held", "failed", "rescan"])
def test_a_case_with_an_ungraded_slide_is_never_benign(arrive, case, end):
    arrive("S1_A.svs")
    arrive("S1_B.svs", end=end)
    (grade,) = case().grades
    assert (case().highest, grade.highest, grade.overall, grade.complete) == (*[None] * 3, False)
    assert "incomplete: S1_B.svs" in case().notes[0]


def test_a_doubted_slide_keeps_a_case_from_benign_until_it_is_signed(arrive, sign, case):
    doubted = arrive("S1_A.svs", grade=grade_of(core(), needs_review=["A suspicious focus."]))
    assert case().highest is None
    sign(doubted, "benign")
    assert case().highest.score == "benign"
    assert [grade.highest and grade.highest.score for grade in case().grades] == [None, "benign"]


def test_sign_offs_stand_beside_the_model(arrive, sign, case):
    amended, ungradable = arrive("S1_A.svs", (3, 0, 0)), arrive("S1_B.svs", (0, 0, 1))
    sign(amended, "4+3")
    sign(ungradable, None, comment="Crushed.")
    model, signed = case().grades
    assert (model.highest.score, model.overall.score, model.complete) == ("5+5", "3+5", True)
    assert (signed.highest.score, signed.overall.score, signed.complete) == ("4+3", "4+3", False)


def test_a_core_that_is_worse_than_its_slide_is_mentioned(arrive, case):
    arrive("S1_A.svs", grade=grade_of(core(1, (6, 0, 0)), core(2, (0, 1, 0))))
    assert case().notes == ["S1_A.svs: core 2 alone is 4+4."]
