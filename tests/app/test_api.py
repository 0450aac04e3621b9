import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select, true

from scanroom.config.settings import Folder
from scanroom.slides.synthetic import write_slide
from scanroom.store import accounts, intake, tokens
from scanroom.store.studies import drafts
from scanroom.store.tables.accounts import Purpose
from scanroom.store.tables.manifest import ManifestEntry
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.studies import StudyState
from tests.fixtures.store import admit_slide


@pytest.fixture
def api(app, database):
    """As a program calls it: with a token and no cookie, while CSRF checks are on."""
    app.config["WTF_CSRF_ENABLED"] = True
    with database.write() as session:
        user = accounts.create_user(session, "lis", ["admin"])
        secret = tokens.issue(session, Purpose.API, user)
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    return client


def upload(api, path, **details):
    return api.post(
        "/api/v1/slides", query_string={"name": path.name, **details}, data=path.read_bytes()
    )


def test_an_upload_is_graded_with_its_details(api, watch, tmp_path):
    slide = write_slide(tmp_path / "Жук #1.tiff", seed=1, mpp=None)
    answer = upload(api, slide, case_name="S1", block="A", mpp=1, urgent="true")
    assert (answer.status_code, answer.json["state"]) == (201, "waiting")
    watch()
    url = answer.headers["Location"]
    done = api.get(url).json
    assert (done["name"], done["state"], done["urgent"]) == (slide.name, "done", True)
    assert done["result"]["grade"]["score"] == done["score"]
    assert api.get(f"{url}/case").json["grades"][0]["cores"] == 1
    assert all(api.get(f"{url}/{pdf}").data[:4] == b"%PDF" for pdf in ("report.pdf", "case.pdf"))
    assert "already in Scanroom" in upload(api, slide, name="copy.tiff").json["error"]


def test_uploads_under_one_name_overwrite_nothing_and_stay_in_their_folder(api, settings, tmp_path):
    for seed, name in enumerate(["a.tiff", "../../a.tiff"]):
        upload(api, write_slide(tmp_path / "source.tiff", seed=seed), name=name)
    assert len({path.read_bytes() for path in settings.uploads.glob("*/a.tiff")}) == 2


@pytest.mark.parametrize(
    ("name", "body", "status", "words"),
    [
        ("a.pdf", b"x", 400, "not a slide file"),
        ("a.mrxs", b"x", 400, "several files"),
        ("a.iSyntax", b"x", 400, "as OME-TIFF"),
        ("a\n.svs", b"x", 400, "Rename the file"),
        ("ж" * 130 + ".svs", b"x", 400, "too long"),
        ("a.svs", b"", 400, "is empty"),
        ("a.svs", b"x" * 2000, 413, "larger than"),
    ],
    ids=["pdf", "mrxs", "unsupported", "control", "long", "empty", "large"],
)
def test_a_refused_upload_leaves_nothing(api, app, settings, session, name, body, status, words):
    app.config["SETTINGS"] = settings.model_copy(update={"max_upload_gb": 1e-6})
    answer = api.post("/api/v1/slides", query_string={"name": name}, data=body)
    assert (answer.status_code, words in answer.json["error"]) == (status, True)
    assert not [*settings.data.glob("incoming-*"), *settings.uploads.glob("*/*")]
    assert session.scalar(select(func.count(Scan.id))) == 0


def test_erasing_leaves_no_trace_in_the_data_folder_and_spares_a_scanners_file(
    api, watch, sign, settings, tmp_path
):
    scanner = Folder(path=tmp_path / "scanner")
    scanner.path.mkdir()
    theirs = write_slide(scanner.path / "Wojciechowska-1.tiff", seed=1)
    ours = write_slide(tmp_path / "Wojciechowska-2.tiff", seed=2)
    api.post("/api/v1/manifests", data=f"slide,case\n{theirs.stem},Wojciechowska")
    watch(scanner)
    upload(api, ours)
    watch()
    for scan_id in (1, 2):
        api.patch(f"/api/v1/slides/{scan_id}", json={"block": "Wojciechowska"})
        sign(scan_id, "3+3", comment="Mrs Wojciechowska")
        api.get(f"/slides/{scan_id}/tiles/0/0/0")
        assert api.delete(f"/api/v1/slides/{scan_id}").json["sign_off"] is None

    files = [path for path in settings.data.rglob("*") if path.is_file()]
    assert not [f for f in files if b"wojciechowska" in f.read_bytes().lower() + bytes(f).lower()]
    assert not list(settings.artifacts.rglob("*.*")) and theirs.exists()
    assert (watch(scanner), watch()) == (None, None)
    assert api.get("/api/v1/slides?view=all").json["total"] == 0
    assert "was erased" in upload(api, ours).json["error"]


