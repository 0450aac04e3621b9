"""The job ledger: the only module that changes a job's state, and with it its scan's.

The database is the truth and a message is a hint. A worker claims a stage, renews a lease while it
works, and commits under the attempt number of its claim. Whoever takes the job away (a lapsed
lease, a cancel) changes the state or the number, and the old holder's commit is refused.

Locks are taken scan first, then job, so that PostgreSQL cannot deadlock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.store.artifacts import Output
from scanroom.store.database import NOW_S, locked, now_s
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.jobs import Attempt, Job
from scanroom.store.tables.scans import Result, Scan

SLIDE = "slide"
SLIDE_STAGES = (("qc", "cpu"), ("grade", "gpu"), ("report", "cpu"))
QUEUES = ("cpu", "gpu")
ACTIVE = (State.QUEUED, State.RUNNING)
IS_SLIDE = Job.kind.concat("") == SLIDE
"""As an expression, or SQLite would search by kind, and so through every job that it ever ran."""
MAX_FAILURES = 3
FILE_GONE = "The file was removed or replaced before it was graded. Put it back to continue."


@dataclass(frozen=True)
class Claim:
    """A worker's right to run one stage of one job."""

    job_id: int
    scan_id: int | None
    kind: str
    stage: str
    attempt: int
    params: dict[str, Any]
    folders: dict[str, str]


def submit(
    session: Session,
    kind: str,
    stages: Sequence[tuple[str, str]],
    params: dict[str, Any],
    *,
    scan: Scan | None = None,
    priority: int = 0,
) -> Job:
    """Queue a job of (stage, queue) pairs. `scanroom.tasks.kinds` has a module for each kind."""
    job = Job(kind=kind, params=params, scan=scan, priority=priority, due_s=now_s(session))
    _enter_stage(job, stages)
    session.add(job)
    _move(job, State.QUEUED)
    session.flush()
    return job


def submit_slide(session: Session, scan: Scan, model: str | None = None) -> Job:
    return submit(session, SLIDE, SLIDE_STAGES, {"model": model}, scan=scan, priority=scan.rank)


def resubmit_slide(session: Session, scan: Scan) -> Job:
    """Run it again, with the model that it was to have."""
    last = last_slide_job(session, scan)
    return submit_slide(session, scan, last.params["model"] if last else None)


def last_slide_job(session: Session, scan: Scan) -> Job | None:
    newest_first = select(Job).where(Job.scan_id == scan.id, IS_SLIDE).order_by(Job.id.desc())
    return session.scalar(newest_first.limit(1))


def cancel(session: Session, job_id: int, reason: str) -> bool:
    """Stop a job. A slide with an earlier result goes back to it. False if it had ended."""
    job = _lock(session, job_id)
    if job is None or job.state not in ACTIVE:
        return False
    _move(job, State.HELD, reason)
    if job.kind == SLIDE and job.scan and job.scan.result:
        job.scan.state, job.scan.reason = State.DONE, _why_not_graded(job.scan.result.document)
    return True


def rerank(session: Session, scan: Scan) -> None:
    active = Job.scan_id == scan.id, IS_SLIDE, Job.state.in_(ACTIVE)
    session.execute(update(Job).where(*active).values(priority=scan.rank))


# What a worker does


def claim(session: Session, job_id: int, stage: str, worker: str, lease_s: float) -> Claim | None:
    """Take a stage. A duplicate, late or early message gets None."""
    job = _lock(session, job_id, Job.state == State.QUEUED, Job.stage == stage, Job.due_s <= NOW_S)
    if job is None:
        return None
    now = now_s(session)
    job.attempt += 1
    job.worker, job.claimed_s, job.lease_end_s, job.sent_s = worker, now, now + lease_s, now
    _move(job, State.RUNNING)
    return Claim(job.id, job.scan_id, job.kind, stage, job.attempt, job.params, job.folders)


