import numpy as np
import pytest

from scanroom.grading.migration import (
    Stains,
    colour_reference,
    density,
    fit_migration,
    histogram_intersection,
    stained,
    transmitted,
)

USUAL = [(0.65, 0.70, 0.29), (0.07, 0.99, 0.11)]
BLUE_AND_PALE = [(0.55, 0.45, 0.12), (0.09, 0.55, 0.12)]


def tissue(vectors, nuclei_share):
    rng = np.random.default_rng(0)
    nuclei = rng.random((320, 320)) < nuclei_share
    amounts = np.stack([np.where(nuclei, 1.6, 0.15), np.where(nuclei, 0.3, 0.9)], axis=-1)
    return transmitted((amounts * rng.uniform(0.8, 1.2, amounts.shape) @ vectors).astype("f4"))


@pytest.fixture(scope="module")
def reference():
    usual = tissue(USUAL, 0.2)
    return colour_reference(Stains.measure(usual), stained(usual))


def test_density_and_its_inverse_keep_every_level():
    levels = np.arange(256, dtype=np.uint8)[None]
    assert (transmitted(density(levels)) == levels).all()


def test_another_labs_colours_come_closer_in_every_channel(reference):
    other = tissue(BLUE_AND_PALE, 0.2)
    before = histogram_intersection(other, reference)
    after = histogram_intersection(fit_migration(stained(other), reference)(other), reference)
    assert all(after[channel] > before[channel] for channel in "rgb")
    assert sum(after.values()) > sum(before.values()) + 0.6


def test_a_slide_that_is_all_tumour_stays_as_dark_with_nuclei(reference):
    crowded = tissue(USUAL, 0.65)
    migrated = fit_migration(stained(crowded), reference)(crowded)
    assert np.abs(migrated.astype(int) - crowded).mean() < 5
    assert crowded.mean() < tissue(USUAL, 0.2).mean() - 20


def test_glass_stays_white_and_a_blank_slide_is_left_alone(reference):
    glass = np.full((20, 20, 3), 255, np.uint8)
    assert (fit_migration(stained(tissue(BLUE_AND_PALE, 0.2)), reference)(glass) == 255).all()
    assert (fit_migration(glass.reshape(-1, 3), reference)(glass - 5) == 250).all()


def test_a_small_sample_moves_colours_less_than_a_slide_does(reference):
    other = tissue(BLUE_AND_PALE, 0.2)
    by_patch, by_slide = (
        np.abs(fit_migration(stained(sample), reference)(other).astype(int) - other).mean()
        for sample in (other[:50], other)
    )
    assert 0 < by_patch < by_slide / 3
