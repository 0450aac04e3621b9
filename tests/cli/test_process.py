import csv
import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from scanroom.slides.synthetic import write_slide


@pytest.fixture
def process(tmp_path, always):
    model = always("G4")

    def run(*words, out=tmp_path / "out"):
        words = ["process", "--out", out, "--model", model, *words]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    return run


def slide(path, seed=1, **options):
    path.parent.mkdir(exist_ok=True)
    return write_slide(path, seed=seed, width_px=1280, height_px=768, **options)


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_bad_slides_get_a_state_and_a_reason_and_hold_up_nothing(tmp_path, process):
    inbox = tmp_path / "inbox"
    good = slide(inbox / "e-good.tiff")
    (inbox / "a-empty.svs").touch()
    (inbox / "b-text.svs").write_text("not a slide")
    (inbox / "c-cut.tiff").write_bytes(good.read_bytes()[:40_000])
    slide(inbox / "d-no-size.tiff", mpp=None)
    done = process(inbox, tmp_path / "missing.svs")
    rows = summary(tmp_path / "out")
    assert done.exit_code == 1
    assert [row["state"] for row in rows] == ["failed"] * 3 + ["held", "done", "failed"]
    assert all(row["name"] in row["reason"] for row in rows if row["state"] != "done")
    assert (rows[4]["score"], rows[4]["grade_group"], rows[4]["model"]) == ("4+4", "4", "always-G4")
    assert "e-good.tiff (synthetic): 4+4, Grade Group 4" in done.stdout
    assert len(done.stderr.splitlines()) == 5
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"summary.csv", "e-good.tiff"}
    written = {path.name for path in (tmp_path / "out/e-good.tiff").iterdir()}
    assert written >= {"result.json", "report.pdf", "regions.geojson"}


FAULTY_READER = """
import os, resource, signal
from scanroom.slides import Slide

def read(slide, *place, sound=Slide.read):
    if slide.info.name == "crashes.tiff":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    return 1 / 0 if slide.info.name == "raises.tiff" else sound(slide, *place)

Slide.read = read
"""


def test_a_crash_or_an_unforeseen_error_fails_one_slide_only(tmp_path, always):
    (tmp_path / "sitecustomize.py").write_text(FAULTY_READER)
    slides = [slide(tmp_path / f"{name}.tiff") for name in ("crashes", "raises", "sound")]
    options = "--out", tmp_path / "out", "--model", always("G4")
    done = subprocess.run(
        [sys.executable, "-m", "scanroom", "process", *slides, *options],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    rows = summary(tmp_path / "out")
    assert done.returncode == 1
    assert [row["state"] for row in rows] == ["failed", "failed", "done"]
    assert rows[0]["reason"].startswith("crashes.tiff: it crashed the decoder")
    assert rows[1]["reason"].startswith("raises.tiff: ZeroDivisionError")
    assert len(done.stderr.splitlines()) == 2
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"summary.csv", "sound.tiff"}


def test_two_slides_of_one_name_keep_their_own_results_in_one_run_or_two(tmp_path, process):
    first, second = (slide(tmp_path / day / "a.tiff", seed) for seed, day in enumerate("xy"))
    assert process(first, second).exit_code == 0
    assert [row["folder"] for row in summary(tmp_path / "out")] == ["a.tiff", "a.tiff (2)"]
    (tmp_path / "out/a.tiff (2)/notes.txt").write_text("mine")
    process(second)
    assert [row["folder"] for row in summary(tmp_path / "out")] == ["a.tiff (2)"]
    assert (tmp_path / "out/a.tiff (2)/notes.txt").read_text() == "mine"


def test_writing_beside_the_slides_harms_none_and_a_second_run_skips_the_first_ones_pictures(
    tmp_path, process
):
    path = slide(tmp_path / "inbox/a.tiff")
    before = path.read_bytes()
    for _ in range(2):
        assert process(path.parent, out=path.parent).exit_code == 0
    assert [row["folder"] for row in summary(path.parent)] == ["a.tiff (2)"]
    assert path.read_bytes() == before


def test_odd_file_names_stay_text(tmp_path, process):
    names = ["=1+1 [red]中.tiff", os.fsdecode(b"caf\xe9.tiff")]
    done = process(*(slide(tmp_path / name) for name in names), "--json")
    shown = [one["result"]["slide"]["name"] for one in json.loads(done.stdout)]
    assert shown == ["=1+1 [red]中.tiff", "caf\ufffd.tiff"]
    assert summary(tmp_path / "out")[0]["name"].startswith("'=1+1")


def test_a_wrong_model_or_an_empty_folder_stops_before_any_work(tmp_path, process, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ScanroomError, match="no slide in this folder"):
        process(tmp_path / "empty")
    with pytest.raises(ScanroomError, match="no such model folder"):
        process("a.tiff", "--model", "nonesuch")
    with pytest.raises(ScanroomError, match="500 is not a pixel size"):
        process("a.tiff", "--mpp", 500)
    assert process("a.tiff", "--qc-profile", "nonesuch").exit_code == 2
    assert not (tmp_path / "out").exists()
