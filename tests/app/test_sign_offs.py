import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader
from sklearn.metrics import cohen_kappa_score
from sqlalchemy import true

from scanroom.app.views.sign_offs import form_values
from scanroom.config import RuleSet, Specimen, State
from scanroom.grading.classes import TUMOUR_CLASSES
from scanroom.grading.rules import LabelledArea, score_areas
from scanroom.slides.synthetic import write_slide
from scanroom.store import sign_offs
from scanroom.store.concordance import concordance
from scanroom.store.tables.scans import Result, Scan

SCORES = ["benign", "3+3", "3+4", "4+3", "4+4", "5+5"]


@pytest.fixture
def graded(database):
    """Stores a scan with as much of a result as signing reads. Returns the result."""

    def store(group, scan_id=None, model="first", **columns):
        document = {
            "grade": {"score": SCORES[group], "grade_group": group},
            "provenance": {"model": {"name": model}},
        }
        with database.write() as session:
            scan = session.get(Scan, scan_id or 0) or Scan(
                name="a.svs", state=State.DONE, **columns
            )
            scan.score = SCORES[group]
            result = Result(scan=scan, document=document, folders={})
            session.add(result)
        return result

    return store


def sign(client, result, **form):
    url = f"/slides/{result.scan_id}/sign-off"
    return client.post(url, data={"result_id": result.id, **form})


def test_both_verdicts_are_kept_and_reported(process_slide, client_as, tmp_path, session):
    scan = session.get(Scan, process_slide(write_slide(tmp_path / "a.tiff", seed=1)))
    client = client_as("pathologist", username="Łukasz")
    before = client.get("/slides/1/result.json").json
    comment = "<b>=1+1</b> #let Жук"
    sign(
        client,
        scan.result,
        score="5+4",
        tumour_percent="12,5 %",
        cribriform="present",
        comment=comment,
    )

    after = client.get("/slides/1/result.json").json
    signed = after.pop("sign_off")
    assert after == before
    assert (signed["score"], signed["grade_group"], signed["tumour_percent"]) == ("5+4", 5, 12.5)
    assert list(signed["findings"].values()) == ["present", "not assessed", "not assessed"]
    (page,) = PdfReader(io.BytesIO(client.get("/slides/1/report.pdf").data)).pages
    text = page.extract_text().replace(" ", "").lower()
    for part in ("Łukasz", "5+4", before["grade"]["score"], comment):
        assert part.replace(" ", "").lower() in text
    assert "&lt;b&gt;=1+1&lt;/b&gt; #let Жук" in client.get("/slides/1").text


def test_nobody_signs_over_what_they_have_not_seen(graded, client_as, session):
    first, second, result = client_as("pathologist"), client_as("pathologist"), graded(2)
    assert sign(first, result, score="3+4").status_code == 303
    assert "signed this slide off meanwhile" in sign(second, result, score="4+3").text
    newer = graded(3, result.scan_id)
    assert "regraded meanwhile" in sign(second, result, score="4+3", replaces_id=1).text
    assert sign(second, newer, score="4+3", replaces_id=1).status_code == 303
    history = sign_offs.history(session, result.scan)
    assert [(row.score, row.model_score, row.current) for row in history] == [
        ("4+3", "4+3", True),
        ("3+4", "3+4", False),
    ]


def test_a_verdict_that_contradicts_itself_is_refused(graded, client_as, session):
    client, result = client_as("pathologist"), graded(2)
    for form, cause in [
        ({}, "Choose a score"),
        ({"score": "7"}, "not a Gleason score"),
        ({"score": "ungradable"}, "why the slide cannot be graded"),
        ({"score": "benign", "tumour_percent": "5"}, "benign slide has no tumour"),
        ({"score": "3+3", "pattern4_percent": "20"}, "does not fit 3+3"),
        ({"score": "3+4", "pattern4_percent": "0"}, "does not fit 3+4"),
        ({"score": "4+5", "pattern4_percent": "80", "pattern5_percent": "30"}, "add up to more"),
        ({"score": "3+4", "minor_pattern": "5"}, "Only a prostatectomy"),
        ({"score": "3+4", "tumour_percent": "nan"}, "between 0 and 100"),
        ({"score": "3+4", "perineural": "maybe"}, "A finding is one of"),
    ]:
        assert cause in sign(client, result, **form).text
    assert not sign_offs.history(session, result.scan)


@given(
    st.tuples(*[st.just(0) | st.floats(0.001, 100)] * 3),
    st.sampled_from(Specimen),
    st.sampled_from(RuleSet),
)
def test_whatever_the_rules_score_can_be_signed(areas_mm2, specimen, rule_set):
    scoring = score_areas(
        map(LabelledArea, TUMOUR_CLASSES, areas_mm2, strict=True), specimen, rule_set, 200
    )
    grade = scoring.summary()
    shares = grade["tumour_percent"], grade["pattern_percent"]["4"], grade["pattern_percent"]["5"]
    assert sign_offs.Verdict(scoring.score, *shares).fault(specimen) is None


class TestOnEachDatabase:
    @pytest.fixture
    def settings(self, settings_on_each_database):
        return settings_on_each_database

    def test_the_queue_leads_from_urgent_to_doubtful_to_oldest(self, graded, client_as):
        plain, doubtful, urgent = graded(1), graded(1, needs_review=True), graded(1, urgent=True)
        client = client_as("pathologist")
        onwards = [
            sign(client, result, score="3+3", next=1).location
            for result in (graded(1), urgent, doubtful, plain)
        ]
        assert onwards == ["/slides/3", "/slides/2", "/slides/1", "/sign-off"]

    def test_agreement_counts_each_slide_once_as_it_was_signed(self, graded, client_as, session):
        client = client_as("pathologist")
        pairs = [(0, 0), (1, 2), (2, 2), (0, 1), (5, 3), (5, 5)]
        results = [graded(model, scanner="AB"[i % 2]) for i, (model, _) in enumerate(pairs)]
        sign(client, results[0], score="4+4")
        for result, (_, group) in zip(results, pairs, strict=True):
            sign(client, result, score=SCORES[group], replaces_id=1)
        sign(client, graded(1, model="second"), score="ungradable", comment="Crushed.")
        graded(4, results[1].scan_id)
        sign_offs.current(session, [1])[1].week = date(2020, 1, 6)

        found = concordance(session, true())
        for tally, its in ((found.total, pairs), (found.by_scanner["B"], pairs[1::2])):
            theirs = cohen_kappa_score(
                *zip(*its, strict=True), labels=range(6), weights="quadratic"
            )
            assert tally.qwk == pytest.approx(theirs)
        assert (found.total.slides, found.unpaired, found.total.cancers_missed) == (6, 1, 1)
        assert (found.total.model_lower, found.total.model_higher) == (2, 1)
        assert found.by_week[date(2020, 1, 6)].qwk is None and len(found.weeks) == 26
        assert concordance(session, true(), "second").total.slides == 0
        session.rollback()
        assert f"{found.total.qwk:.2f}" in client.get("/sign-off/agreement").text


def test_benign_regions_leave_none_of_the_models_tumour_in_the_form(app):
    grade = {"score": "3+4", "grade_group": 2, "needs_review": [], "tumour_percent": 40}
    result = Result(document={"grade": grade | {"pattern_percent": {"4": 30, "5": 0}}})
    with app.test_request_context("/slides/1?source=regions&score=benign"):
        start = form_values(result, [])["start"]
    assert (start["score"], start["tumour_percent"], start["pattern4_percent"]) == (
        "benign",
        None,
        None,
    )
