from datetime import timedelta

import pytest
from sqlalchemy import true

from scanroom.errors import ScanroomError
from scanroom.store import cases, exports, overview, worklist
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.scans import Scan
from tests.fixtures.worklist import core, grade_of


@pytest.fixture
def settings(settings_on_each_database):
    return settings_on_each_database


@pytest.fixture
def found(session):
    def ids(visible=None, **arguments):
        query = worklist.Query.parse(arguments)
        return [s.id for s in worklist.page(session, query, true() if visible is None else visible)]

    return ids


def test_search_filters_and_sorting(arrive, sign, found, session):
    ivanov = arrive("Иванов_A1.svs", (1, 3, 0))
    percent = arrive("100%_B2.svs", scanner="two")
    held = arrive("a_c.svs", end="held")
    sign(ivanov, "4+4")
    assert found(q="иВАНОВ a1") == found(grade="cancer") == found(signed_off="yes") == [ivanov]
    assert found(q="%") == found(scanner="two") == found(grade="0") == [percent]
    assert found(grade="none") == found(state="held") == [held]
    assert found(sort="grade") == [ivanov, percent, held]
    assert found(sort="grade", order="asc") == [percent, ivanov, held]
    assert found(sort="grade", per_page=2) == [ivanov, percent]
    assert [found(sort="grade", per_page=1, page=n) for n in (2, 3, 4)] == [[percent], [held], []]
    assert found(per_page=2, page=2) == [ivanov]
    yesterday = (utcnow() - timedelta(days=1)).date()
    assert (found(until=yesterday), len(found(since=yesterday))) == ([], 3)
    assert found(Scan.id != percent) == [held, ivanov]
    assert worklist.scanners(session, Scan.id != percent) == ["one"]

    table = exports.rows(session, worklist.matching(worklist.Query(), true()))
    *_, row = (dict(zip(exports.HEADER, cells, strict=True)) for cells in table)
    assert (row["score"], row["signed_score"], row["pattern4_percent"]) == ("4+3", "4+4", 75)
    assert row["model"] == "made-up"
    month = overview.month(session, true())
    assert (month.grade_groups, sum(month.per_day.values())) == ({0: 1, 3: 1}, 2)
    assert [stage.finished for stage in overview.stages(session)] == [2, 2, 2]
    rows, more = cases.page(session, worklist.Search(q="иванов"), true())
    assert ([row.highest.score for row in rows], more) == (["4+4"], False)


def test_a_slide_leaves_its_list_when_someone_has_dealt_with_it(arrive, sign, found, database):
    blurred = [arrive(f"S1_{block}.svs", end="rescan") for block in "ABC"]
    doubted = arrive("S2_A.svs", grade=grade_of(core(), needs_review=["Unfamiliar."]))
    failed = arrive("S3_A.svs", end="failed")
    assert [len(found(view=view)) for view in worklist.NEEDS_A_PERSON] == [0, 1, 3, 1]

    arrive("S1_A.svs")
    arrive("S1_B.svs", scanner="two")
    sign(doubted, "benign")
    with database.write() as session:
        worklist.set_archived(session, session.get(Scan, failed))
    assert [found(view=view) for view in worklist.NEEDS_A_PERSON] == [[], [], blurred[2:], []]
    assert found(view="archived") == [failed] and failed not in found()


def test_a_slide_that_qc_doubts_needs_review_and_does_not_make_a_case_benign(
    arrive, found, session
):
    session.get(Scan, arrive("S1_A.svs")).qc_verdict = "review"
    assert found(view="review") == [1]
    assert cases.page(session, worklist.Search(), true())[0][0].highest is None


def test_a_misspelt_filter_is_refused():
    with pytest.raises(ScanroomError, match=r"scaner: Not known here.*scanner"):
        worklist.Query.parse({"scaner": "one"})