def renew(session: Session, held: Claim, lease_s: float, progress: float) -> bool:
    """Extend the lease. False means that the job was taken away, and the work should stop."""
    if job := _lock_claimed(session, held):
        job.lease_end_s = now_s(session) + lease_s
        _move(job, State.RUNNING, progress=progress)
    return job is not None


def commit(session: Session, held: Claim, output: Output) -> Job | None:
    """Store a stage's output and move on to the next. None if the job was taken away."""
    job = _lock_claimed(session, held)
    if job is None:
        return None
    now = _log_attempt(session, job, committed=True)
    job.folders = {**job.folders, held.stage: output.folder}
    job.checksums = {**job.checksums, **output.checksums}
    if remaining := job.stages[1:]:
        _enter_stage(job, remaining)
        job.due_s = job.sent_s = now  # The chain sends the next message by itself.
        _move(job, State.QUEUED, scan_state=State.RUNNING)
    else:
        _move(job, State.DONE, progress=1)
    return job


def record_result(session: Session, job: Job, document: dict[str, Any]) -> Result:
    """Store a slide's result, in the transaction that committed its last stage."""
    scan = session.get_one(Scan, job.scan_id)
    result = Result(scan=scan, job_id=job.id, document=document, folders=job.folders)
    session.add(result)
    grade = document["grade"] or {}
    scan.score, scan.grade_group = grade.get("score"), grade.get("grade_group")
    scan.tumour_percent = grade.get("tumour_percent")
    scan.needs_review = bool(grade.get("needs_review"))
    scan.qc_verdict = document["qc"]["verdict"]
    scan.synthetic = bool(document["slide"].get("synthetic"))
    scan.reason = _why_not_graded(document)
    session.flush()
    session.expire(scan, ["results"])  # Newest first again.
    return result


def fail(session: Session, held: Claim, reason: str, backoff_s: float) -> None:
    """Spend an attempt."""
    if job := _lock_claimed(session, held):
        _spend_attempt(session, job, reason, backoff_s)


def postpone(session: Session, held: Claim, reason: str, delay_s: float) -> None:
    """Put the stage back for later, at no cost: the fault was not the job's."""
    if job := _lock_claimed(session, held):
        _requeue(session, job, reason, delay_s)


def await_file(session: Session, held: Claim, delay_s: float) -> None:
    """The scan's file is not where it was. Hold the scan only if the watcher saw it go."""
    job = _lock_claimed(session, held)
    if job and job.scan and job.scan.path is None:
        end(session, held, State.HELD, FILE_GONE)
    else:
        postpone(session, held, "The file cannot be reached. Waiting for it to return.", delay_s)


def end(session: Session, held: Claim, state: State, reason: str) -> None:
    """Hold or fail the job at once, because another attempt would end the same way."""
    if job := _lock_claimed(session, held):
        _log_attempt(session, job, reason=reason)
        _move(job, state, reason)


# What the dispatcher does


def running(session: Session) -> Sequence[Job]:
    return session.scalars(select(Job).where(Job.state == State.RUNNING)).all()


def take_back(session: Session, seen: Job, reason: str, backoff_s: float | None) -> None:
    """Take a job from its worker, unless it has moved on. With no back-off it costs nothing."""
    unchanged = Job.attempt == seen.attempt, Job.lease_end_s == seen.lease_end_s
    job = _lock(session, seen.id, Job.state == State.RUNNING, *unchanged)
    if job is None:
        return
    if backoff_s is None:
        _requeue(session, job, reason, 0)
    else:
        _spend_attempt(session, job, reason, backoff_s)


def any_active(session: Session) -> bool:
    return session.scalar(select(Job.id).where(Job.state.in_(ACTIVE)).limit(1)) is not None


def sent(session: Session) -> Sequence[Job]:
    """Jobs whose message should be in the broker, longest there first."""
    waiting = select(Job).where(Job.state == State.QUEUED, IS_SLIDE, Job.sent_s.is_not(None))
    return session.scalars(waiting.order_by(Job.sent_s)).all()


