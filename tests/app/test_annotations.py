import io
import secrets

import numpy as np
import pytest
from PIL import Image

from scanroom.annotations import Format, dump_annotations, parse_annotations, read_annotations
from scanroom.slides.synthetic import draw_slide, write_slide
from tests.fixtures.annotations import fill_layer, saved_regions, square
from tests.fixtures.store import admit_slide
from tests.slides.vendor_files import write_mrxs

JSON = {"Accept": "application/json"}


@pytest.fixture
def url(annotatable):
    return f"/slides/{annotatable}/annotations"


def test_public_files_round_trip_through_a_layer(shared, client_as, url):
    for path in sorted((shared / "annotations").glob("*/*")):
        client, before = client_as("pathologist"), read_annotations(path)
        answer = client.post(f"{url}/import?name={path.name}", data=path.read_bytes()).json
        assert len(answer["added"]) == len(before)
        assert "off this slide" in answer["warning"]
        for kind in Format:
            data = client.get(f"{url}/{client.user.id}/export/{kind}").data
            after = parse_annotations(data, f"a{kind.suffix}")
            assert [one.label for one in after] == [one.label for one in before]
            for old, new in zip(before, after, strict=True):
                assert new.geometry.symmetric_difference(old.geometry).area < 1e-3


def test_a_mask_covers_the_slide(client_as, database, annotatable, url):
    client = client_as("pathologist", username="ada")
    fill_layer(database, annotatable, client.user, [square(10, 20, 30, "Gleason 5")])
    answer = client.get(f"{url}/{client.user.id}/export/mask")
    assert "core.ada.png" in answer.headers["Content-Disposition"]
    mask = np.asarray(Image.open(io.BytesIO(answer.data)))
    assert (mask.shape, (mask == 5).sum(), mask[20, 10]) == ((1024, 2048), 900, 5)


def test_a_file_that_is_no_annotation_is_refused_by_name(client_as, url):
    answer = client_as("pathologist").post(f"{url}/import?name=a.xml", data="hi", headers=JSON)
    assert (answer.status_code, answer.json["error"][:20]) == (400, "a.xml: it is not XML")


def test_only_its_owner_changes_a_layer_but_colleagues_may_copy_it(
    client_as, database, annotatable, url
):
    ada, ben = client_as("pathologist"), client_as("pathologist")
    ada.post(f"{url}/import?name=a.json", data=dump_annotations([square(0, 0, 9)], Format.QUPATH))
    for owner_id in (ada.user.id, 0):
        assert ben.post(f"{url}/{owner_id}", json={"edits": []}).status_code == 403
    assert ben.post(f"{url}/{ada.user.id}/copy").status_code == 200
    assert saved_regions(database, annotatable, ben.user) == [square(0, 0, 9)]
    assert client_as("technician").get(f"{url}/{ada.user.id}").status_code == 403


def test_an_ungraded_slide_has_no_model_regions(client_as, url):
    answer = client_as("pathologist").post(f"{url}/model", headers=JSON)
    assert "has not been graded" in answer.json["error"]


def test_the_timing_page_and_its_table_list_a_layer(client_as, database, annotatable, url):
    client = client_as("pathologist", username="ada")
    assert "Nothing has been annotated" in client.get("/annotations").text
    fill_layer(database, annotatable, client.user, [square(0, 0, 9)])
    assert client.post(f"{url}/time", json={"seconds": 42}).status_code == 204
    assert client.post(f"{url}/time", json={"seconds": -1}).status_code == 400
    assert "42 s" in client_as("coordinator").get("/annotations").text
    assert ",ada,Manual,1,1,0.0,42.0," in client.get("/annotations/timing.csv").text


def test_a_refused_label_set_keeps_what_was_typed(client_as, url):
    client = client_as("pathologist")
    form = {"label": ["<b>Cribriform", ""], "colour": ["#ff0000"] * 2, "meaning": ["G4", ""]}
    refused = client.post("/annotations/labels", data={"name": "Gleason", **form})
    assert refused.status_code == 400
    assert "&lt;b&gt;Cribriform" in refused.text
    client.post("/annotations/labels", data={"name": "Variants", **form})
    assert "Variants" in client.get(url).text
    client.post("/annotations/labels/delete", data={"replaces": "Variants"})
    assert "Variants" not in client.get(url).text


def test_fine_tuning_names_the_slides_it_leaves_out_unless_they_are_hidden(
    client_as, database, annotatable, tmp_path, monkeypatch
):
    client = client_as("pathologist", username="ada")
    form = {"name": "tuned", "base": "starter", "layer": "ada"}
    gone = admit_slide(database, write_slide(tmp_path / "gone.tiff", seed=2, height_px=256))
    fill_layer(database, gone, client.user, [square(0, 0, 9)])
    (tmp_path / "gone.tiff").unlink()
    refusal = client.post("/models/fine-tune", data=form, headers=JSON).json["error"]
    assert refusal.startswith(f"Slide {gone} is annotated, but its file is gone.")

    fill_layer(database, annotatable, client.user, [square(0, 0, 9)])
    page = client.post("/models/fine-tune", data=form, follow_redirects=True).text
    assert "Left out. gone.tiff: its file is gone." in page
    monkeypatch.setattr("scanroom.app.scans.hidden_scans", lambda *_: {gone})
    page = client.post("/models/fine-tune", data=form, follow_redirects=True).text
    assert ("Fine-tuning is queued" in page, "gone.tiff" in page) == (True, False)


def test_qupaths_origin_outlasts_an_mrxs_file(client_as, database, process_slide, tmp_path):
    path = write_mrxs(tmp_path / "a.mrxs", draw_slide(0, 1024, 768, 0.5, "g3"), (2, 1))
    scan_id, client = process_slide(path), client_as("pathologist")
    fill_layer(database, scan_id, client.user, [square(600, 300, 9)])
    path.unlink()
    exported = client.get(f"/slides/{scan_id}/annotations/{client.user.id}/export/qupath").json
    assert exported["origin_px"] == [512, 256]
    assert min(exported["features"][0]["geometry"]["coordinates"][0]) == [88, 44]


def test_a_shape_is_sent_back_only_to_a_browser_that_may_lack_it(client_as, url):
    client = client_as("pathologist")

    def shapes_sent(since, **change):
        edit = {"id": secrets.token_hex(4), "key": "r", "action": "drawn", "change": change}
        answer = client.post(f"{url}/{client.user.id}?since={since}", json={"edits": [edit]})
        return ["geometry" in region for region in answer.json["regions"]]

    assert shapes_sent(0, geometry=square(0, 0, 9).geometry.__geo_interface__) == [True]
    assert shapes_sent(1, label="G4") == [False]
    assert shapes_sent(0, label="G5") == [True]
