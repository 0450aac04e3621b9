import json
from dataclasses import replace

import numpy as np
import pytest
from shapely import box
from typer.testing import CliRunner

from scanroom.annotations import AnnotatedSlide, Region
from scanroom.cli.commands import training as commands
from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from scanroom.grading.bundle import load_bundle
from scanroom.grading.runners import NARROW_WEIGHTS, keras_network, load_model, onnx_network
from scanroom.training import train as training
from scanroom.training.evaluate import evaluate
from scanroom.training.layouts import read_dataset
from scanroom.training.recipe import Architecture, Recipe
from scanroom.training.train import train
from tests.fixtures.training import painted, write_patch_table, write_tiff

keras = pytest.importorskip("keras")
onnx = pytest.importorskip("onnx")

from scanroom.training import fit, networks  # noqa: E402
from scanroom.training.export import export_int8  # noqa: E402
from scanroom.training.familiarity import with_features  # noqa: E402

QUICK = Recipe(
    licence="CC BY-NC",
    crop_px=32,
    window_px=64,
    batch_size=16,
    steps=60,
    learning_rate=0.01,
    pretrained=False,
    augment_colour=False,
    migrate=False,
)


@pytest.fixture(scope="module", autouse=True)
def shallow_resnet():
    """The real layers, but one block a stage, and checkpoints that a short run reaches."""
    with pytest.MonkeyPatch.context() as patch:
        shallow = networks.Design(lambda x: networks._resnet(x, (1, 1, 1), False), None)
        patch.setitem(networks.DESIGNS, Architecture.RESNET18, shallow)
        patch.setattr(fit, "CHECKPOINT_S", 0)
        yield


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    kinds = [("stroma", "benign"), ("G4", "G4")]
    rows = [(*kind, f"s{slide}", "lab", 1.4) for slide in range(10) for kind in kinds]
    return write_patch_table(tmp_path_factory.mktemp("table"), rows)


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    """A model whose first run was interrupted, and the progress of its second."""
    out, seen = tmp_path_factory.mktemp("trained") / "model", []

    def interrupt(done):
        if done > 0.63:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(read_dataset(table), QUICK, out, interrupt)
    with pytest.raises(ScanroomError, match="not a model"):
        load_bundle(out)
    with pytest.raises(ScanroomError, match="unfinished run with other data or options"):
        train(read_dataset(table), replace(QUICK, steps=61), out)
    train(read_dataset(table), QUICK, out, seen.append)
    return out, seen


def test_an_interrupted_run_goes_on_from_its_checkpoint(trained):
    out, seen = trained
    assert len([done for done in seen if 0.02 < done < 1]) == 20
    assert {file.name for file in out.iterdir()} == {
        "model.json",
        "model.onnx",
        "model.keras",
        "card.md",
    }


def test_the_int8_model_learned_from_partial_labels(trained, table):
    result = evaluate(read_dataset(table), load_model(trained[0], runner="onnx"))
    assert (result["qwk"], result["cancer_auc"]) == (1, 1)


def test_the_card_says_what_could_not_be_calibrated(trained):
    assert "Confidence was not calibrated" in load_bundle(trained[0]).card


def test_a_finished_model_is_never_overwritten(trained, table):
    with pytest.raises(ScanroomError, match="already holds a model"):
        train(read_dataset(table), QUICK, trained[0])


def test_data_without_tumour_is_refused(patch_table, tmp_path):
    dataset = read_dataset(patch_table([("stroma", "benign", "s", "", 1)]))
    with pytest.raises(ScanroomError, match="no labelled tumour"):
        train(dataset, QUICK, tmp_path / "out")


def test_fine_tuning_changes_weights_and_keeps_the_licence(trained, tmp_path, monkeypatch):
    base, gentle = trained[0], training.fine_tuning
    monkeypatch.setattr(training, "fine_tuning", lambda b: replace(gentle(b), crop_px=32))
    rgb = np.hstack([painted("stroma", 128), painted("G4", 128)])
    regions = [Region(box(0, 0, 128, 128), "stroma"), Region(box(128, 0, 256, 128), "G5")]
    slide = AnnotatedSlide(write_tiff(tmp_path / "a.tiff", rgb), "a.tiff", 1.4, regions)
    spec = training.fine_tune(base, [slide], tmp_path / "tuned", "tuned", steps=4)
    before, after = (
        keras_network(folder / "model.keras")[0](painted("G4")[None])[0].mean(axis=(0, 1, 2))
        for folder in (base, tmp_path / "tuned")
    )
    assert after[4] - after[3] > before[4] - before[3]
    assert (spec.name, spec.licence) == ("tuned", "CC BY-NC")


def test_compare_trains_what_is_missing_and_lists_every_model(
    trained, table, tmp_path, monkeypatch
):
    monkeypatch.setattr(commands, "Recipe", lambda **chosen: replace(QUICK, **chosen))
    (tmp_path / "resnet18-1.4").symlink_to(trained[0])
    options = "--architecture resnet18 --scale 1.4 --scale 2.8 --steps 1 --no-pretrained --json"
    arguments = ["compare", str(table), "--out", str(tmp_path), *options.split()]
    rows = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert [(row["um_per_px"], row["steps"]) for row in rows] == [(1.4, 60), (2.8, 1)]
    assert rows[0]["validation"]["qwk"] == 1


def test_no_two_products_of_a_graph_marked_narrow_overflow_16_bits(trained):
    for bundle in (load_bundle(trained[0]), load_bundle(None)):
        model = onnx.load(bundle.onnx)
        assert NARROW_WEIGHTS in [each.key for each in model.metadata_props]
        tensors = map(onnx.numpy_helper.to_array, model.graph.initializer)
        largest = max(np.abs(each.astype(int)).max() for each in tensors if each.dtype == np.int8)
        assert 2**14 < 2 * 255 * largest < 2**15


@pytest.mark.parametrize(
    "architecture", [Architecture.RESNET50, Architecture.VGG16, Architecture.NASNET_MOBILE]
)
def test_the_int8_graph_follows_keras_and_sees_no_further_than_its_context(architecture, tmp_path):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (1, 128, 128, 3), np.uint8)
    keras.utils.set_random_seed(0)
    network = networks.build_network(architecture, pretrained=False)
    head = network.get_layer("logits")
    head.kernel.assign(rng.normal(size=head.kernel.shape))
    network, _ = with_features(network, images)
    context_px = export_int8(network, images, tmp_path / "model.onnx")
    run = onnx_network(tmp_path / "model.onnx")
    margin = context_px // 16

    def inner(cells):
        return keras.ops.convert_to_numpy(cells)[:, margin:-margin, margin:-margin]

    block = rng.integers(0, 256, (1, 2 * context_px + 16, 2 * context_px + 80, 3), np.uint8)
    exact, wholes = inner(network(block)["logits"]), run(block)
    assert np.abs(inner(wholes[0]) - exact).mean() < 0.1 * np.abs(exact).mean()
    for whole, cut in zip(wholes, run(block[:, :, 32:-32]), strict=True):
        assert inner(whole)[:, :, 2:3] == pytest.approx(inner(cut), abs=1e-6)
