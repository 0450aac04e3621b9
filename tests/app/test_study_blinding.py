"""Every route, with every id, as a reader in every state, searched for what must not be there."""

import hashlib
import io
import itertools
import re
import zipfile

import pypdf
import pytest
from sqlalchemy import select
from werkzeug.routing import AnyConverter

from scanroom.store import tokens
from scanroom.store.tables.accounts import Purpose, Role
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import Read, StudySlide
from tests.fixtures.studies import PLANTED, PLANTED_TUMOUR_PERCENT, Sitting, read_phase

OTHERS_WORDS = "SOMEONE-ELSES"
IDENTIFIERS = {PLANTED.lower(), ".tiff", OTHERS_WORDS.lower()}
AI_OUTPUT = {"the ai suggests", '"legend":', "box_um", "data-box", "overlay.png", "<the overlay>"}
PERCENT = re.compile(rf"(?<![\d.]){re.escape(str(PLANTED_TUMOUR_PERCENT))}(?!\d)|(?<![\d.])73%")
# These end the session, or describe the API's fields without any data.
NOT_CRAWLED = {"static", "accounts.sign_out", "api.openapi"}
EXPORTS = (
    "report.pdf",
    "reads.csv",
    "reads.xlsx",
    "events.csv",
    "log.csv",
    "analysis.json",
    "cancer.imrmc",
    "unblinding-key.csv",
)


@pytest.fixture
def crawl(app, database, study_scans):
    """The marks that a client finds on each URL. POSTs are empty, and so show the error pages."""

    def urls(rule, values):
        options = {
            name: converter.items if isinstance(converter, AnyConverter) else values.get(name, [1])
            for name, converter in rule._converters.items()
        }
        for chosen in itertools.product(*options.values()):
            yield rule.build(dict(zip(options, chosen, strict=True)))[1]

    def run(client, headers=None, posts=True):
        with database.read() as session:
            overlay = session.scalar(select(StudySlide.overlay_png))
            values = {
                "token": session.scalars(select(Read.token).where(Read.token.is_not(None))).all(),
                "scan_id": [study_scans[at].id for at in (0, -1)],
                "name": ["grade", *EXPORTS],
                "level": [8, 99],
                "x": [0],
                "y": [0],
            }
        found = {}
        for rule in app.url_map.iter_rules():
            method = "GET" if "GET" in rule.methods else "POST"
            is_tried = method == "GET" or (posts and rule.rule.startswith("/reading/slide"))
            for url in urls(rule, values) if is_tried and rule.endpoint not in NOT_CRAWLED else []:
                response = client.open(url, method=method, headers=headers)
                assert response.status_code != 500, url
                if url.startswith("/reading"):
                    assert response.headers["Cache-Control"] == "no-store"
                    assert not {"ETag", "Last-Modified"} & set(response.headers.keys())
                if marks := marks_in(response, overlay):
                    found[url] = marks
        return found

    return run


def marks_in(response, overlay):
    body = response.data
    if body.startswith(b"%PDF"):
        body += "".join(p.extract_text() for p in pypdf.PdfReader(io.BytesIO(body)).pages).encode()
    elif body.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(body))
        body = b"".join(map(archive.read, archive.namelist()))
    text = f"{response.headers}{body.decode('latin-1')}".lower()
    if hashlib.sha256(body).digest() == hashlib.sha256(overlay).digest():
        text += "<the overlay>"
    marks = {mark for mark in IDENTIFIERS | AI_OUTPUT if mark in text}
    is_image = response.mimetype.startswith("image")
    return marks | ({"percent"} if not is_image and PERCENT.search(text) else set())


@pytest.fixture
def blinded(make_study, client_as):
    """Holds all slides but the last, which shares a case with one. Others have answered."""

    def make(*roles):
        reader, other, senior = client_as(*roles), client_as("reader"), client_as("reader")
        people = {reader: ["microscope", "wsi", "ai"], other: ["ai"], senior: ["reference"]}
        boss, url = make_study(people, slides=[0, 6], washout_days=0)
        for client, phase in (other, "ai"), (senior, "reference"):
            Sitting.begin(client, url, phase).answer("5+3", comment=OTHERS_WORDS)
            Sitting.begin(client, url, phase)
        return reader, boss, url

    return make


