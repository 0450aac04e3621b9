import errno

import pytest

from scanroom import pipeline
from scanroom.config import State
from scanroom.slides.synthetic import write_slide
from scanroom.store import actions, ledger
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan
from scanroom.tasks.attempt import run_attempt
from tests.fixtures.store import admit_slide, run_jobs


@pytest.fixture
def path(database, tmp_path):
    admit_slide(database, write_slide(tmp_path / "a.tiff", seed=1))
    return tmp_path / "a.tiff"


@pytest.fixture
def attempt(settings, database, path, monkeypatch):
    """Runs QC once, with `meanwhile` happening at its end. Returns the job."""

    def run(meanwhile=lambda: None, **changed):
        real = pipeline.run_qc
        monkeypatch.setattr(pipeline, "run_qc", lambda *args: (real(*args), meanwhile()))
        run_attempt(settings.model_copy(update=changed), database, "test", 1, "qc")
        with database.read() as session:
            return session.get(Job, 1)

    return run


def raising(error):
    def meanwhile():
        raise error

    return meanwhile


def test_a_duplicate_message_runs_nothing(settings, database, path):
    assert [run_attempt(settings, database, "test", 1, "qc") for _ in range(2)] == [True, False]
    assert [folder.name for folder in settings.artifacts.glob("*/*/*")] == ["qc-1"]


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.ESTALE, errno.EIO])
def test_a_disk_or_share_fault_costs_no_attempt(attempt, number):
    job = attempt(raising(OSError(number, "Away")))
    assert (job.state, job.failures) == (State.QUEUED, 0)


def test_nothing_starts_on_a_nearly_full_disk(attempt):
    job = attempt(raising(AssertionError("It ran")), min_free_disk_mb=2**40)
    assert (job.state, job.failures) == (State.QUEUED, 0)
    assert "free" in job.reason


def test_an_unexpected_error_costs_an_attempt_and_leaves_no_files(attempt, settings):
    job = attempt(raising(ValueError("odd")))
    assert (job.failures, job.reason) == (1, "Unexpected ValueError: odd. It will be tried again.")
    assert list(settings.artifacts.glob("*/*/*")) == []


def test_a_file_that_cannot_be_reached_is_waited_for(attempt, path):
    job = attempt(path.unlink)
    assert (job.state, job.failures, job.folders) == (State.QUEUED, 0, {})


def test_nothing_is_committed_for_a_file_that_was_replaced_while_it_was_read(attempt, path):
    job = attempt(lambda: write_slide(path, seed=2))
    assert (job.state, job.reason, job.folders) == (State.HELD, ledger.FILE_GONE, {})


def test_a_cancelled_stage_leaves_nothing(attempt, settings, database):
    def cancel():
        with database.write() as session:
            actions.cancel(session, session.get(Scan, 1))

    assert attempt(cancel).folders == {}
    assert list(settings.artifacts.glob("*/*/*")) == []


def test_a_slide_with_no_pixel_size_is_held_until_it_is_given(settings, database, tmp_path):
    admit_slide(database, write_slide(tmp_path / "b.tiff", seed=1, mpp=None))
    run_jobs(settings, database)
    with database.write() as session:
        scan = session.get(Scan, 1)
        assert scan.state == State.HELD
        assert "pixel size" in scan.reason
        actions.set_pixel_size(session, scan, 1.0)
    run_jobs(settings, database)
    with database.read() as session:
        assert session.get(Scan, 1).result.document["slide"]["mpp"] == 1.0


def test_a_folders_fallback_pixel_size_is_used_only_where_the_file_has_none(
    process_slide, session, tmp_path
):
    for seed, mpp in enumerate([None, 1.0]):
        process_slide(write_slide(tmp_path / f"{seed}.tiff", seed=seed, mpp=mpp), fallback_mpp=0.9)
    used = [session.get(Scan, number).result.document["slide"]["mpp"] for number in (1, 2)]
    assert used == pytest.approx([0.9, 1.0])
