import io
import shutil
import sqlite3
import threading
import weakref
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from scanroom.app.pyramid import Pool, Pyramid
from scanroom.slides import Slide
from tests.fixtures.store import admit_slide


@pytest.fixture
def biopsy(shared, tmp_path, database):
    path = tmp_path / "patient-name.tiff"
    shutil.copy(shared / "prostate" / "radboud-biopsy-43.tiff", path)
    admit_slide(database, path)
    return path


def pixels(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)), float)


def test_tiles_match_those_of_openslides_own_deep_zoom(biopsy):
    from openslide import OpenSlide
    from openslide.deepzoom import DeepZoomGenerator

    ours = Pyramid(biopsy, None, None)
    theirs = DeepZoomGenerator(OpenSlide(biopsy), tile_size=256, overlap=0)
    for level in range(8, theirs.level_count):
        columns, rows = theirs.level_tiles[level]
        for place in ((columns // 2, rows // 2), (columns - 1, rows - 1)):
            expected = np.asarray(theirs.get_tile(level, place), float)
            assert np.abs(pixels(ours.tile(level, *place)) - expected).mean() < 6
        assert ours.tile(level, columns, 0) is ours.tile(level, 0, rows) is None
    assert ours.tile(theirs.level_count, 0, 0) is None


def test_a_slide_without_a_pixel_size_is_shown_without_a_scale(shared, database, client_as):
    admit_slide(database, shared / "formats" / "aperio-jpeg2000-no-mpp.svs")
    client = client_as("technician")
    assert client.get("/slides/1/source").json["mpp"] is None
    assert pixels(client.get("/slides/1/tiles/8/0/0").data).std() > 5


def test_a_rescan_is_never_shown_in_place_of_the_scan(biopsy, shared, client_as):
    client = client_as("technician")
    assert client.get("/slides/1/tiles/8/0/0").status_code == 200
    shutil.copy(shared / "prostate" / "valencia-biopsy-benign.tiff", biopsy)
    assert client.get("/slides/1/tiles/8/0/0").status_code == 410


def test_after_a_fault_the_file_is_opened_afresh_and_never_named(biopsy, client_as, monkeypatch):
    client, read, broken = client_as("technician"), Slide.read, []

    def first_handle_fails(slide, *region):
        broken.append(slide)
        if slide is broken[0]:
            raise OSError(f"{biopsy}: stale file handle")
        return read(slide, *region)

    monkeypatch.setattr(Slide, "read", first_handle_fails)
    refused = client.get("/slides/1/tiles/8/0/0")
    assert refused.status_code == 503 and "patient-name" not in refused.text
    assert client.get("/slides/1/tiles/8/0/0").status_code == 200


def test_a_pass_serves_one_user_one_slide_until_anything_changes(biopsy, app, client, client_as):
    checked = []
    app.before_request(lambda: checked.append(True))
    viewer, reader = client_as("technician"), client_as("reader")
    first, second = (viewer.get("/slides/1/tiles/9/0/0") for _ in range(2))
    assert len(checked) == 1
    assert first.data == second.data and sorted(first.headers) == sorted(second.headers)
    assert [other.get("/slides/1/tiles/9/0/0").status_code for other in (client, reader)] == [
        302,
        403,
    ]
    assert viewer.get("/slides/2/tiles/9/0/0").status_code == 404

    cookie = viewer.get_cookie(app.config["SESSION_COOKIE_NAME"])
    viewer.post("/sign-out")
    viewer.set_cookie(cookie.key, cookie.value)
    assert viewer.get("/slides/1/tiles/9/0/0").status_code == 302


def test_a_pass_runs_out_by_itself(biopsy, client_as, settings, monkeypatch):
    monkeypatch.setattr("scanroom.app.tile_passes.PASS_S", 0)
    viewer = client_as("technician")
    assert viewer.get("/slides/1/tiles/9/0/0").status_code == 200
    with closing(sqlite3.connect(settings.data / "scanroom.db")) as elsewhere, elsewhere:
        elsewhere.execute("DELETE FROM tokens")
    assert viewer.get("/slides/1/tiles/9/0/0").status_code == 302


class Handle:
    pass


def test_the_pool_lets_go_of_the_least_recently_used():
    pool = Pool(capacity=2)
    held = [weakref.ref(pool.get(key, 1, Handle)) for key in "abac"]
    assert held[0]() is held[2]() is not None and held[1]() is None


def test_the_pool_lets_go_of_idle_slides():
    closed = threading.Event()
    pool = Pool(idle_s=0.02)
    weakref.finalize(pool.get("a", 1, Handle), closed.set)
    assert closed.wait(30)
