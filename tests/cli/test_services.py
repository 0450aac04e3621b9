import json
import signal
import socket

import pytest
from sqlalchemy import select

from benchmarks.chaos import is_alive
from benchmarks.instance import FAULTY_DECODER, Instance
from benchmarks.servers import wait_for
from scanroom.slides.synthetic import write_slide
from scanroom.store import ledger
from scanroom.store.tables.jobs import Job

QUICK = {"settle_s": 0.3, "scan_interval_s": 0.5, "retry_backoff_s": 0.1}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("running"), **QUICK) as instance:
        yield instance.start()


def test_a_second_instance_on_one_data_folder_is_refused(running):
    second = running.command("run")
    assert second.returncode == 1
    assert "in use by another Scanroom" in second.stderr
    assert len(second.stderr.splitlines()) == 1


def test_a_backup_under_load_restores_whole_elsewhere(running, tmp_path):
    for seed in range(12):
        write_slide(running.inbox / f"{seed}.tiff", seed=seed)
    wait_for(lambda: "done" in running.states().values(), 120, "a first result")
    assert running.command("backup", tmp_path / "backup").returncode == 0

    elsewhere = ["--data", tmp_path / "elsewhere"]
    assert running.command("restore", tmp_path / "backup", *elsewhere).returncode == 0
    assert json.loads(running.command("doctor", "--json", *elsewhere).stdout)["ok"]
    slides = json.loads(running.command("status", "--json", *elsewhere).stdout)
    assert len(slides) == 12
    assert {slide["state"] == "done" for slide in slides if slide["result"]} == {True}


def test_health_checks_see_the_roles(running):
    assert [running.command("alive", role).returncode for role in ("watcher", "worker")] == [0, 0]


def stop_cleanly(instance, number):
    """Returns the state and failures of each job."""
    family = instance.processes()
    assert instance.stop(number) == [0]
    wait_for(lambda: not any(map(is_alive, family)), 10, "every process to end")
    assert "Traceback" not in instance.log.read_text()
    with instance.database.read() as session:
        return session.execute(select(Job.state, Job.failures).order_by(Job.id)).all()


def test_a_clean_stop_hands_the_running_job_back_and_leaves_no_process(tmp_path):
    with Instance(tmp_path, FAULTY_DECODER, **QUICK) as instance:
        write_slide(instance.inbox / "hangs.tiff", seed=1)
        instance.start().wait_for_states({"hangs.tiff": "running"})
        assert stop_cleanly(instance, signal.SIGINT) == [("queued", 0)]


def test_another_programs_celery_variables_are_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("CELERY_RESULT_BACKEND", "django-db")
    with Instance(tmp_path, **QUICK) as instance:
        write_slide(instance.inbox / "a.tiff", seed=1)
        instance.start().wait_for_states({"a.tiff": "done"})


def test_a_slide_does_not_wait_for_a_long_job_of_another_kind(tmp_path):
    with Instance(tmp_path, FAULTY_DECODER, **QUICK) as instance:
        assert instance.start().role("background") == []
        with instance.database.write() as session:
            ledger.submit(session, "model", [("hangs", "gpu")], {})
        with instance.database.read() as session:
            wait_for(lambda: ledger.running(session), 120, "the job to start")
        write_slide(instance.inbox / "a.tiff", seed=1)
        instance.wait_for_states({"a.tiff": "done"})
        (background,) = instance.role("background")
        assert background.nice() > instance.role("worker")[0].nice()
        assert stop_cleanly(instance, signal.SIGTERM) == [("queued", 0), ("done", 0)]


@pytest.mark.parametrize(
    ("name", "limit", "reason"),
    [
        ("hangs.tiff", {"time_limit_s": 1}, "time limit of 1 s"),
        ("bloats.tiff", {"memory_limit_mb": 700}, "memory limit of 700 MB"),
    ],
)
def test_a_slide_past_a_limit_fails_with_the_limit_named(tmp_path, name, limit, reason):
    with Instance(tmp_path, FAULTY_DECODER, **QUICK, **limit) as instance:
        write_slide(instance.inbox / name, seed=1)
        instance.launch("watch", "worker")
        instance.wait_for_states({name: "failed"})
        assert reason in instance.slides()[0].reason


def test_a_taken_port_stops_it_with_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, Instance(tmp_path) as instance:
        port = taken.getsockname()[1]
        web = instance.command("web", "--port", port)
    assert web.returncode == 1
    assert str(port) in web.stderr
    assert len(web.stderr.splitlines()) == 1