def test_erasing_forgets_what_a_manifest_said_under_an_earlier_file_name(api, database, tmp_path):
    first = write_slide(tmp_path / "first.tiff", seed=1)
    api.post("/api/v1/manifests", data="slide,case\nfirst,Wojciechowska\nother,Nowak")
    scan_id = admit_slide(database, first)
    admit_slide(database, first.rename(tmp_path / "second.tiff"))
    with database.write() as session:
        intake.vanish(session, intake.path_key(first))
    assert api.get(f"/api/v1/slides/{scan_id}").json["name"] == "second.tiff"
    api.delete(f"/api/v1/slides/{scan_id}")
    with database.read() as session:
        assert session.scalars(select(ManifestEntry.case_name)).all() == ["Nowak"]


def test_a_slide_in_a_running_study_cannot_be_erased(api, arrive, database):
    scan_id = arrive("a.svs", (1, 0, 0))
    with database.write() as session:
        study = drafts.create(session, "Trial")
        drafts.add_slides(session, study, [scan_id], true())
        study.state = StudyState.RUNNING
    assert "running study" in api.delete("/api/v1/slides/1").json["error"]
    assert api.get("/api/v1/slides/1").json["result"]


def test_lists_page_and_actions_answer_with_the_slide(api, arrive):
    arrive("S1_A.svs"), arrive("S2_A.svs", end="held")
    first = api.get("/api/v1/slides?per_page=1").json
    assert (first["total"], first["next_page"], first["slides"][0]["id"]) == (2, 2, 2)
    assert api.get("/api/v1/cases?per_page=1&page=2").json["cases"][0]["name"] == "S1"
    assert api.patch("/api/v1/slides/2", json={"mpp": 0.5}).json["state"] == "queued"
    assert api.post("/api/v1/slides/2/cancel").json["state"] == "held"
    assert api.post("/api/v1/slides/1/archive").json["archived_at"]
    for refused in (
        api.post("/api/v1/slides/1/retry"),
        api.patch("/api/v1/slides/2", json={"mpp": 900}),
        api.patch("/api/v1/slides/2", json=[1]),
        api.patch("/api/v1/slides/2", data="mpp=1"),
        api.get("/api/v1/slides?state=finished"),
        api.get("/api/v1/slides?since=01/02/2024"),
    ):
        assert refused.status_code == 400 and "\n" not in refused.json["error"]


def test_the_description_covers_every_route_and_its_references_resolve(api, app):
    document = api.get("/api/v1/openapi.json").json
    described = {
        each["operationId"] for path in document["paths"].values() for each in path.values()
    }
    assert {f"api.{name}" for name in described} == {
        rule.endpoint for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/v1")
    }
    referred = re.findall(r'"\$ref": "#/components/schemas/([^"]+)"', json.dumps(document))
    assert referred and set(referred) <= set(document["components"]["schemas"])
    assert "/api/v1/slides/{scan_id}/{action}" in document["paths"]


def test_health_is_open_and_metrics_name_nobody(api, client, arrive):
    arrive("Nowak_A.svs", scanner="Nowak"), arrive("Nowak_B.svs", end="queued")
    assert client.get("/healthz").json == {"status": "ok"}
    assert client.get("/metrics").status_code == 401
    text = api.get("/metrics").text
    samples = {
        (sample.name.removeprefix("scanroom_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["slides", "done"] == samples["queue_depth", "cpu"] == 1
    assert samples["alarms", "no_worker"] == 2 and "Nowak" not in text
    assert api.get("/api/v1/status").json["status"] == "alarm"
