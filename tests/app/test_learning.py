import csv
import io

import pytest
import shapely
from sqlalchemy import func, select

from scanroom.annotations import Region
from scanroom.learning.features import TURNS
from scanroom.store import erasure, intake
from scanroom.store.annotations import edits, layers
from scanroom.store.learning import rounds
from scanroom.store.tables.accounts import AuditEntry
from scanroom.store.tables.annotations import Source
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.learning import Example, ExampleSet, FollowUpRow, Measurement
from scanroom.store.tables.scans import Scan
from tests.fixtures.learning import CLASSES, two_part_slide
from tests.fixtures.store import run_jobs


def count(database, table):
    with database.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def annotate(database, scan_id, owner_id, border_px=640):
    halves = shapely.box(0, 0, border_px, 640), shapely.box(border_px, 0, 1280, 640)
    with database.write() as session:
        layer = layers.layer_to_edit(session, scan_id, owner_id)
        edits.add_regions(
            session, layer, list(map(Region, halves, CLASSES, strict=True)), Source.DRAWN
        )


def percentages(course, number=1):
    text = course.teacher.get(f"{course.url}/rounds/{number}/percentages.csv").text
    return {row["slide"]: row for row in csv.DictReader(io.StringIO(text.lstrip("\ufeff")))}


def test_labels_are_saved_turned_and_trained_on_and_bad_ones_are_refused(
    course, client_as, database
):
    teacher, cell = course.teacher, next(iter(course.labels))
    retrain = lambda: teacher.post(f"{course.url}/rounds", json={}).json  # noqa: E731
    assert course.label({cell: 1}).json["changes"][0]["was"] is None
    assert retrain()["error"] == "Label 4 more of Nuclei and 3 more of Stroma first."
    for labels in ({cell: 2}, {0: 0}, {-1: 0}, {10**9: 0}, {"x": 0}):
        assert course.label(labels).status_code == 400
    assert course.label(client=client_as("technician")).status_code == 403
    held_out = teacher.post(f"{course.url}/slides/{course.validation}/labels", json={"labels": {}})
    assert "never share a slide" in held_out.json["error"]

    unturned = course.teach()
    assert (unturned["number"], unturned["labels"]) == (1, 24)
    assert retrain()["state"]["round"] == unturned
    while teacher.post(f"{course.url}/slides/{course.training}/turns").json["state"]["unturned"]:
        pass
    with database.read() as session:
        assert {len(turned) for turned in session.scalars(select(Example.turned))} == {64 * TURNS}
    assert retrain()["state"]["round"]["number"] == 2

    asked = teacher.post(f"{course.url}/questions", json={}).json["questions"]
    assert {one["scan"] for one in asked} == {course.training}
    assert len({one["cell"] for one in asked} - set(course.labels)) == 24
    skipped = [[one["scan"], one["cell"]] for one in asked]
    again = teacher.post(f"{course.url}/questions", json={"skipped": skipped}).json["questions"]
    assert not [one for one in again if one in asked]


def test_a_colleague_disputes_a_label_and_only_its_author_changes_it(course, client_as, session):
    course.label()
    nuclei = select(Example.id).filter_by(label=0).where(Example.cell != next(iter(course.labels)))
    doubtful, clear = map(str, session.scalars(nuclei.limit(2)))
    colleague, review = client_as("pathologist", username="second"), f"{course.url}/review"
    counts = lambda: course.label({next(iter(course.labels)): 0}).json["state"]["counts"]  # noqa: E731
    assert "24 labels" in colleague.get(f"{review}?showing=unreviewed").text
    colleague.post(review, data={doubtful: "1", clear: "0"})
    assert "22 labels" in colleague.get(f"{review}?showing=unreviewed").text
    disputed = course.teacher.get(f"{review}?showing=disputed").text
    assert "1 label." in disputed
    assert "second: Stroma" in disputed
    assert counts() == [12, 12]
    course.teacher.post(review, data={doubtful: "1"})
    assert "0 labels" in course.teacher.get(f"{review}?showing=disputed").text
    assert counts() == [11, 13]


def test_a_case_cannot_be_on_both_sides(course, process_slide, database, tmp_path):
    third = process_slide(two_part_slide(tmp_path / "in" / "s3.tiff", 3))
    with database.write() as session:
        for scan_id in (course.training, third):
            session.get_one(Scan, scan_id).case_name = "C1"
    url = "/learning/data-sets/1/add?validation=1"
    page = course.teacher.post(url, data={"scan": third}, follow_redirects=True).text
    assert "s3.tiff: its case, or another scan of it, is among the training slides." in page
    with database.write() as session:
        session.get_one(Scan, course.validation).case_name = "c1"
    assert "A case has slides on both sides" in course.teacher.get(f"{course.url}/validation").text


def test_an_attached_round_measures_each_new_slide_and_outlasts_retraining(
    course, app, process_slide, settings, tmp_path
):
    from scanroom.config.settings import Folder

    watched = tmp_path / "watched"
    app.config["SETTINGS"] = settings.model_copy(update={"folders": (Folder(path=watched),)})
    course.teach()
    course.teacher.post(f"{course.url}/rounds/1/folders", data={"folder": intake.path_key(watched)})
    course.label({next(iter(course.labels)): 1})
    assert (
        course.teacher.post(f"{course.url}/rounds", json={}).json["state"]["round"]["number"] == 2
    )
    process_slide(two_part_slide(watched / "=new.tiff", 4, ("g5", "stroma", "stroma", "stroma")))
    process_slide(two_part_slide(tmp_path / "in" / "elsewhere.tiff", 5))
    table = percentages(course)
    assert list(table) == ["'=new.tiff"]
    assert float(table["'=new.tiff"]["Nuclei percent"]) == pytest.approx(22, abs=8)


