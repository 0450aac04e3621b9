import numpy as np
import pytest

from scanroom.grading.classes import TissueClass
from scanroom.grading.images import ImageCall
from scanroom.grading.spec import ModelSpec
from scanroom.training.calibrate import calibrate, can_calibrate
from scanroom.training.patches import Origin, Patch

SPEC = ModelSpec(name="m", licence="x", um_per_px=1.4, window_px=160, cell_px=16, context_px=0)


def judged(pairs):
    return [
        (Patch("", frozenset({TissueClass(true)}), Origin()), ImageCall(0, logits, logits, 1))
        for true, logits in pairs
    ]


@pytest.mark.parametrize("overconfidence", [1, 2.5])
def test_the_temperature_undoes_overconfidence(overconfidence):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 5)).astype(np.float32)
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    spec = calibrate(SPEC, judged(zip(truth, logits * overconfidence, strict=True)))
    assert spec.temperature == pytest.approx(overconfidence, rel=0.12)


def test_a_pattern_that_is_confidently_overcalled_gets_a_higher_floor():
    sure = 9 * np.eye(5, dtype=np.float32)
    right = [(each, sure[each]) for each in range(5) for _ in range(100)]
    floors = calibrate(SPEC, judged([*right, *[(3, sure[4])] * 8])).floors
    assert floors.g5.confidence > floors.g4.confidence + 0.25


def test_a_validation_set_without_tumour_is_not_fitted():
    assert not can_calibrate(judged([(0, np.zeros(5))] * 100))
