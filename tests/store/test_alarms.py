import pytest
from sqlalchemy import update

from scanroom.store import alarms, heartbeats, ledger
from scanroom.store.tables.jobs import Heartbeat, Job


@pytest.fixture
def raised(session, settings):
    heartbeats.beat(session, heartbeats.WATCHER, "/share", {"fault": None})
    for queue in ledger.QUEUES:
        heartbeats.beat(session, heartbeats.WORKER, queue, {"queue": queue, "device": "cpu"})
    session.commit()

    def kinds(**changes):
        found = alarms.alarms(
            session, settings.model_copy(update={"min_free_disk_mb": 0} | changes)
        )
        return [(alarm.kind, alarm.severe) for alarm in found]

    assert kinds() == []
    return kinds


@pytest.mark.parametrize(("name", "kind"), [("/share", "silent_watcher"), ("gpu", "no_worker")])
def test_silence_is_an_alarm(raised, session, name, kind):
    session.execute(update(Heartbeat).filter_by(name=name).values(seen_s=Heartbeat.seen_s - 60))
    assert raised() == [(kind, True)]


def test_a_missing_share_and_a_full_disk_are_alarms(raised, session):
    heartbeats.beat(session, heartbeats.WATCHER, "/share", {"fault": "Is its share mounted?"})
    assert raised(min_free_disk_mb=2**40) == [("missing_share", True), ("low_disk", True)]


def test_an_old_queue_is_an_alarm_when_it_stands_and_a_warning_when_it_moves(
    raised, session, arrive
):
    def age_by(seconds):
        session.execute(update(Job).values(due_s=Job.due_s - seconds))

    arrive("a.svs", end="queued")
    arrive("b.svs", end="queued")
    tuning = ledger.submit(session, "model", [("fine-tune", "gpu")], {})
    ledger.claim(session, tuning.id, "fine-tune", "background", 15)  # It must not mask a stall.
    assert raised() == []
    age_by(alarms.STALLED_AFTER_S)
    assert raised() == [("old_queue", True)]
    ledger.claim(session, 1, "qc", "cpu", 15)
    assert raised() == []
    age_by(alarms.BACKLOG_AFTER_S)
    assert raised() == [("old_queue", False)]
    assert [(queue.queued, queue.running) for queue in alarms.queues(session)] == [(1, 1), (0, 0)]


def test_a_job_that_is_put_off_without_end_is_an_alarm(raised, session, arrive):
    arrive("a.svs", end="queued")
    for _ in range(alarms.PUT_OFF_AFTER_CLAIMS + 1):
        assert raised() == []
        ledger.postpone(session, ledger.claim(session, 1, "qc", "cpu", 15), "No access.", 0)
    assert raised() == [("old_queue", True)]
