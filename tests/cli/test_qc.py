import csv
import json

import pytest
import shapely
from typer.testing import CliRunner

from scanroom.cli.commands.qc import app
from scanroom.slides.synthetic import draw_slide, write_slide
from tests.slides.vendor_files import write_mrxs


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_it_says_what_to_do_and_writes_nothing_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run(write_slide(tmp_path / "a.tiff", seed=1, blur_um=3))
    assert done.exit_code == 0
    assert done.stdout.startswith("a.tiff (synthetic): rescan, H&E")
    assert "Rescan with more focus points." in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["a.tiff"]


def test_a_bad_file_stops_no_other_and_a_second_run_skips_its_own_pictures(tmp_path):
    write_slide(tmp_path / "a.tiff", seed=1, pen=True)
    (tmp_path / "b.svs").write_text("no slide")
    for _ in range(2):
        done = run(tmp_path, "--out", tmp_path / "out", "--json")
        assert done.exit_code == 1
        states = [(each["folder"], each["state"]) for each in json.loads(done.stdout)]
        assert states == [("a.tiff.qc", "done"), (None, "failed")]
    with (tmp_path / "out/qc-summary.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert first["reason"].startswith("Pen ink")
    assert "not a slide" in second["reason"]
    features = json.loads((tmp_path / "out/a.tiff.qc/masks.geojson").read_text())["features"]
    assert {f["properties"]["classification"]["name"] for f in features} == {"Tissue", "Pen ink"}


def test_masks_are_valid_and_count_from_the_scanned_area_as_qupath_does(tmp_path):
    slide = write_mrxs(tmp_path / "a.mrxs", draw_slide(1, mpp=0.5), corner_tiles=(4, 2))
    result = json.loads(run(slide, "--out", tmp_path, "--json").stdout)[0]["result"]
    features = json.loads((tmp_path / "a.mrxs.qc/masks.geojson").read_text())["features"]
    outlines = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.is_valid(outlines).all()
    tissue = shapely.union_all(outlines)
    assert tissue.area / 4e6 == pytest.approx(result["qc"]["tissue_mm2"], rel=0.02)
    assert tissue.bounds[::2] == pytest.approx((0.05 * 2048, 0.95 * 2048), abs=25)
