import cv2
import h5py
import numpy as np
import pytest
from sklearn.decomposition import PCA

from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block
from scanroom.grading.runners import onnx_network
from scanroom.learning import dense, vgg16
from scanroom.learning.basis import Basis
from scanroom.learning.features import load_describer, write_describer
from scanroom.learning.prepare import prepare
from scanroom.learning.prepared import NONE
from scanroom.learning.recipe import Recipe
from scanroom.learning.tissue import Tissue
from scanroom.slides import Box, Mask, slide_from_array


def by_cell(prepared):
    return prepared.features(np.argsort(prepared.cells)).astype(float)


def test_the_file_holds_64_features_for_each_16_um_of_tissue(taught_slide):
    with h5py.File(taught_slide.prepared.path) as file:
        count, width = file["features"].shape
    assert width == 64
    assert count * 16**2 / 1e6 == pytest.approx(taught_slide.mask.area_mm2, rel=0.08)


def test_the_size_of_blocks_hardly_changes_a_result(taught_slide, monkeypatch, tmp_path):
    monkeypatch.setattr(dense, "BLOCK_CELLS", 150)
    whole = taught_slide.prepared
    cut = prepare(
        taught_slide.slide, taught_slide.mask, taught_slide.describer, tmp_path / "cut.h5"
    )
    assert sorted(cut.cells) == sorted(whole.cells)
    assert np.abs(by_cell(cut) - by_cell(whole)).mean() < 0.03 * np.abs(by_cell(whole)).mean()


def test_rotations_differ_from_a_superpixel_but_resemble_it_more_than_any_other(taught_slide):
    prepared = taught_slide.prepared
    numbers = np.random.default_rng(0).choice(len(prepared.cells), 12, replace=False)
    turned = taught_slide.describer.turned(
        taught_slide.slide, prepared, prepared.cells[numbers].tolist()
    )
    distances = np.linalg.norm(
        turned[:, :, None].astype(float) - prepared.features(numbers), axis=3
    )
    assert (distances.argmin(axis=2) == np.arange(12)[:, None]).all()
    assert distances.min() > 0


def test_tissue_that_could_not_be_decoded_gets_no_superpixel(taught_slide, tmp_path):
    slide = slide_from_array(taught_slide.slide.read(256, 224, 256, 128, 1), 1)
    slide._damaged.add(Box(0, 0, 64, 128))
    everything = Mask(np.ones((128, 256), bool), 1)
    numbers = prepare(slide, everything, taught_slide.describer, tmp_path / "a.h5").numbers
    assert (numbers[:, :4] == NONE).all()
    assert (numbers[:, 4:] != NONE).all()


def test_a_slide_with_no_usable_tissue_is_refused_by_name(taught_slide):
    with pytest.raises(ScanroomError, match=r"two\.tiff: QC found no usable tissue"):
        Tissue.find(taught_slide.slide, Mask(np.zeros((10, 20), bool), 64), 16)


def test_a_block_that_reaches_past_the_slide_has_no_superpixels_there(taught_slide):
    assert (taught_slide.prepared.number_map(Block(-9, -9, -2, 3)) == NONE).all()


@pytest.mark.parametrize("size_um", [0, 7, 500, float("nan")])
def test_an_unreasonable_superpixel_size_is_refused(size_um):
    with pytest.raises(ScanroomError, match="from 8 to 128"):
        Recipe(size_um)


def test_the_basis_finds_the_same_components_as_scikit_learn():
    random = np.random.default_rng(0)
    raw = random.normal(size=(600, 300)) * 0.95 ** np.arange(300) @ random.normal(size=(300, 300))
    ours = Basis.fit(raw.astype(np.float32)).project(raw.astype(np.float32))
    theirs = PCA(64, svd_solver="full").fit_transform(raw)
    assert min(abs(np.corrcoef(ours[:, n], theirs[:, n])[0, 1]) for n in range(64)) > 0.98


@pytest.fixture
def vgg16_folder(tmp_path):
    """Weights that are VGG16's in layout, and pass each colour through, so the answer is known."""
    save_file = pytest.importorskip("safetensors.numpy").save_file
    pytest.importorskip("onnx")
    through = np.zeros((3, 3, 3, 3), np.float32)
    through[range(3), range(3), 1, 1] = 1
    weights = {"classifier.0.weight": np.eye(147, dtype=np.float32)}
    weights["classifier.0.bias"] = np.zeros(147, np.float32)
    for number in sum(vgg16.STAGES, ()):
        weights |= {
            f"features.{number}.weight": through,
            f"features.{number}.bias": through[0, 0, 0],
        }
    save_file(weights, tmp_path / "model.safetensors")
    return str(tmp_path)


def test_a_slide_is_prepared_and_turned_with_vgg16_from_a_folder(
    vgg16_folder, taught_slide, tmp_path
):
    slide = slide_from_array(taught_slide.slide.read(570, 240, 144, 128, 1), 1)
    mask = Mask(np.ones((128, 144), bool), 1)
    write_describer(tmp_path, Recipe(16, "vgg16", vgg16_folder), [Tissue.find(slide, mask, 16)], 1)
    describer = load_describer(tmp_path)
    prepared = prepare(slide, mask, describer, tmp_path / "a.h5")
    assert len(np.unique(by_cell(prepared), axis=0)) == 72
    assert len(np.unique(describer.turned(slide, prepared, [40])[0], axis=0)) == 3


def test_vgg16_describes_the_patch_round_each_superpixel(vgg16_folder, tmp_path):
    vgg16.write_network(vgg16_folder, tmp_path / "vgg16.onnx")
    rgb = np.zeros((320, 320, 3), np.uint8)
    rgb[98:108, 212:222] = 255  # The top right corner of the middle cell's 128 px patch.
    wanted = np.pad([[True]], 2)
    arguments = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB), np.full((40, 40), 4, np.uint8), wanted
    network = onnx_network(tmp_path / "vgg16.onnx")
    for turns, corner in ((0, [0, 6]), (1, [0, 0])):
        red = vgg16.describe(network, *arguments, turns).reshape(3, 7, 7)[0]
        assert np.argwhere(red).tolist() == [corner]
        assert red.max() == pytest.approx((255 - 123.675) / 58.395, rel=0.01)


def test_a_folder_without_vgg16_is_refused_with_a_remedy(tmp_path):
    pytest.importorskip("onnx")
    (tmp_path / "model.safetensors").write_text("not weights")
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(ScanroomError, match="not VGG16's weights"):
            vgg16.write_network(str(folder), tmp_path / "vgg16.onnx")
