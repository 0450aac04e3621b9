import numpy as np

from scanroom.grading.bundle import load_bundle
from scanroom.grading.images import classify_image
from scanroom.grading.runners import load_model
from scanroom.training.layouts import read_dataset


def test_the_starter_states_its_licence():
    bundle = load_bundle()
    assert "non-commercial" in bundle.spec.licence
    assert "non-commercial" in bundle.card


def test_prostate_is_familiar_to_the_starter_and_noise_and_the_wrong_stain_are_not(shared):
    model = load_model(device="cpu")
    image = read_dataset(shared / "patches" / "patches.csv").patches[0].read()
    noise = np.random.default_rng(0).integers(0, 256, image.rgb.shape, np.uint8)
    prostate, *others = (
        classify_image(np.ascontiguousarray(rgb), image.mpp, model).novelty
        for rgb in (image.rgb, noise, image.rgb[..., [1, 0, 2]])
    )
    assert prostate < model.spec.familiarity.threshold < min(others)
