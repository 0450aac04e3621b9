import json
import shutil
import zipfile
from dataclasses import replace
from itertools import count

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.grading.foreign import Description, assemble
from scanroom.grading.images import classify_image
from scanroom.grading.runners import load_model
from tests.fixtures.grading import PAINTS

# The paint model again, as a lab would have it: four outputs in an order of its own, from 0-1.
ORDER = np.array([PAINTS[key] for key in ("G5", "G4", "G3", "stroma")], np.float32)
WEIGHTS, BIAS = ORDER.T * 2.55, -(ORDER**2).sum(axis=1) / 200
ABOUT = Description("ours", um_per_px=2, window_px=63, classes="g5, G4; G3 benign", scaling="0-1")


@pytest.fixture
def take(tmp_path):
    numbers = count()

    def take(source, about=ABOUT):
        out = tmp_path / f"out{next(numbers)}"
        out.mkdir()
        return assemble(source, about, out)

    return take


@pytest.fixture
def classifier(tmp_path):
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["colour"], axes=[2, 3], keepdims=0),
        helper.make_node("Gemm", ["colour", "weights", "bias"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "lab",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 63, 63])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 4])],
        [numpy_helper.from_array(WEIGHTS, "weights"), numpy_helper.from_array(BIAS, "bias")],
    )
    path = tmp_path / "lab.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return path


@pytest.fixture
def cancer(canvas):
    core = canvas(2560, 1024).paint("stroma", 256, 256, 2048, 512)
    return core.paint("G4", 256, 256, 896, 512).paint("G3", 1792, 256, 512, 512)


def test_a_labs_onnx_classifier_grades_slides_and_images(take, classifier, cancer):
    model = load_model(take(classifier).folder)
    assert model.spec.classifier.channels_first
    assert str(cancer.grade(model).scoring.score) == "4+3"
    patch = np.full((70, 70, 3), PAINTS["G5"], np.uint8)
    assert classify_image(patch, 2, model).label == TissueClass.G5


def test_a_labs_keras_classifier_grades_slides_and_one_with_code_is_refused(take, tmp_path, cancer):
    keras = pytest.importorskip("keras")
    layers = keras.layers
    head = layers.Dense(4, activation="softmax")
    image = keras.Input((63, 63, 3))
    network = keras.Model(image, head(layers.GlobalAveragePooling2D()(image * 1.0)))
    head.set_weights([WEIGHTS, BIAS])
    network.compile("adam", "categorical_crossentropy")
    network.save(tmp_path / "lab.keras")
    model = load_model(take(tmp_path / "lab.keras").folder)
    assert (model.runner, model.spec.classifier.gives_probabilities) == ("keras", True)
    assert str(cancer.grade(model).scoring.score) == "4+3"

    keras.Sequential([image, layers.Lambda(lambda x: x)]).save(tmp_path / "code.keras")
    with pytest.raises(ScanroomError, match="holds Lambda, which could run code"):
        take(tmp_path / "code.keras")


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "keras.layers", "class_name": "TorchModuleWrapper", "config": {}},
        {"module": "keras.utils", "class_name": "function", "config": "normalize"},
        {"module": "my_layers", "class_name": "Attention", "config": {}},
    ],
)
def test_a_keras_file_may_name_only_plain_layers(take, tmp_path, layer):
    config = {"module": "keras", "class_name": "Sequential", "config": {"layers": [layer]}}
    with zipfile.ZipFile(tmp_path / "lab.keras", "w") as archive:
        archive.writestr("config.json", json.dumps(config))
    with pytest.raises(ScanroomError, match="could run code"):
        take(tmp_path / "lab.keras")


@pytest.mark.parametrize("name", ["model.pkl", "model.pt", "model.h5"])
def test_formats_that_can_hold_code_are_never_opened(take, tmp_path, name):
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(ScanroomError, match="export the model to ONNX"):
        take(tmp_path / name)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"scaling": None}, "input scaling"),
        ({"um_per_px": None}, "pixel size"),
        ({"um_per_px": 400}, "um_per_px"),
        ({"window_px": 224}, "does not take a 224 × 224"),
        ({"classes": "benign,tumour"}, "all three patterns"),
        ({"classes": "stroma,normal,G3,G4,G5"}, "gives 4 scores"),
    ],
)
def test_a_classifier_is_never_guessed_at(take, classifier, wrong, cause):
    with pytest.raises(ScanroomError, match=f"^lab.onnx: .*{cause}"):
        take(classifier, replace(ABOUT, **wrong))


@pytest.mark.parametrize(
    ("name", "member"), [("lab.zip", "model.json"), ("lab.keras", "config.json")]
)
def test_an_archive_with_damaged_content_is_refused_in_one_line(take, tmp_path, name, member):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "{}" * 99)
        archive.writestr("model.onnx", "")
    data = bytearray((tmp_path / name).read_bytes())
    data[data.index(member.encode()) + len(member)] = 0xFF  # No deflate block starts so.
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ScanroomError, match=r"folder again|not a Keras 3 model"):
        take(tmp_path / name)


def test_a_zipped_bundle_keeps_its_digest_and_nothing_else_that_lay_in_it(take, paint_bundle):
    folder = paint_bundle()
    (folder / "notes.py").write_text("")
    zipped = shutil.make_archive(folder, "zip", folder.parent, folder.name)
    bundle = take(folder.parent / zipped, Description())
    assert bundle.digest == load_model(folder).bundle.digest
    assert {path.name for path in bundle.folder.iterdir()} == {"model.json", "model.onnx"}
    assert take(folder, Description("renamed")).spec.name == "renamed"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [({"context_px": 0}, "sees further"), ({"cell_px": 8}, "does not match model.json")],
)
def test_a_bundle_that_misdescribes_its_graph_is_refused(take, paint_bundle, wrong, cause):
    with pytest.raises(ScanroomError, match=cause):
        take(paint_bundle(**wrong), Description())
