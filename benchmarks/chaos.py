"""Takes slides through a real Scanroom while its processes, broker, database and folder fail.

python -m benchmarks.chaos [--stack embedded|scale-out] [--slides 200] [--seed 1] [--json]
"""

import argparse
import json
import random
import signal
import sqlite3
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
from sqlalchemy import func, select

from benchmarks.instance import FAULTY_DECODER, Instance
from benchmarks.servers import PostgreSQL, Redis, free_port, wait_for
from scanroom.config import State
from scanroom.slides.synthetic import write_slide
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Result, Scan

POISON = ("crashes-worker.tiff", "crashes-watcher.tiff")


class Chaos:
    """Each fault returns when its cause is over. Resuming is timed from there."""

    def __init__(self, instance, commands, outage_s, postgresql=None, redis=None):
        self.instance, self.commands, self.outage_s = instance, commands, outage_s
        self.postgresql, self.redis = postgresql, redis

    def kill_watcher(self):
        kill(self.instance.role("watcher"))

    def kill_dispatcher(self):
        kill(self.instance.role("dispatcher"))

    def kill_web(self):
        kill(self.instance.role("web"))

    def kill_workers(self):
        kill(self.instance.role("worker"))

    def kill_pool_processes(self):
        kill(self.instance.pool_processes().values())

    def kill_supervisor(self):
        family = self.instance.processes()
        self.instance.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, family)), 10, "its children to follow it")
        self.instance.launch(*self.commands)

    def kill_everything(self):
        kill(self.instance.processes())
        self.instance.stop(signal.SIGKILL)
        self.instance.launch(*self.commands)

    def freeze_pool_processes(self):
        kill(self.instance.pool_processes().values(), signal.SIGSTOP)

    def freeze_workers(self):
        kill(self.instance.role("worker"), signal.SIGSTOP)

    def wipe_broker(self):
        if self.redis:
            self.redis.stop()
            time.sleep(self.outage_s)
            self.redis.start()
        else:
            self.instance.settings.broker_file.unlink()

    def restart_database(self):
        """SQLite has no server to restart, so it is locked instead."""
        if self.postgresql:
            self.postgresql.stop()
            time.sleep(self.outage_s)
            self.postgresql.start()
        else:
            with closing(sqlite3.connect(self.instance.settings.database_file, timeout=60)) as db:
                db.execute("BEGIN EXCLUSIVE")
                time.sleep(self.outage_s)

    def remove_folder(self):
        away = self.instance.inbox.rename(self.instance.inbox.with_name("away"))
        time.sleep(self.outage_s)
        away.rename(self.instance.inbox)


FAULTS = [name for name in vars(Chaos) if not name.startswith("_")]
OUTAGES = ("wipe_broker", "restart_database", "remove_folder")


def kill(processes, number=signal.SIGKILL):
    processes = list(processes)
    assert processes, "There was no process to hit"
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def run(stack, slides, seed, faults=FAULTS, outage_s=20, **settings):
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        commands, postgresql, redis = ["run"], None, None
        if stack == "scale-out":
            postgresql, redis = cleanup.enter_context(PostgreSQL()), cleanup.enter_context(Redis())
            settings |= {"database_url": postgresql.new_database(), "broker_url": redis.url}
            commands = ["watch", "worker", "web"]
        instance = Instance(folder, FAULTY_DECODER, port=free_port(), **settings)
        cleanup.enter_context(instance).start(*commands)
        chaos = Chaos(instance, commands, outage_s, postgresql, redis)
        chance = random.Random(seed)
        names = [f"slide-{number:03}.tiff" for number in range(slides)]
        outcomes = {}
        for index, fault in enumerate(chance.sample(faults, len(faults))):
            batch = names[index :: len(faults)]
            outcomes[fault] = survive(instance, getattr(chaos, fault), batch, chance)
        for name in POISON:
            drop(instance, name, chance)
        with suppress(TimeoutError):
            wait_for(lambda: not unfinished(instance, [*names, *POISON]), 180, "the end", 0.5)
        return {"stack": stack, "slides": slides, **tally(instance, names), "faults": outcomes}


def survive(instance, fault, batch, chance):
    """Work has resumed when every interrupted job, the watcher and the dashboard all go on."""
    *before, after = batch
    for name in before:
        drop(instance, name, chance)
    with instance.database.read() as session:
        running = select(Job).where(Job.state == State.RUNNING)
        wait_for(lambda: session.scalar(running) or not unfinished(instance, before), 120, "work")
    fault()
    started = time.monotonic()
    drop(instance, after, chance)
    with instance.database.read() as session:
        in_flight = select(Job.id, Job.stage).where(Job.state.in_([State.QUEUED, State.RUNNING]))
        interrupted = set(session.execute(in_flight.where(Job.sent_s.is_not(None))))
        wait_for(
            lambda: (
                not interrupted & set(session.execute(in_flight))
                and instance.states().get(after, State.WAITING) != State.WAITING
                and answers(instance.settings.port)
            ),
            90,
            f"work to resume after {fault.__name__}",
            pause_s=0.3,
        )
        resumed_s = time.monotonic() - started
        wait_for(lambda: not unfinished(instance, batch), 300, "the batch", pause_s=0.5)
        spent = select(func.sum(Job.failures)).join(Job.scan).where(Scan.name.in_(batch))
        return {
            "interrupted": len(interrupted),
            "resumed_s": round(resumed_s, 1),
            "attempts_spent": session.scalar(spent),
        }


def drop(instance, name, chance):
    write_slide(instance.inbox / name, seed=chance.getrandbits(31), width_px=1536, height_px=768)


def answers(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz", timeout=5):
        return True
    return False


def unfinished(instance, names):
    states = instance.states()
    return [name for name in names if states.get(name) not in (State.DONE, State.FAILED)]


def tally(instance, names):
    with instance.database.read() as session:
        results = Counter(session.scalars(select(Scan.name).join(Result)))
    slides = {slide.name: slide for slide in instance.slides()}
    return {
        "lost": [name for name in names if results[name] == 0],
        "doubled": [name for name in names if results[name] > 1],
        "stuck": unfinished(instance, [*names, *POISON]),
        "poison": {name: [slides[name].state, slides[name].reason] for name in POISON},
        "doctor_finds_it_whole": instance.command("doctor").returncode == 0,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stack", choices=["embedded", "scale-out"], default="embedded")
    parser.add_argument("--slides", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    report = run(arguments.stack, arguments.slides, arguments.seed)
    if arguments.json:
        print(json.dumps(report, indent=2))
        return
    for name, figures in {**report.pop("faults"), **report}.items():
        print(f"{name:24}{figures}")


if __name__ == "__main__":
    main()
