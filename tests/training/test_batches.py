import numpy as np
import pytest

from scanroom.grading.classes import TissueClass
from scanroom.training import augment
from scanroom.training.batches import Batches, draw_chances
from scanroom.training.cache import PatchCache
from scanroom.training.labels import LABELS
from scanroom.training.loading import load
from scanroom.training.patches import Origin, Patch, PatchImage
from scanroom.training.recipe import Recipe
from tests.fixtures.training import painted


def patch(label, slide="", site=""):
    return Patch("a.png", LABELS[label], Origin(slide, site=site))


@pytest.mark.parametrize(
    ("configuration", "expected"),
    [(0, (62, 73, 106)), (1, (95, 78, 62)), (2, (172, 216, 172))],
)
def test_the_papers_colour_configurations_follow_its_table(configuration, expected):
    grey, rng = np.full((1, 1, 3), 128, np.uint8), np.random.default_rng(0)
    draws = np.array([augment.paper_colours(grey, configuration, rng)[0, 0] for _ in range(200)])
    assert draws.mean(axis=0) == pytest.approx(expected, abs=1.5)
    assert (draws.std(axis=0) > 1).all()


def test_a_rare_class_and_a_small_slide_are_not_drowned():
    chances = draw_chances([patch("G3", "large")] * 100 + [patch("G3", "small"), patch("G4", "x")])
    assert chances[:100].sum() == pytest.approx(10 * chances[100])
    assert chances[101] == pytest.approx(0.5, abs=0.05)


def test_each_tile_of_a_mosaic_goes_with_its_own_label_and_batches_repeat(tmp_path):
    images = [PatchImage(patch(key), painted(key), 1.0) for key in ("stroma", "G5")]
    cache = PatchCache(images, 1.4, tmp_path / "cache")
    batches = Batches(cache, [0, 1], Recipe(crop_px=32, augment_colour=False), cell_px=16)
    mosaics, targets = batches[3]
    reds = mosaics[:, 16::32, 16::32, 0].ravel()
    assert ((reds < 150) == (targets[:, TissueClass.G5] == 1)).all()
    assert 0 < (reds < 150).sum() < len(reds)
    assert (batches[3][0] == mosaics).all()
    assert (batches[4][0] != mosaics).any()


def test_several_processes_load_the_same_batches_in_the_same_order(tmp_path):
    images = [PatchImage(patch(key), painted(key), 1.0) for key in ("stroma", "G5")]
    batches = Batches(PatchCache(images, 1.4, tmp_path / "cache"), [0, 1], Recipe(crop_px=32), 16)
    loaded = [mosaics for mosaics, _ in load(batches, range(3, 10), processes=2)]
    assert np.array_equal(loaded, [batches[step][0] for step in range(3, 10)])