def next_to_send(session: Session, window: int) -> Sequence[Job]:
    """The highest-ranking due slides that fit, when at most `window` are sent or running."""
    in_flight = select(func.count()).where(Job.state.in_(ACTIVE), IS_SLIDE, Job.sent_s.is_not(None))
    room = window - session.execute(in_flight).scalar_one()
    return _due(session, room, IS_SLIDE, Job.sent_s.is_(None)) if room > 0 else []


def due_in_background(session: Session, queues: Sequence[str], limit: int) -> Sequence[Job]:
    """Every other kind of job stays out of the broker, where it could hold up a slide."""
    return _due(session, limit, ~IS_SLIDE, Job.queue.in_(queues))


def mark_sent(session: Session, job: Job) -> bool:
    """False if a worker or another dispatcher came first."""
    unchanged = Job.state == State.QUEUED, Job.sent_s.is_not_distinct_from(job.sent_s)
    marked = update(Job).where(Job.id == job.id, *unchanged).values(sent_s=NOW_S)
    return session.scalar(marked.returning(Job.id)) is not None


def _due(session: Session, limit: int, *conditions: ColumnElement[bool]) -> Sequence[Job]:
    due = select(Job).where(Job.state == State.QUEUED, Job.due_s <= NOW_S, *conditions)
    return session.scalars(due.order_by(Job.priority.desc(), Job.id).limit(limit)).all()


def _lock(session: Session, job_id: int, *conditions: ColumnElement[bool]) -> Job | None:
    if scan_id := session.scalar(select(Job.scan_id).where(Job.id == job_id)):
        locked(session, Scan, scan_id)
    job = locked(session, Job, job_id)
    return job if session.scalar(select(Job.id).where(Job.id == job_id, *conditions)) else None


def _lock_claimed(session: Session, held: Claim) -> Job | None:
    return _lock(session, held.job_id, Job.state == State.RUNNING, Job.attempt == held.attempt)


def _enter_stage(job: Job, stages: Sequence[Sequence[str]]) -> None:
    job.stages = [list(pair) for pair in stages]
    job.stage, job.queue = stages[0]


def _move(
    job: Job,
    state: State,
    reason: str | None = None,
    *,
    progress: float = 0,
    scan_state: State | None = None,
) -> None:
    job.state, job.reason, job.progress = state, reason, progress
    job.finished_at = None if state in ACTIVE else utcnow()
    if job.kind == SLIDE and (scan := job.scan):
        scan.state, scan.reason, scan.progress = scan_state or state, reason, progress
        scan.stage = job.stage if state in ACTIVE else None
        scan.finished_at = job.finished_at or scan.finished_at


def _log_attempt(
    session: Session, job: Job, *, committed: bool = False, reason: str | None = None
) -> float:
    now = now_s(session)
    claimed = job.claimed_s or now
    session.add(
        Attempt(
            job_id=job.id,
            stage=job.stage,
            worker=job.worker,
            committed=committed,
            reason=reason,
            waited_s=claimed - job.due_s,
            ran_s=now - claimed,
        )
    )
    return now


def _requeue(session: Session, job: Job, reason: str, delay_s: float) -> None:
    job.due_s, job.sent_s = now_s(session) + delay_s, None
    _move(job, State.QUEUED, reason)


def _spend_attempt(session: Session, job: Job, reason: str, backoff_s: float) -> None:
    _log_attempt(session, job, reason=reason)
    job.failures += 1
    if job.failures >= MAX_FAILURES:
        _move(job, State.FAILED, f"{reason} Gave up after {MAX_FAILURES} attempts at {job.stage}.")
    else:
        _requeue(session, job, f"{reason} It will be tried again.", backoff_s * job.failures**2)


def _why_not_graded(document: dict[str, Any]) -> str | None:
    return None if document["grade"] else document["not_graded"]
