import pytest

from benchmarks.servers import wait_for
from scanroom.watcher.events import Hints


@pytest.fixture
def hints(tmp_path):
    (tmp_path / "inbox").mkdir()
    hints = Hints(tmp_path / "inbox")
    hints.listen()
    yield hints
    hints.stop()


def is_heard(hints, path):
    hints.listen()  # As after every scan.
    path.write_text("A slide.")
    return str(path) in hints.take()


def test_a_folder_that_is_moved_in_is_listened_to(hints, tmp_path):
    (tmp_path / "batch").mkdir()
    batch = (tmp_path / "batch").rename(tmp_path / "inbox" / "batch")
    assert wait_for(lambda: is_heard(hints, batch / "a.svs"), 10, "an event")


def test_a_folder_that_is_deleted_and_made_again_is_listened_to(hints, tmp_path):
    (tmp_path / "inbox").rmdir()
    (tmp_path / "inbox").mkdir()
    assert wait_for(lambda: is_heard(hints, tmp_path / "inbox" / "a.svs"), 10, "an event")
