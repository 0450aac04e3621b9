import csv
import html
import io
import json
import re
import shlex
import shutil

import openpyxl
import pypdf
import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from scanroom.cli.main import app as command
from scanroom.errors import ScanroomError
from scanroom.grading.rules import GleasonScore
from scanroom.store import erasure, sign_offs
from scanroom.store.studies.simulated import add_simulated_study
from scanroom.store.tables.scans import Result, Scan
from scanroom.store.tables.studies import Participant, Read, Study
from tests.fixtures.studies import PLANTED, Sitting, read_phase


def rows(boss, url, name):
    return list(
        csv.DictReader(io.StringIO(boss.get(f"{url}/exports/{name}").data.decode("utf-8-sig")))
    )


def deviations(boss, url):
    return [row["what"] for row in rows(boss, url, "log.csv") if row["deviation"] == "True"]


def import_reference(boss, url, text):
    return boss.post(f"{url}/reference", data={"table": (io.BytesIO(text.encode()), "ref.csv")})


@pytest.fixture
def reader(client_as):
    return client_as("reader")


def test_a_seeded_draw_is_stratified_repeatable_and_described(make_study, reader, session):
    boss, url = make_study({reader: ["wsi"]}, slides=[7], start=False)

    def draw(seed):
        boss.post(f"{url}/draw", data={"count": 6, "seed": seed, "strata": "equal"})
        session.expire_all()
        return {slide.scan for slide in session.scalar(select(Study)).slides if slide.drawn}

    first = draw(5)
    assert {scan.grade_group for scan in first} == set(range(6))
    assert any(draw(seed) != first for seed in range(6, 14))
    assert draw(5) == first
    boss.post(f"{url}/start")
    protocol = boss.get(f"{url}/protocol").text
    assert "6 drawn and 1 chosen by hand" in protocol
    assert "(seed 5) took 6 of 7" in protocol


def test_a_draw_goes_by_the_signed_off_grade(make_study, reader, database):
    with database.write() as writing:
        user = writing.merge(reader.user)
        for scan_id, score in (2, GleasonScore(5, 5)), (3, None):
            scan, verdict = writing.get(Scan, scan_id), sign_offs.Verdict(score, comment="Seen")
            sign_offs.sign(writing, scan, user, verdict, result_id=scan.result.id)
    boss, url = make_study({reader: ["wsi"]}, slides=[7], start=False)
    boss.post(f"{url}/draw", data={"count": 6, "seed": 1})
    assert "Benign 1 of 1, GG2 1 of 1, GG3 1 of 1, GG4 1 of 1, GG5 2 of 2" in boss.get(url).text


def test_a_study_without_readers_cannot_start(make_study):
    boss, url = make_study({}, start=False)
    assert "Add at least one reader" in boss.post(f"{url}/start").text


def test_starting_freezes_the_protocol_and_the_models_results(
    make_study, reader, database, settings
):
    boss, url = make_study({reader: ["ai"]}, slides=[2, 6])
    terms = {"title": "New", "phase_order": "fixed", "washout_days": 0, "rule": "median"}
    for path, form in [
        ("terms", terms),
        ("draw", {"count": 2, "seed": 1}),
        ("slides/remove", {"slide": 1}),
        ("people/1/remove", {}),
        ("discard", {}),
        ("start", {}),
    ]:
        assert "protocol is frozen" in boss.post(f"{url}/{path}", data=form).text
    with database.write() as session:
        for scan in session.scalars(select(Scan)):
            document = scan.result.document
            regraded = document | {"grade": document["grade"] | {"score": "5+5"}}
            session.add(Result(scan=scan, document=regraded, folders={}))
            scan.score = "5+5"
    shutil.rmtree(settings.artifacts)
    sitting = Sitting.begin(reader, url, "ai")
    assert re.search(r'class="grade">3\+4', sitting.page)
    assert reader.get(f"{sitting.url}/overlay.png").data.startswith(b"\x89PNG")
    assert {row["model"] for row in rows(boss, url, "reads.csv")} == {"3+4"}


