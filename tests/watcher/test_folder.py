import os
import shutil

import pytest
from sqlalchemy import func, select

from scanroom.config import Specimen, State
from scanroom.config.settings import Folder, Settings
from scanroom.errors import Outage
from scanroom.slides.synthetic import write_slide
from scanroom.store import actions, ledger
from scanroom.store.erasure import erase
from scanroom.store.status import statuses
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan
from scanroom.watcher import examiner
from scanroom.watcher.folder import FolderWatch
from scanroom.watcher.tree import stamp_of
from tests.fixtures.store import run_jobs


class Room:
    """One watched folder, on a clock that the test moves. Files are examined in this process."""

    examine = staticmethod(examiner.examine)

    def __init__(self, settings, database):
        self.settings, self.database, self.now = settings, database, 0
        self.inbox = settings.folders[0].path
        self.restart()

    def start(self):
        pass

    def restart(self):
        folder = self.settings.folders[0]
        self.watch = FolderWatch(self.settings, self.database, folder, self, lambda: self.now)

    def wait(self, seconds=8):
        for _ in range(seconds):
            self.watch.scan()
            self.watch.admit_settled()
            self.now += 1
        return self.states()

    def slides(self):
        with self.database.engine.connect() as connection:
            return list(statuses(connection))

    def states(self):
        return [(slide.name, slide.state) for slide in self.slides()]

    def count(self, column):
        with self.database.read() as session:
            return session.scalar(select(func.count(column)))


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "inbox").mkdir()
    pattern = r"(?P<case>S\d+)_(?P<block>\w+)"
    folder = Folder(
        path=tmp_path / "inbox",
        scanner="GT450",
        specimen="Prostatectomy",
        priority=3,
        name_pattern=pattern,
    )
    return Settings(data=tmp_path / "inbox" / "data", folders=[folder])


@pytest.fixture
def room(settings, database):
    return Room(settings, database)


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    return [write_slide(folder / f"{seed}.tiff", seed=seed).read_bytes() for seed in (1, 2)]


