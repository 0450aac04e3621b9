from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from scanroom.config import State
from scanroom.errors import ScanroomError
from scanroom.store import actions, ledger
from scanroom.store.artifacts import Output
from scanroom.store.erasure import erase
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Result, Scan

OUTPUT = Output("0/1/qc-1", {})


@pytest.fixture
def settings(settings_on_each_database):
    return settings_on_each_database


@pytest.fixture
def scan(session, tmp_path):
    return queue(session, tmp_path / "a.svs")


def queue(session, path, priority=0):
    scan = Scan(name=path.name, path=path, content_id=path.name, priority=priority)
    ledger.submit_slide(session, scan)
    session.commit()
    return scan


def claim(session, scan):
    job = ledger.last_slide_job(session, scan)
    return ledger.claim(session, job.id, job.stage, "worker", lease_s=15)


def finish(session, scan, score="3+4"):
    for _ in ledger.SLIDE_STAGES:
        job = ledger.commit(session, claim(session, scan), OUTPUT)
    document = {"slide": {}, "qc": {"verdict": "pass"}, "grade": {"score": score, "grade_group": 2}}
    ledger.record_result(session, job, document)
    session.commit()


def test_only_one_of_many_workers_gets_a_stage(database, scan):
    def try_to_claim(worker):
        with database.write() as session:
            return ledger.claim(session, 1, "qc", str(worker), lease_s=15)

    with ThreadPoolExecutor(8) as workers:
        claims = list(workers.map(try_to_claim, range(8)))
    assert sum(held is not None for held in claims) == 1


def test_a_message_for_another_stage_gets_no_claim(session, scan):
    assert ledger.claim(session, 1, "report", "worker", lease_s=15) is None


def test_a_worker_that_lost_its_lease_can_neither_renew_nor_commit(database, session, scan):
    frozen = claim(session, scan)
    session.commit()
    with database.read() as dispatcher:
        (as_seen,) = ledger.running(dispatcher)
    with database.write() as dispatcher:
        ledger.take_back(dispatcher, as_seen, "Silent.", backoff_s=0)
    successor = claim(session, scan)
    assert not ledger.renew(session, frozen, 15, 0.5)
    assert ledger.commit(session, frozen, OUTPUT) is None
    assert ledger.commit(session, successor, OUTPUT).stage == "grade"


def test_a_lease_that_was_renewed_meanwhile_is_not_taken_back(database, session, scan):
    held = claim(session, scan)
    session.commit()
    with database.read() as dispatcher:
        (as_seen,) = ledger.running(dispatcher)
    ledger.renew(session, held, 60, 0.5)
    session.commit()
    with database.write() as dispatcher:
        ledger.take_back(dispatcher, as_seen, "Silent.", backoff_s=0)
    assert ledger.commit(session, held, OUTPUT) is not None


def test_the_third_failure_is_final(session, scan):
    states = []
    for _ in range(3):
        ledger.fail(session, claim(session, scan), "It crashed.", backoff_s=0)
        states.append(scan.state)
    assert states == [State.QUEUED, State.QUEUED, State.FAILED]
    assert scan.reason == "It crashed. Gave up after 3 attempts at qc."


def test_a_failed_stage_waits_out_its_back_off(session, scan):
    ledger.fail(session, claim(session, scan), "It crashed.", backoff_s=60)
    assert claim(session, scan) is None
    assert ledger.next_to_send(session, window=5) == []


def test_outages_cost_no_attempt(session, scan):
    for _ in range(5):
        ledger.postpone(session, claim(session, scan), "The disk is full.", delay_s=0)
    assert (scan.state, session.get(Job, 1).failures) == (State.QUEUED, 0)


def test_urgent_slides_go_first_then_priority_then_arrival(session, tmp_path):
    priorities = {"a": 0, "b": 5, "c": 0, "d": -5}
    scans = {name: queue(session, tmp_path / name, rank) for name, rank in priorities.items()}
    actions.set_urgent(session, scans["d"])
    assert [job.scan.name for job in ledger.next_to_send(session, window=9)] == list("dbac")


def test_no_more_than_the_window_is_sent(session, tmp_path):
    for name in "abc":
        queue(session, tmp_path / name)
    sent = [ledger.mark_sent(session, job) for job in ledger.next_to_send(session, window=2)]
    assert sent == [True, True]
    assert ledger.next_to_send(session, window=2) == []


def test_other_jobs_are_neither_sent_nor_take_a_slides_place_in_the_window(session, scan):
    running, due = (ledger.submit(session, "model", [("fine-tune", "gpu")], {}) for _ in "ab")
    ledger.claim(session, running.id, "fine-tune", "worker", lease_s=15)
    assert [job.scan for job in ledger.next_to_send(session, window=1)] == [scan]
    assert [job.scan for job in ledger.next_to_send(session, window=9)] == [scan]
    assert ledger.due_in_background(session, ["gpu"], limit=9) == [due]
    assert ledger.due_in_background(session, ["cpu"], limit=9) == []


def test_cancelling_fences_the_running_stage_and_a_retry_resumes(session, scan):
    running = claim(session, scan)
    actions.cancel(session, scan)
    assert scan.state == State.HELD
    assert ledger.commit(session, running, OUTPUT) is None
    actions.retry(session, scan)
    finish(session, scan)
    assert (scan.state, scan.score) == (State.DONE, "3+4")


def test_a_regrade_keeps_the_earlier_result(session, scan):
    finish(session, scan, "3+4")
    actions.regrade(session, scan, "another")
    finish(session, scan, "4+3")
    session.refresh(scan)
    assert [result.document["grade"]["score"] for result in scan.results] == ["4+3", "3+4"]


def test_cancelling_a_regrade_returns_to_the_result(session, scan):
    finish(session, scan)
    actions.regrade(session, scan)
    actions.cancel(session, scan)
    assert (scan.state, scan.reason, scan.score) == (State.DONE, None, "3+4")


def test_a_slide_cannot_be_queued_twice(session, scan):
    with pytest.raises(ScanroomError, match="already queued"):
        actions.regrade(session, scan)


@pytest.mark.parametrize("mpp", [0, -1, 353, float("nan")])
def test_an_unbelievable_pixel_size_is_refused(session, scan, mpp):
    actions.cancel(session, scan)
    with pytest.raises(ScanroomError, match="not a pixel size"):
        actions.set_pixel_size(session, scan, mpp)


def test_erasing_during_a_stage_leaves_no_result_and_no_name(session, settings, scan):
    finish(session, scan)
    actions.regrade(session, scan)
    running = claim(session, scan)
    erase(session, settings, scan)
    assert ledger.commit(session, running, OUTPUT) is None
    assert session.scalar(select(func.count(Result.id))) == 0
    assert "a.svs" not in scan.name + scan.search_text
