import json
import subprocess
import sys

import pytest

from scanroom.errors import ScanroomError
from scanroom.grading.bundle import load_bundle
from scanroom.grading.runners import load_model


def rewrite(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"window_px": 80}, "even number of cells"),
        ({"context_px": 7}, "whole number of cells"),
        ({"um_per_px": 0}, "um_per_px"),
        ({"name": "two\nlines"}, "one line of plain text"),
        ({"format": 2}, "format"),
        ({"temprature": 2}, "temprature"),
        ({"migrate": True}, "colour_reference"),
        ({"familiarity": {"means": [[1]], "whitening": [[1], [2]], "threshold": 1}}, "each mean"),
    ],
)
def test_a_faulty_specification_is_refused_by_name(paint_bundle, changes, cause):
    folder = paint_bundle()
    rewrite(folder, **changes)
    with pytest.raises(ScanroomError, match=f"model.json: .*{cause}"):
        load_bundle(folder)


def test_the_digest_covers_the_settings_as_well_as_the_weights(paint_bundle):
    folder = paint_bundle()
    before = load_bundle(folder).digest
    rewrite(folder, temperature=2)
    assert load_bundle(folder).digest != before


def test_a_model_is_loaded_once(paint_bundle):
    folder = paint_bundle()
    assert load_model(folder) is load_model(folder)


def test_a_damaged_graph_is_one_line(paint_bundle):
    folder = paint_bundle()
    (folder / "model.onnx").write_text("not a graph")
    with pytest.raises(ScanroomError, match=r"^model.onnx: the model cannot be loaded[^\n]*$"):
        load_model(folder)


def test_asking_for_a_gpu_that_is_not_there_says_so(paint_bundle, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ScanroomError, match="needs an NVIDIA driver"):
        load_model(paint_bundle(), "gpu")


def test_the_starter_loads_without_tensorflow_where_there_is_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = (
        "import sys; from scanroom.grading.runners import load_model\n"
        "print(load_model(device='auto').runner, {'keras', 'tensorflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "onnx set()\n"
