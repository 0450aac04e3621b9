import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, func, select, true

from scanroom.errors import ScanroomError
from scanroom.store.accounts import create_user
from scanroom.store.annotations import annotated_slides, edits, ground_truth, layers, timing
from scanroom.store.annotations.label_sets import Label, by_meaning, label_sets, save_label_set
from scanroom.store.tables.annotations import RegionEdit
from scanroom.store.tables.scans import Result, Scan
from tests.fixtures.annotations import fill_layer, saved_regions, square


@pytest.fixture
def ada(database):
    with database.write() as session:
        return create_user(session, "ada", ["pathologist"])


@pytest.fixture
def ben(database):
    with database.write() as session:
        return create_user(session, "ben", ["pathologist"])


def edit(edit_id, base=None, key="r", side=None, settles=(), drawing_s=0, **change):
    if side:
        change["geometry"] = square(0, 0, side).geometry.__geo_interface__
    fields = {"base": base, "key": key, "settles": settles, "drawing_s": drawing_s}
    return {"id": edit_id, "action": "drawn", "change": change, **fields}


@pytest.fixture
def save(database, annotatable, ada):
    """Saves edits as the page does, and returns the answer that a new browser would get."""

    def send(*sent):
        sound, refused = edits.read_edits(sent)
        with database.write() as session:
            layer = layers.layer_to_edit(session, annotatable, ada.id)
            refused |= edits.apply_edits(session, layer, sound)
            return json.loads(layers.changes_json(session, layer, 0, refused))

    return send


class TestOnEachDatabase:
    @pytest.fixture
    def settings(self, settings_on_each_database):
        return settings_on_each_database

    def test_an_edit_over_an_unseen_one_is_marked_until_it_is_settled(self, save, session):
        save(edit("a", side=10), edit("b", "a", label="G3"))
        (region,) = save(edit("c", "a", label="G4"), edit("d", "c", name="apex"))["regions"]
        assert (region["label"], region["name"], region["rivals"]) == ("G4", "apex", [2])
        layer = session.scalar(select(layers.Layer))
        assert edits.history(session, layer, key="r", version=2)[0]["label"] == "G3"
        assert save(edit("e", "d", settles=[2]))["regions"][0]["rivals"] == []

    def test_added_regions_start_their_history_and_can_be_edited(
        self, save, database, session, annotatable, ada
    ):
        fill_layer(database, annotatable, ada, [square(0, 0, n, name=f"#{n}") for n in (1, 2)])
        first, _ = save()["regions"]
        save(edit("a", first["edit_id"], first["key"], label="G5"))
        versions = edits.history(session, session.scalar(select(layers.Layer)))
        assert [(one["name"], one["label"], one["version"]) for one in versions] == [
            ("#1", "G5", 2),
            ("#2", "G3", 1),
            ("#1", "G3", 1),
        ]
        assert save()["regions"][0]["rivals"] == []

    def test_browsers_saving_at_once_lose_no_edit(self, save):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: save(edit(f"e{n}", key=f"r{n % 4}", side=n + 1)), range(12)))
        answer = save()
        assert answer["revision"] == 12
        assert [(one["version"], one["rivals"]) for one in answer["regions"]] == [(3, [1, 2])] * 4
        assert [one["number"] for one in answer["regions"]] == [1, 2, 3, 4]

    def test_timing_compares_the_two_ways_on_one_slide(self, save, database, annotatable, ada, ben):
        save(edit("a", side=9, drawing_s=20), edit("b", key="s", side=9, drawing_s=10))
        fill_layer(database, annotatable, ben, [square(0, 0, 9, suggested=True)], "model")
        with database.write() as session:
            session.add(Result(scan_id=annotatable, document={"qc": {"tissue_mm2": 4}}, folders={}))
            timing.add_working_time(session, annotatable, ada.id, 200)
            timing.add_working_time(session, annotatable, ben.id, 50)
            comparison = timing.compare(timing.layer_times(session, true()))
        assert comparison.by_mode == {
            "Manual": timing.Medians(1, 200, 30, 50, 15),
            "Model-assisted": timing.Medians(1, 50, 0, 12.5, None),
        }
        assert (comparison.paired_slides, comparison.paired_ratio) == (1, 0.25)


def test_an_edit_sent_twice_counts_once(save):
    first = edit("a", side=10, drawing_s=2.5)
    save(first, edit("b", "a", label="G4"))
    (region,) = save(first)["regions"]
    assert (region["version"], region["label"], region["drawing_s"]) == (2, "G4", 2.5)


def test_two_browsers_making_the_same_change_do_not_conflict(save):
    answer = save(edit("a", side=10), edit("b", "a", label="G4"), edit("c", "a", label="G4"))
    assert answer["regions"][0]["rivals"] == []