def test_a_failed_job_says_why_and_can_be_tried_again(course, client_as, settings, database):
    admin = client_as("admin")
    form = {"name": "V", "superpixel_um": 16, "network": "vgg16", "weights": str(settings.data)}
    assert course.teacher.post("/learning/data-sets", data=form).status_code == 403
    admin.post(admin.post("/learning/data-sets", data=form).location, data={"all": ""})
    run_jobs(settings, database)
    page = admin.get("/learning/data-sets/2").text
    assert "not VGG16&#39;s weights" in page or "need the hub extra" in page
    page = admin.post("/learning/data-sets/2/retry", follow_redirects=True).text
    assert ">queued<" in page
    assert "Try the failed ones again" not in page


def test_a_blinded_user_meets_no_trace_of_a_hidden_slide(
    course, client_as, settings, database, session, monkeypatch
):
    from scanroom.app import scans

    trained = course.teach()
    course.teacher.post(f"{course.url}/rounds/1/apply", data={"all": ""})
    run_jobs(settings, database)
    opinion = {str(session.scalar(select(Example.id))): "1"}
    client_as("pathologist").post(f"{course.url}/review", data=opinion)
    totals = {"/learning": '"num">24<', f"{course.url}/review": "of 1 reviewed"}
    assert all(total in course.teacher.get(url).text for url, total in totals.items())
    monkeypatch.setattr(scans, "hidden_scans", lambda *_: {course.training})
    slide = f"/learning/data-sets/1/slides/{course.training}"
    for url in ("", "/review", "/results", "/rounds/1/apply", "/rounds/1/percentages.csv"):
        answer = course.teacher.get(course.url + url)
        assert (answer.status_code, "s1.tiff" in answer.text) == (200, False)
    assert "s1.tiff" not in course.teacher.get("/learning/data-sets/1").text
    assert course.teacher.post(f"{course.url}/questions", json={}).json == {"questions": []}
    assert course.teacher.get(f"{slide}/rounds/{trained['id']}/classes.png").status_code == 404
    assert not any(total in course.teacher.get(url).text for url, total in totals.items())
    state = course.teacher.post(f"{course.url}/slides/{course.validation}/turns").json["state"]
    assert (state["counts"], state["bySlide"]) == ([0, 0], {})


class TestOnEachDatabase:
    @pytest.fixture
    def settings(self, settings_on_each_database):
        return settings_on_each_database

    def test_from_validation_to_outcomes_to_erasure(
        self, course, process_slide, settings, database, tmp_path
    ):
        teacher, url = course.teacher, course.url
        course.teach()
        annotate(database, course.validation, teacher.user.id)
        form = {"name": "Held out", "class": ["stroma", "nuclei"], "validation": ""}
        held_out = teacher.post("/learning/data-sets/1/sets", data=form).location
        teacher.post(f"{held_out}/slides/{course.validation}/annotations")
        assert "never trained on" in teacher.post(f"{held_out}/rounds", json={}).json["error"]
        with database.read() as session:
            (found,) = rounds.validate(session, session.get_one(ExampleSet, 1), Scan.id > 0)
        assert found.labels > 200
        assert found.scores[0].auc > 0.95 > 0.6 > found.scores[0].majority_accuracy
        assert f"{found.scores[0].auc:.3f}" in teacher.get(f"{url}/validation").text
        for showing in ("unreviewed", "disputed", "doubted"):
            assert "0 labels" in teacher.get(f"{url}/review?showing={showing}").text

        third = process_slide(
            two_part_slide(tmp_path / "in" / "s3.tiff", 3, ("g5", "g5", "g5", "stroma"))
        )
        teacher.post(f"{url}/rounds/1/apply", data={"all": ""})
        assert percentages(course)["s3.tiff"]["Nuclei percent"] == ""
        run_jobs(settings, database)
        assert float(percentages(course)["s3.tiff"]["Nuclei percent"]) == pytest.approx(76, abs=8)
        annotate(database, course.training, teacher.user.id)
        annotate(database, third, teacher.user.id, border_px=930)
        table = io.BytesIO(b"slide,months,event\ns1,30,0\ns2,24,1\ns3,6,1\nunknown,1,1\n")
        page = teacher.post(
            f"{url}/outcomes", data={"table": (table, "f.csv")}, follow_redirects=True
        ).text
        assert "what they name: 5." in page
        page = teacher.get(f"{url}/outcomes?cut=given&percent=65").text
        for words in (
            "p = 0.16",
            "Time, months",
            "trained on 1 of these",
            "3 pairs, within the annotated",
        ):
            assert words in page

        teacher.post(f"{url}/rounds/1/slides/{third}/regions", data={"label": 0})
        with database.write() as session:
            assert (
                session.scalar(select(AuditEntry.scan_id).filter_by(action="learning.adopt"))
                == third
            )
            drawn = layers.regions_of(session, layers.find_layer(session, third, teacher.user.id))
            assert {(one.label, one.suggested) for one in drawn[2:]} == {("Nuclei", True)}
            erasure.erase(session, settings, session.get_one(Scan, course.validation))
        assert [count(database, each) for each in (Example, Measurement, FollowUpRow)] == [24, 2, 2]
        assert len(list(settings.artifacts.rglob("superpixels.h5"))) == 1

        for doomed in (url, held_out, "/learning/data-sets/1"):
            assert teacher.post(f"{doomed}/delete").status_code == 303
        assert count(database, select(Job).filter_by(kind="learning").subquery()) == 0
        assert not [
            path
            for path in settings.artifacts.rglob("*")
            if path.suffix in (".h5", ".tiff", ".onnx")
        ]
