import threading

import pytest

from scanroom.store import ledger
from scanroom.store.tables.jobs import Job
from scanroom.tasks import background
from scanroom.tasks.crew import CREW_VARIABLE, Post


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(background, "_POLL_S", 0.05)
    monkeypatch.setattr(background, "_LINGER_S", 0.5)
    monkeypatch.setattr(background, "_NICENESS", 0)


def submit(database, queue):
    with database.write() as session:
        return ledger.submit(session, "no_such_kind", [("stage", queue)], {}).id


def test_it_takes_its_own_queues_jobs_and_then_ends(settings, database, session, monkeypatch):
    for name, value in {CREW_VARIABLE: "crew", **Post("cpu").environment()}.items():
        monkeypatch.setenv(name, value)
    jobs = submit(database, "cpu"), submit(database, "gpu")
    background.work(settings)
    assert [session.get(Job, job_id).attempt for job_id in jobs] == [1, 0]


def test_a_due_job_is_noticed_and_nothing_asks_afterwards(database):
    before = set(threading.enumerate())
    with background.demand(database, "cpu") as due:
        (asker,) = set(threading.enumerate()) - before
        assert not due.wait(0.2)
        submit(database, "cpu")
        assert due.wait(10)
    asker.join(10)
    assert not asker.is_alive()
