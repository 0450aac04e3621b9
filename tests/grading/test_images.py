import numpy as np
import pytest

from scanroom.grading.classes import TissueClass
from scanroom.grading.images import classify_image
from tests.fixtures.grading import PAINTS


@pytest.mark.parametrize(("shape", "mpp"), [((64, 64), 2), ((7, 300), 1.3), ((500, 411), 0.25)])
def test_an_image_of_any_size_and_scale_gets_its_label(paint_model, shape, mpp):
    for label in TissueClass:
        called = classify_image(np.full((*shape, 3), PAINTS[label.key], np.uint8), mpp, paint_model)
        assert called.label == label
        assert called.probabilities.sum() == pytest.approx(1)


def test_a_large_image_takes_its_main_pattern_though_most_of_it_is_benign(canvas, paint_model):
    image = canvas(1024, 1024).paint("stroma", 0, 0, 1024, 1024).paint("G4", 0, 0, 448, 448)
    assert classify_image(image.rgb, 2, paint_model).label == TissueClass.G4