def test_a_slide_waits_for_the_settle_time_whatever_its_own_time_says(room, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    os.utime(room.inbox / "a.tiff", (0, 0))
    assert room.wait(4) == [("a.tiff", "waiting")]
    assert room.wait(3) == [("a.tiff", "queued")]


def test_a_scan_takes_its_folders_settings_and_its_case_from_its_name(room, session, slides):
    (room.inbox / "2027" / "week 1").mkdir(parents=True)
    (room.inbox / "2027" / "week 1" / "s27_B2.TIFF").write_bytes(slides[0])
    room.wait()
    scan = session.get(Scan, 1)
    assert (scan.scanner, scan.specimen, scan.priority) == ("GT450", Specimen.PROSTATECTOMY, 3)
    assert (scan.case_name, scan.block) == ("s27", "B2")


def test_a_pixel_size_added_to_a_folder_serves_the_slide_that_was_held_for_it(room):
    write_slide(room.inbox / "a.tiff", seed=1, mpp=None)
    room.wait()
    run_jobs(room.settings, room.database)
    assert room.states() == [("a.tiff", "held")]
    folder = Folder(path=room.inbox, fallback_mpp=1)
    room.settings = room.settings.model_copy(update={"folders": (folder,)})
    room.restart()
    with room.database.write() as session:
        actions.retry(session, session.get(Scan, 1))
    run_jobs(room.settings, room.database)
    assert room.slides()[0].result["slide"]["mpp_source"] == "fallback"


@pytest.mark.parametrize(
    ("name", "shown"),
    [("前立腺 é.tiff", "前立腺 é.tiff"), (os.fsdecode(b"caf\xe9.tiff"), "caf\ufffd.tiff")],
)
def test_any_file_name_is_graded(room, slides, name, shown):
    (room.inbox / name).write_bytes(slides[0])
    room.wait()
    run_jobs(room.settings, room.database)
    assert room.states() == [(shown, "done")]


def test_a_copy_that_stalls_is_queued_only_when_whole(room, slides):
    for end in range(0, len(slides[0]), len(slides[0]) // 5):
        (room.inbox / "a.tiff").write_bytes(slides[0][: max(0, end - 100)])
        assert room.wait() == [("a.tiff", "waiting")]
    (room.inbox / "a.tiff").write_bytes(slides[0])
    assert room.wait(12) == [("a.tiff", "queued")]


@pytest.mark.parametrize("hole", [slice(0, None), slice(20_000, 90_000)])
def test_a_preallocated_file_is_queued_when_filled_though_size_and_time_stand(room, slides, hole):
    path, partial = room.inbox / "a.tiff", bytearray(slides[0])
    partial[hole] = bytes(len(partial[hole]))
    for content, state in [(partial, "waiting"), (slides[0], "queued")]:
        path.write_bytes(content)
        os.utime(path, (1, 1))
        assert room.wait(25) == [("a.tiff", state)]


def test_a_file_that_never_completes_is_held_and_still_picked_up(settings, database, slides):
    room = Room(settings.model_copy(update={"incomplete_deadline_s": 1e-6}), database)
    (room.inbox / "a.tiff").write_bytes(slides[0][:50_000])
    assert room.wait() == [("a.tiff", "held")]
    assert "overdue" in room.slides()[0].reason
    (room.inbox / "a.tiff").write_bytes(slides[0])
    assert room.wait(12) == [("a.tiff", "queued")]


def test_bad_files_show_a_reason_and_hold_up_nothing(room, slides):
    (room.inbox / "empty.svs").touch()
    (room.inbox / "notes.svs").write_text("Not a slide at all. " * 100)
    (room.inbox / "whole.tiff").write_bytes(slides[0])
    assert room.wait() == [
        ("empty.svs", "waiting"),
        ("notes.svs", "failed"),
        ("whole.tiff", "queued"),
    ]
    assert "empty" in room.slides()[0].reason


def test_a_file_that_is_no_slide_is_opened_ever_more_rarely(room):
    opened = []
    room.examine = lambda path: opened.append(room.now) or examiner.examine(path)
    (room.inbox / "notes.svs").write_text("Not a slide at all. " * 100)
    room.wait(500)
    assert opened == [5, 10, 50, 185]


def test_a_locked_file_is_tried_again(room, slides, monkeypatch):
    def locked(_):
        raise PermissionError(13, "Permission denied")

    (room.inbox / "a.tiff").write_bytes(slides[0])
    with monkeypatch.context() as lock:
        lock.setattr(examiner, "check_complete", locked)
        assert room.wait() == [("a.tiff", "waiting")]
        assert "Permission denied" in room.slides()[0].reason
    assert room.wait() == [("a.tiff", "queued")]


def test_a_temporary_folder_renamed_into_place_gives_one_scan(room, slides):
    (room.inbox / "tmp").mkdir()
    (room.inbox / "tmp" / "a.tiff").write_bytes(slides[0])
    (room.inbox / "tmp" / "._a.tiff").write_bytes(b"resource fork")
    room.wait(2)
    (room.inbox / "tmp").rename(room.inbox / "batch")
    assert room.wait() == [("a.tiff", "queued")]


def test_a_copy_is_the_same_scan(room, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    (room.inbox / "b.tiff").write_bytes(slides[0])
    assert room.wait() == [("a.tiff", "queued")]
    assert room.slides()[0].also_named == ["b.tiff"]
    assert room.count(Job.id) == 1


def test_a_moved_file_keeps_its_result(room, session, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    run_jobs(room.settings, room.database)
    (room.inbox / "a.tiff").rename(room.inbox / "b.tiff")
    assert room.wait() == [("b.tiff", "done")]
    assert session.get(Scan, 1).path == room.inbox / "b.tiff"
    assert room.count(Job.id) == 1


def test_a_rescan_under_the_same_name_is_a_new_scan(room, session, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    run_jobs(room.settings, room.database)
    (room.inbox / "a.tiff").write_bytes(slides[1])
    assert room.wait() == [("a.tiff", "done"), ("a.tiff", "queued")]
    first, second = session.scalars(select(Scan).order_by(Scan.id))
    assert (first.path, second.previous_id) == (None, first.id)


def test_a_touched_file_is_not_graded_again(room, session, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    os.utime(room.inbox / "a.tiff", (5, 5))
    assert room.wait() == [("a.tiff", "queued")]
    assert (room.count(Job.id), session.get(Scan, 1).path) == (1, room.inbox / "a.tiff")


def test_a_file_removed_before_grading_is_held_and_resumes_when_it_returns(room, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    (room.inbox / "a.tiff").unlink()
    room.wait(1)
    run_jobs(room.settings, room.database)
    assert [(s.state, s.reason) for s in room.slides()] == [("held", ledger.FILE_GONE)]
    (room.inbox / "back.tiff").write_bytes(slides[0])
    assert room.wait() == [("back.tiff", "queued")]


def test_files_that_came_or_changed_while_it_was_stopped_are_found(room, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    (room.inbox / "a.tiff").write_bytes(slides[1])
    (room.inbox / "b.svs").touch()
    room.restart()
    assert sorted(room.wait()) == [("a.tiff", "queued"), ("a.tiff", "queued"), ("b.svs", "waiting")]


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_share_that_drops_and_returns_announces_nothing(
    tmp_path, database, slides, mount_point_stays
):
    share = tmp_path / "share"
    share.mkdir()
    (share / "a.tiff").write_bytes(slides[0])
    room = Room(Settings(data=tmp_path / "elsewhere", folders=[share]), database)
    room.wait()
    away = share.rename(tmp_path / "away")
    if mount_point_stays:
        share.mkdir()
        room.restart()
    with pytest.raises(Outage):
        room.watch.scan()
    away.rename(share)
    assert room.wait(1) == [("a.tiff", "queued")]
    assert room.count(Job.id) == 1


def test_a_burst_is_all_found(room):
    for number in range(1200):
        (room.inbox / f"{number}.svs").touch()
    room.watch.scan()
    assert room.count(Scan.id) == 1200


def test_a_dicom_series_is_one_scan(room, session, shared):
    series = shared / "formats" / "dicom-two-files"
    shutil.copy(series / "boxes_1.dcm", room.inbox)
    shutil.copy(series / "boxes_0.dcm", room.inbox)
    assert [state for _, state in room.wait(14)] == ["queued"]
    assert session.scalar(select(Scan.size_bytes)) == sum(
        f.stat().st_size for f in series.iterdir()
    )


def test_an_erased_slide_is_not_taken_in_again(room, settings, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    with room.database.write() as session:
        erase(session, settings, session.get(Scan, 1))
    (room.inbox / "copy.tiff").write_bytes(slides[0])
    room.restart()
    assert room.wait() == []
    assert (room.inbox / "a.tiff").read_bytes() == slides[0]


def test_a_slide_follows_its_folder_to_a_new_mount_point(room, session, slides, tmp_path):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    (tmp_path / "remounted").mkdir()
    moved = (room.inbox / "a.tiff").rename(tmp_path / "remounted" / "a.tiff")
    room.settings = room.settings.model_copy(update={"folders": (Folder(path=moved.parent),)})
    room.restart()
    assert room.wait() == [("a.tiff", "queued")]
    assert session.get(Scan, 1).path == moved


def test_a_failed_slide_runs_again_when_it_is_copied_over_itself(room, slides):
    (room.inbox / "a.tiff").write_bytes(slides[0])
    room.wait()
    with room.database.write() as session:
        ledger.end(session, ledger.claim(session, 1, "qc", "worker", 15), State.FAILED, "Damaged.")
    os.utime(room.inbox / "a.tiff", (5, 5))
    assert room.wait() == [("a.tiff", "queued")]


def test_a_new_mrxs_index_counts_as_a_change_of_the_slide(tmp_path):
    (tmp_path / "a.MRXS").touch()
    (tmp_path / "a").mkdir()
    before = stamp_of(tmp_path / "a.MRXS")
    (tmp_path / "a" / "Index.dat").write_bytes(b"01.02")
    assert stamp_of(tmp_path / "a.MRXS") != before
