import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from scanroom.cli.commands import jobs
from scanroom.cli.main import app
from scanroom.slides.synthetic import write_slide
from scanroom.store.tables.scans import Result, Scan
from tests.fixtures.store import admit_slide, run_jobs

NAME = "[red]a.tiff"


@pytest.fixture
def scanroom(settings, database, tmp_path):
    admit_slide(database, write_slide(tmp_path / NAME, seed=1, mpp=None))
    return lambda *words: CliRunner().invoke(app, [*words, "--data", str(settings.data)])


def state(scanroom):
    (slide,) = json.loads(scanroom("status", "--json").stdout)
    return slide["state"]


def test_status_has_the_fields_that_scripts_rely_on(scanroom):
    (slide,) = json.loads(scanroom("status", "--json").stdout)
    assert (
        slide.items() >= {"name": NAME, "state": "queued", "reason": None, "result": None}.items()
    )
    assert json.loads(scanroom("status", "--json", "--state", "done").stdout) == []
    assert NAME in scanroom("status").stdout


def test_a_slide_is_cancelled_retried_given_a_pixel_size_and_regraded(scanroom, settings, database):
    scanroom("cancel", NAME)
    assert state(scanroom) == "held"
    scanroom("retry", "--state", "held")
    assert state(scanroom) == "queued"
    run_jobs(settings, database)
    scanroom("retry", "1", "--mpp", "1")
    run_jobs(settings, database)
    (slide,) = json.loads(scanroom("status", "--json").stdout)
    assert (slide["state"], slide["result"]["slide"]["mpp"]) == ("done", 1)
    assert scanroom("regrade", "1", "--model", "no-such-model").exit_code == 1
    assert state(scanroom) == "done"
    scanroom("regrade", "1")
    assert state(scanroom) == "queued"


def test_one_refusal_does_not_stop_the_other_slides(scanroom):
    outcome = scanroom("urgent", "nothing.svs", "1")
    assert outcome.exit_code == 1
    assert "nothing.svs" in outcome.stderr
    assert outcome.stdout == f"{NAME}: urgent\n"


def test_a_slide_can_be_named_by_its_path(scanroom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert scanroom("urgent", f"./{NAME}").stdout == f"{NAME}: urgent\n"


def test_retrying_a_state_says_why_a_file_that_is_no_slide_is_left(scanroom, database):
    with database.write() as session:
        session.add(Scan(name="notes.svs", state="failed"))
    assert "notes.svs is not a complete slide" in scanroom("retry", "--state", "failed").stderr


def test_status_lists_the_newest_slides_and_counts_them_all(scanroom, database, monkeypatch):
    monkeypatch.setattr(jobs, "_NEWEST", 2)
    with database.write() as session:
        session.add_all(Scan(name=f"{'long ' * 30}\x1b\n{n}.svs", state="failed") for n in (2, 3))
    _, *rows, _, totals, _ = scanroom("status").stdout.splitlines()
    assert [row.split()[-2:] for row in rows] == [["2.svs", "failed"], ["3.svs", "failed"]]
    assert totals == "1 queued, 2 failed."
    assert NAME in scanroom("status", "--state", "queued").stdout
    assert len(json.loads(scanroom("status", "--json").stdout)) == 3


def test_status_names_copies_and_never_calls_a_doubted_slide_benign(scanroom, database, tmp_path):
    admit_slide(database, shutil.copy(tmp_path / NAME, tmp_path / "copy.tiff"))
    grade = {"score": "benign", "grade_group": 0, "needs_review": ["Unsure."]}
    with database.write() as session:
        session.add(Result(scan_id=1, document={"slide": {}, "grade": grade}, folders={}))
    row = scanroom("status").stdout.splitlines()[1]
    assert row.endswith("no tumour found, needs review  Unsure. Also in copy.tiff.")


def test_status_loads_neither_the_orm_nor_an_image_library(settings, database):
    command = [sys.executable, "-X", "importtime", "-m", "scanroom", "status"]
    run = subprocess.run(command, env=settings.environment(), capture_output=True, text=True)
    loaded = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "sqlalchemy" in loaded and run.returncode == 0
    assert loaded.isdisjoint({"sqlalchemy.orm", "alembic", "numpy", "flask", "celery"})