def test_erasure_waits_for_the_close_and_then_keeps_only_anonymous_grades(
    make_study, reader, database, settings, study_scans
):
    boss, url = make_study({reader: ["wsi"]})
    read_phase(reader, url, "wsi")
    before = boss.get(f"{url}/exports/analysis.json").json

    def erase():
        with database.write() as session:
            erasure.erase(session, settings, session.get(Scan, study_scans[0].id))

    with pytest.raises(ScanroomError, match='running study "Trial"'):
        erase()
    boss.post(f"{url}/close")
    erase()
    assert boss.get(f"{url}/exports/analysis.json").json == before
    assert {row["file"] for row in rows(boss, url, "unblinding-key.csv")} == {
        "(erased)",
        "PLANTED-1.tiff",
        "PLANTED-2.tiff",
    }
    assert boss.get(f"{url}/exports/report.pdf").status_code == 200


def test_every_reader_and_phase_has_its_own_aliases_and_order(make_study, client_as):
    people = {client_as("reader"): ["microscope", "wsi", "ai"] for _ in range(2)}
    boss, url = make_study(people, slides=range(7), practice=[7], phase_order="counterbalanced")
    key = rows(boss, url, "unblinding-key.csv")
    assert len({row["alias"] for row in key}) == len(key) == 48
    orders = {}
    for row in key:
        orders.setdefault((row["reader"], row["phase"]), []).append(row["position"])
    assert len({tuple(order) for order in orders.values()}) > 4
    assert {row["position"] for row in key if row["case"] == "Practice 1"} == {"0"}
    first_phases = [
        [p for p in ("microscope", "wsi", "ai") if Sitting.begin(each, url, p)] for each in people
    ]
    assert sorted(first_phases) == [["microscope"], ["wsi"]]


def test_an_invite_link_is_for_new_readers_only(make_study, client_as, client):
    boss, url = make_study({client_as("admin"): ["wsi"]}, start=False)
    assert "has an account already" in boss.post(f"{url}/people/1/invite").text
    assert (
        "that you design"
        in boss.post(f"{url}/people", data={"user": boss.user.id, "phase": "wsi"}).text
    )
    boss.post(f"{url}/people", data={"username": "new", "name": "New", "phase": "wsi"})
    link = re.search('readonly value="(.*?)"', boss.post(f"{url}/people/2/invite").text)[1]
    assert client.get(link).status_code == 200


def test_a_reader_cannot_be_in_two_running_studies_of_one_slide(make_study, reader):
    make_study({reader: ["wsi"]})
    boss, url = make_study({reader: ["ai"]}, slides=[2, 3], start=False)
    assert "would unblind the other" in boss.post(f"{url}/start").text


def test_having_seen_a_slide_before_the_start_is_a_deviation(make_study, client_as, study_scans):
    pathologist = client_as("pathologist")
    pathologist.get(f"/slides/{study_scans[1].id}")
    boss, url = make_study({pathologist: ["wsi"]})
    assert deviations(boss, url) == ["R1 had opened or worked on 1 slide before the start."]


def test_having_seen_the_draft_is_a_deviation(make_study, client_as):
    colleague = client_as("coordinator")
    boss, url = make_study({}, start=False)
    assert "PLANTED-5" in colleague.get(f"{url}/slides?q=tiff+planted&grade=5").text
    colleague.get(url)
    boss.post(f"{url}/people", data={"user": colleague.user.id, "phase": "wsi"})
    import_reference(boss, url, "Case;Slide;Dr Ng\nP1;PLANTED-0;3+4\n")
    boss.post(f"{url}/start")
    assert deviations(boss, url) == ["R1 had opened or worked on 3 slides before the start."]
    assert "Dr Ng" in boss.get(f"{url}/progress").text