@pytest.fixture(autouse=True)
def _only_the_studys_cases(study_scans, database):
    with database.write() as session:
        for scan in study_scans[1:6]:
            session.delete(session.get(Scan, scan.id))


def test_a_reader_finds_no_identifier_ever_and_ai_output_only_on_the_open_ai_slide(
    blinded, crawl, move_clock
):
    reader, _, url = blinded("reader")
    for phase in "microscope", "wsi":
        Sitting.begin(reader, url, phase)
        assert crawl(reader) == {}
        read_phase(reader, url, phase)
    sitting = Sitting.begin(reader, url, "ai")
    found = crawl(reader)
    assert set(found) == {sitting.url, f"{sitting.url}/source", f"{sitting.url}/overlay.png"}
    assert set().union(*found.values()) == AI_OUTPUT - {"box_um"} | {"percent"}
    read_phase(reader, url, "ai")
    move_clock(seconds=10)
    assert crawl(reader) == {}


def test_every_other_role_shows_a_reader_nothing_until_the_study_is_closed(
    blinded, crawl, database
):
    reader, boss, url = blinded(*Role)
    with database.write() as session:
        secret = tokens.issue(session, Purpose.API, session.merge(reader.user))
    read_phase(reader, url, "microscope")
    Sitting.begin(reader, url, "wsi")
    assert crawl(reader) == {}
    assert crawl(reader, {"Authorization": f"Bearer {secret}"}) == {}
    assert reader.get(url).status_code == 404

    boss.post(f"{url}/close", data={"reason": "Done"})
    seen_now = set().union(*crawl(reader, posts=False).values())
    assert seen_now >= IDENTIFIERS | {"percent", '"legend":', "box_um", "<the overlay>"}


class TestOnEachDatabase:
    @pytest.fixture
    def settings(self, settings_on_each_database):
        return settings_on_each_database

    def test_a_case_is_hidden_whole_or_not_at_all(self, blinded, study_scans, database):
        namesake = Scan(name=study_scans[0].name, case_name="Other")
        renamed = Scan(name="again.svs", previous_id=study_scans[0].id)
        rest = Scan(name="b.svs", case_name="other", state="done", score="benign", grade_group=0)
        with database.write() as session:
            session.add_all([namesake, renamed, rest, Scan(name="apart.svs", case_name="Third")])
        reader, _, _ = blinded("reader", "pathologist")
        assert [s["name"] for s in reader.get("/api/v1/slides").json["slides"]] == ["apart.svs"]
        assert [c["name"] for c in reader.get("/api/v1/cases").json["cases"]] == ["Third"]
        assert "You read in a running study" in reader.get("/worklist").text
        assert reader.get(f"/cases/of/{rest.id}").status_code == 404


def test_tiles_are_served_only_for_the_readers_own_open_slide_on_screen(
    blinded, session, move_clock
):
    reader, _, url = blinded("reader")

    def served():
        every = session.scalars(select(Read.token)).all()
        urls = [f"/reading/slide/{token}" for token in every]
        return [each for each in urls if reader.get(f"{each}/tiles/8/0/0").status_code == 200]

    Sitting.begin(reader, url, "microscope")
    assert served() == []
    read_phase(reader, url, "microscope")
    sitting = Sitting.begin(reader, url, "wsi")
    assert served() == [sitting.url]
    sitting.answer("benign")
    move_clock(seconds=10)
    assert served() == []


def test_a_slide_that_cannot_be_opened_is_not_named_in_the_error(blinded, crawl, database):
    reader, _, url = blinded("reader")
    read_phase(reader, url, "microscope")
    sitting = Sitting.begin(reader, url, "wsi")
    with database.write() as session:
        for scan in session.scalars(select(Scan)):
            scan.path = scan.path.with_suffix(".gone")
    assert reader.get(f"{sitting.url}/source").status_code == 503
    assert crawl(reader) == {}