def test_work_on_a_region_deleted_elsewhere_brings_it_back(save):
    answer = save(edit("a", side=10), edit("b", "a", deleted=True), edit("c", "a", side=20))
    assert (answer["regions"][0]["deleted"], answer["regions"][0]["rivals"]) == (False, [2])


def test_a_bad_edit_is_refused_alone(save):
    empty = edit("a", geometry={"type": "Polygon", "coordinates": []})
    answer = save(empty, edit("b", key="never", label="G3"), "junk", edit("c", side=5))
    assert set(answer["refused"]) == {"a", "b", "None"}
    assert [region["label"] for region in answer["regions"]] == ["unknown"]


def test_a_self_crossing_outline_is_stored_valid(save, database, annotatable, ada):
    save(edit("a", geometry={"type": "Polygon", "coordinates": [[[0, 0], [8, 8], [8, 0], [0, 8]]]}))
    (region,) = saved_regions(database, annotatable, ada)
    assert (region.geometry.is_valid, region.geometry.area) == (True, 32)


def test_deleting_a_scan_takes_its_history_along(save, database):
    save(edit("a", side=5))
    with database.write() as session:
        session.execute(delete(Scan))
        assert session.scalar(select(func.count(RegionEdit.id))) == 0


def test_imported_layers_are_not_timed(database, session, annotatable, ada):
    fill_layer(database, annotatable, ada, [square(0, 0, 9)], "imported")
    assert timing.layer_times(session, true()) == []


def test_a_label_set_says_what_its_labels_count_as(session):
    save_label_set(
        session, "Mine", [Label("Cribriform", "#FF0000", "G4"), Label("Nerve", "#000000", None)]
    )
    regions = [square(0, 0, 1, name) for name in ("cribriform", "Nerve", "Gleason 5", "gp3")]
    assert [one.label for one in by_meaning(session, regions)] == ["G4", "Nerve", "G5", "G3"]
    save_label_set(session, "Ours", [Label("Nerve", "#000000", None)], replaces="Mine")
    assert list(label_sets(session)) == ["Gleason", "Ours"]


@pytest.mark.parametrize(
    ("name", "labels", "cause"),
    [
        ("gleason", [("a", None)], "already a label set"),
        ("B", [], "1 to 100"),
        ("B", [("a", None), ("A ", None)], "listed twice"),
        ("B", [("G3", "G4")], "counts as G3 wherever"),
        ("B", [("Cribriform", "G5")], "counts as G4 in the set A"),
    ],
)
def test_a_label_set_that_would_mislead_is_refused(session, name, labels, cause):
    save_label_set(session, "A", [Label("Cribriform", "#ff0000", "G4")])
    with pytest.raises(ScanroomError, match=cause):
        save_label_set(session, name, [Label(text, "#000000", means) for text, means in labels])


def areas(slides):
    (slide,) = slides
    return sorted((region.label, region.geometry.area) for region in slide.regions)


def test_training_gets_tissue_labels_without_overlap(database, session, annotatable, ada):
    drawn = [square(0, 0, 10, "Gleason 3"), square(0, 0, 4, "G4"), square(5, 5, 2, "Not assessed")]
    notes = [square(0, 0, 8, "nerve"), square(20, 0, 3, "Normal", suggested=True)]
    fill_layer(database, annotatable, ada, drawn + notes)
    checked = [("G3", 80), ("G4", 16)]
    assert areas(annotated_slides(session, ["Ada"], suggested=False)) == checked
    assert areas(annotated_slides(session, ["ada"], suggested=True)) == [*checked, ("normal", 9)]
    with pytest.raises(ScanroomError, match="Choose: ada, consensus"):
        annotated_slides(session, ["eve"], suggested=True)


def test_consensus_is_a_layer_that_a_new_vote_replaces(database, annotatable, ada, ben):
    ids = [
        fill_layer(database, annotatable, ada, [square(0, 0, 10, "Gleason 4")]),
        fill_layer(database, annotatable, ben, [square(5, 0, 10, "G4")]),
    ]
    with database.write() as session:
        scan = session.get(Scan, annotatable)
        for _ in range(2):
            assert ground_truth.extract_consensus(session, scan, ids, unanimous=True) == 1
        for names in (["consensus"], ["ada", "ben"]):
            assert areas(annotated_slides(session, names, suggested=False)) == [("G4", 50)]
        (pair,) = ground_truth.agreement(session, scan, ids).pairs
    assert [(one["label"], one["dice"]) for one in pair["labels"]] == [("Gleason 4", 0.5)]
    assert [one.label for one in saved_regions(database, annotatable, None)] == ["Gleason 4"]