def test_references_read_or_imported_form_a_consensus_and_ties_are_adjudicated(
    make_study, reader, client_as
):
    senior = client_as("pathologist")
    boss, url = make_study({reader: ["wsi"], senior: ["reference"]}, start=False)
    table = (
        "Seniors;\n\nFile name;Dr Ng\n"
        "planted-0;GG2\nPLANTED-1.tiff;3 + 4\nPLANTED-case-2;Benign\nother.svs;4+4\n"
    )
    assert import_reference(boss, url, table).status_code == 303
    boss.post(f"{url}/start")

    def bases():
        return sorted(
            (r["consensus_basis"], r["consensus"])
            for r in rows(boss, url, "reads.csv")
            if r["reader"] == "R1"
        )

    assert bases() == [("waiting", "")] * 3
    read_phase(senior, url, "reference")
    assert bases() == [("rule", "GG2"), ("rule", "GG2"), ("tie", "")]
    (tie,) = re.findall(r'href="([^"]*)">Adjudicate', boss.get(f"{url}/reference").text)
    assert "Give a reason" in boss.post(tie, data={"grade": 1, "reason": " "}).text
    assert "Only a slide" in boss.post(f"{url}/reference/1", data={"grade": 1, "reason": "x"}).text
    boss.post(tie, data={"grade": 1, "reason": "Panel"})
    assert bases()[0] == ("adjudicated", "GG1")
    assert [r["grade"] for r in rows(boss, url, "reads.csv") if r["reader"] == "Ref2"].count(
        "Benign"
    ) == 1
    assert not deviations(boss, url)
    import_reference(boss, url, "slide,Dr Ng\nPLANTED-0,4+4\n")
    assert deviations(boss, url) == ["1 grade of Ref2 imported after the start."]
    assert ("GG4", "GG2") in [(r["grade"], r["first_grade"]) for r in rows(boss, url, "reads.csv")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("slide,A\nPLANTED-0,7\n", "is ambiguous"),
        ("slide,A\nnone,3+3\n", "no row names a slide"),
        ("case,slide,A\nPLANTED-case-0,another.svs,3+3\n", "no row names a slide"),
        ("slide,A\nCase 0,3+3\n", "no row names a slide"),
        ("slide,A\nPLANTED-case-6,3+3\n", "fits several slides"),
    ],
)
def test_a_doubtful_reference_table_is_refused(make_study, reader, table, cause):
    boss, url = make_study({reader: ["wsi"]}, slides=[0, 6, 7], start=False)
    assert cause in import_reference(boss, url, table).text


def test_withdrawing_and_closing_early_need_reasons_and_leave_reads_unread(
    make_study, reader, client_as
):
    boss, url = make_study({reader: ["wsi"], client_as("reader"): ["wsi"]})
    Sitting.begin(reader, url, "wsi").answer("ungradable")
    open_slide = Sitting.begin(reader, url, "wsi")
    assert boss.post(f"{url}/people/1/withdraw").status_code == 400
    boss.post(f"{url}/people/1/withdraw", data={"reason": "Left"})
    assert reader.get(f"{open_slide.url}/source").status_code == 404
    assert open_slide.answer("benign").status_code == 400
    assert boss.post(f"{url}/close").status_code == 400
    boss.post(f"{url}/close", data={"reason": "Out of time"})
    assert deviations(boss, url) == [
        "R1 was withdrawn with 2 reads left.",
        "The study was closed with 3 reads left.",
    ]
    found = {(r["grade"], r["grade_group"], r["seconds"]) for r in rows(boss, url, "reads.csv")}
    assert found == {("ungradable", "", ""), ("unread", "", "")}


def test_the_live_pages_learn_of_an_answer(make_study, reader):
    boss, url = make_study({reader: ["wsi"]})
    page = boss.get(f"{url}/results").text
    poll = re.search(r'hx-get="([^"]*changed[^"]*)"', page)[1]
    assert "No answers yet" in page
    assert "HX-Trigger" not in boss.get(poll).headers
    read_phase(reader, url, "wsi")
    assert "HX-Trigger" in boss.get(poll).headers
    assert "3 of 3" in boss.get(f"{url}/results").text


@pytest.fixture
def simulated(study_scans, database, settings, client_as):
    with database.write() as session:
        study = add_simulated_study(session, settings, study_scans)
    return client_as("coordinator"), f"/studies/{study.id}"


