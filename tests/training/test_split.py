from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanroom.errors import ScanroomError
from scanroom.training import split as splitting
from scanroom.training.labels import LABELS
from scanroom.training.patches import Origin, Patch
from scanroom.training.recipe import Part
from scanroom.training.split import split_patches


@pytest.fixture(autouse=True)
def few_shuffles(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_SHUFFLES", 400)


def patch(label, slide="", patient="", site="", part=None):
    return Patch("a.png", LABELS[label], Origin(slide, patient, site, part))


def test_every_class_lands_within_five_points_of_seventy_percent():
    patches = [
        patch(label, f"s{slide}")
        for slide in range(60)
        for number, label in enumerate(("stroma", "normal", "G3", "G4", "G5"))
        for _ in range((slide * 7 + number * 3) % 11)
    ]
    split = split_patches(patches)
    assert split.warning is None
    for label in {each.label for each in patches}:
        sides = [part for p, part in zip(patches, split.parts, strict=True) if p.label == label]
        assert 0.65 <= sides.count(Part.TRAIN) / len(sides) <= 0.75
        assert set(sides) == set(Part)


def test_a_class_from_one_patient_is_trained_on_and_the_miss_is_stated():
    split = split_patches([patch("G5", "only")] + [patch("G3", f"s{n}") for n in range(10)])
    assert split.parts[0] is Part.TRAIN
    assert "No split" in split.warning
    assert "G5 100%" in split.warning


names = st.sampled_from(["", *"abcdefgh"])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(list(LABELS)), names, names), min_size=1, max_size=25))
def test_no_patient_and_no_slide_is_on_two_sides(rows):
    sides = defaultdict(set)
    parts = split_patches([patch(*row) for row in rows]).parts
    for (_, slide, patient), part in zip(rows, parts, strict=True):
        for key in [("slide", slide)] * bool(slide) + [("patient", patient)] * bool(patient):
            sides[key].add(part)
    assert all(len(each) == 1 for each in sides.values())
    assert Part.TRAIN in parts


def test_a_site_without_slide_names_stays_whole():
    patches = [patch("G3", site="x")] * 9 + [patch("G3", f"s{n}") for n in range(20)]
    assert len(set(split_patches(patches).parts[:9])) == 1


def test_the_users_own_split_is_kept_unless_it_leaks():
    chosen = [patch("G3", "a", part=Part.TEST), patch("G3", "a"), patch("G3", "b")]
    assert split_patches(chosen).parts == [Part.TEST, Part.TEST, Part.TRAIN]
    with pytest.raises(ScanroomError, match="both test and train"):
        split_patches(
            [patch("G3", "a", "p", part=Part.TEST), patch("G4", "b", "p", "", Part.TRAIN)]
        )


def test_the_only_benign_slide_and_the_only_cancer_both_train():
    split = split_patches([patch("benign", "a"), patch("G4", "b")])
    assert split.parts == [Part.TRAIN, Part.TRAIN]
    assert split.warning
