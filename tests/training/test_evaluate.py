import json
import subprocess
import sys

import pytest
from shapely import box
from typer.testing import CliRunner

from scanroom.annotations import Region, write_annotations
from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from scanroom.grading.runners import load_model
from scanroom.slides.synthetic import write_slide
from scanroom.training.evaluate import evaluate
from scanroom.training.layouts import read_dataset

ROWS = [
    ("stroma", "benign", "s1", "north", 2),
    ("normal", "benign", "s2", "north", 2),
    ("G4", "benign", "s2", "north", 2),
    ("G3", "G3", "s3", "south", 2),
    ("G4", "G4", "s4", "south", 1),
    ("G5", "tumour", "s5", "south", 4),
]


def test_evaluate_needs_none_of_the_training_libraries(patch_table, paint_bundle):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['keras', 'tensorflow', 'onnx', "
        "'matplotlib', 'sklearn'])); from scanroom.cli.main import main; main()"
    )
    arguments = ["evaluate", patch_table(ROWS), "--model", paint_bundle(), "--json"]
    run = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    result = json.loads(run.stdout)
    assert result["confusion"]["counts"] == [[2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert result["macro_f1"] == pytest.approx((0.8 + 1 + 2 / 3) / 3)
    assert result["sites"]["south"]["qwk"] == 1
    assert result["by_slide"]["benign_called_cancer"] == 1


def test_the_command_prints_tables_and_writes_plots(patch_table, paint_bundle, tmp_path):
    pytest.importorskip("matplotlib")
    arguments = [patch_table(ROWS), "--model", paint_bundle(), "--plots", tmp_path / "plots"]
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    assert "north" in result.stdout
    assert "1 of 2 benign slides" in result.stdout
    assert (tmp_path / "plots" / "patches.png").read_bytes().startswith(b"\x89PNG")


def test_a_mistyped_site_is_refused(patch_table):
    with pytest.raises(ScanroomError, match="The data has: north, south"):
        CliRunner().invoke(
            app, ["evaluate", str(patch_table(ROWS)), "--site", "nort"], catch_exceptions=False
        )


def test_slides_are_scored_by_annotation_and_grade_and_a_blurred_one_is_not_benign(
    tmp_path, paint_bundle
):
    write_slide(tmp_path / "sharp.tiff", seed=1)
    write_slide(tmp_path / "blurred.tiff", seed=1, blur_um=5)
    outlines = [Region(box(0, 0, 1024, 1024), "G4"), Region(box(1024, 0, 2048, 1024), "stroma")]
    write_annotations(tmp_path / "sharp.geojson", outlines)
    (tmp_path / "slides.csv").write_text(
        "path,annotations,score\nsharp.tiff,sharp.geojson,4+3\nblurred.tiff,,benign\n"
    )
    all_g4 = load_model(paint_bundle(class_bias=(0, 0, 0, 1000, 0)))
    result = evaluate(read_dataset(tmp_path / "slides.csv"), all_g4)
    area, slides = result["other_levels"]["area"], result["other_levels"]["slides"]
    assert (result["level"], result["count"]) == ("annotations", 2)
    assert (area["cancer_sensitivity"], area["cancer_specificity"]) == (1, 0)
    assert [(each["reference"], each["model"]) for each in slides["grades"]] == [(3, 4), (0, None)]
    assert (slides["count"], slides["within_one_grade_group"]) == (1, 1)
    assert [each["slide"] for each in result["not_graded"]] == ["blurred.tiff"]
    json.dumps(result, allow_nan=False)