def test_the_simulated_study_is_marked_wherever_it_shows_and_names_no_slide(simulated):
    boss, url = simulated
    for page in "progress", "reference", "results", "protocol", "exports":
        assert "is simulated" in boss.get(f"{url}/{page}").text
    for name in re.findall(r'/exports/([^"]+)"', boss.get(f"{url}/exports").text):
        response = boss.get(f"{url}/exports/{name}")
        assert "filename=simulated-" in response.headers["Content-Disposition"]
        assert (f"{PLANTED}-0".encode() in response.data) == (name == "unblinding-key.csv")
    pdf = pypdf.PdfReader(io.BytesIO(boss.get(f"{url}/exports/report.pdf").data))
    text = "".join(page.extract_text() for page in pdf.pages)
    assert "Simulated: no person" in text
    assert ".tiff" not in text


@pytest.mark.parametrize("name", ["reads.csv", "reads.xlsx"])
def test_the_command_repeats_the_dashboards_analysis_from_its_export(simulated, tmp_path, name):
    boss, url = simulated
    (tmp_path / name).write_bytes(boss.get(f"{url}/exports/{name}").data)
    shown = re.search(r"scanroom agreement \S+-reads.csv([^<]+)", boss.get(f"{url}/exports").text)
    options = [*shlex.split(html.unescape(shown[1])), "--json"]
    result = CliRunner().invoke(
        command, ["agreement", str(tmp_path / name), *options], catch_exceptions=False
    )
    theirs, ours = json.loads(result.stdout), boss.get(f"{url}/exports/analysis.json").json
    del theirs["notes"], ours["simulated"]
    assert theirs == ours


def test_peoples_text_stays_text_in_pages_and_exports(make_study, reader):
    words = "=1+1 <b>Łukasz</b> #text(red)[Ж]"
    boss, url = make_study({reader: ["wsi"]}, title=words, aim=words, instructions=words)
    Sitting.begin(reader, url, "wsi").answer("benign", comment=words)
    boss.post(f"{url}/close", data={"reason": words})
    for page in boss.get(f"{url}/protocol"), reader.get("/reading"), boss.get("/studies"):
        assert "&lt;b&gt;Łukasz" in page.text
        assert "<b>Ł" not in page.text
    book = openpyxl.load_workbook(io.BytesIO(boss.get(f"{url}/exports/reads.xlsx").data))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value == words]
    assert [cell.data_type for cell in cells] == ["s"] * 5
    pdf = pypdf.PdfReader(io.BytesIO(boss.get(f"{url}/exports/report.pdf").data))
    assert words in pdf.pages[0].extract_text()


def test_the_planner_answers_and_refuses_what_is_out_of_range(client_as):
    boss = client_as("coordinator")
    assert (
        "8 readers × 40 slides"
        in boss.get("/studies/planner?readers=4&slides=20&kappa=0.7&gain=0.08").text
    )
    assert "from 2 to 50" in boss.get("/studies/planner?readers=9999").text
    assert boss.get("/studies/planner?kappa=nan").status_code == 400


class TestOnEachDatabase:
    @pytest.fixture
    def settings(self, settings_on_each_database):
        return settings_on_each_database

    def test_a_study_runs_from_draw_to_export(self, make_study, client_as, move_clock, session):
        reader = client_as("reader", "pathologist")
        boss, url = make_study({reader: ["wsi", "ai"]}, slides=[0], start=False)
        boss.post(f"{url}/draw", data={"count": 2, "seed": 1})
        import_reference(boss, url, "slide,A\nPLANTED-0,3+4\n")
        assert boss.get(url).status_code == 200
        boss.post(f"{url}/start")
        assert reader.get("/slides/1").status_code == 404
        assert len(read_phase(reader, url, "wsi")) == 3
        assert not Sitting.begin(reader, url, "ai")
        move_clock(days=20)
        assert len(read_phase(reader, url, "ai")) == 3
        for page in "progress", "results", "exports/reads.xlsx", "exports/unblinding-key.csv":
            assert boss.get(f"{url}/{page}").status_code == 200
        assert len(rows(boss, url, "events.csv")) == 12
        assert len(session.scalars(select(Read).join(Participant)).all()) == 7
