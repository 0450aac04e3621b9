"""A real `scanroom run` in a folder of its own, for benchmarks and tests."""

import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from sqlalchemy import select

from benchmarks.servers import wait_for
from scanroom.config.settings import Settings
from scanroom.store import heartbeats
from scanroom.store.database import DATABASE_AWAY, Database
from scanroom.store.status import statuses
from scanroom.store.tables.scans import Scan

FAULTY_DECODER = {"PYTHONPATH": str(Path(__file__).with_name("faults"))}


class Instance:
    def __init__(self, folder, environment=(), **settings):
        self.inbox, self.log = folder / "inbox", folder / "scanroom.log"
        self.inbox.mkdir(parents=True, exist_ok=True)
        self.settings = Settings(
            **{
                "data": folder / "data",
                "folders": [self.inbox],
                "port": 0,
                "workers": 1,
                **settings,
            }
        )
        self.environment = {**self.settings.environment(), **dict(environment)}
        self.database = Database.open(self.settings)
        self.supervisors = []

    def __enter__(self):
        return self

    def __exit__(self, _kind, error, _trace):
        if error and self.log.exists():
            error.add_note(self.log.read_text()[-4000:])
        self.stop()
        self.database.close()

    def start(self, *commands):
        """Start `run`, or each of the named commands, and wait for the workers and the watcher."""
        self.launch(*commands)
        wait_for(self._is_up, 120, "the roles to start", pause_s=0.3)
        return self

    def launch(self, *commands, under=()):
        with self.log.open("a") as log:
            self.supervisors = [
                subprocess.Popen(
                    [*under, sys.executable, "-m", "scanroom", command],
                    env=self.environment,
                    stdout=log,
                    stderr=log,
                )
                for command in commands or ["run"]
            ]

    def stop(self, number=signal.SIGTERM):
        for supervisor in self.supervisors:
            supervisor.send_signal(number)
        return [supervisor.wait(60) for supervisor in self.supervisors]

    def command(self, *arguments, **environment):
        command = [sys.executable, "-m", "scanroom", *map(str, arguments)]
        variables = {**self.environment, **environment}
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    @property
    def address(self):
        found = wait_for(lambda: re.findall(r"http://[\w.]+:\d+", self.log.read_text()), 60, "web")
        return found[-1]

    def processes(self):
        roots = [psutil.Process(each.pid) for each in self.supervisors if each.poll() is None]
        return [process for root in roots for process in [root, *root.children(recursive=True)]]

    def role(self, name):
        """The supervisor's children in a role: web, watcher, dispatcher, worker or background."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if process.cmdline()[-2:] == ["scanroom.cli.child", name]:
                    found.append(process)
        return found

    def pool_processes(self):
        """The live processes that run stages, by queue."""
        ours = {process.pid: process for process in self.processes()}
        with self.database.read() as session:
            details = [sign.detail for sign in heartbeats.signs(session, heartbeats.WORKER)]
        return {each["queue"]: ours[each["pid"]] for each in details if each["pid"] in ours}

    def slides(self):
        with self.database.engine.connect() as connection:
            return list(statuses(connection))

    def states(self):
        with self.database.read() as session:
            return dict(session.execute(select(Scan.name, Scan.state).order_by(Scan.id)).all())

    def wait_for_states(self, expected, timeout_s=120):
        try:
            wait_for(lambda: self.states() == expected, timeout_s, expected, pause_s=0.3)
        except TimeoutError as error:
            error.add_note(f"Found {self.states()}")
            raise

    def _is_up(self):
        if any(supervisor.poll() is not None for supervisor in self.supervisors):
            raise RuntimeError(self.log.read_text())
        with suppress(*DATABASE_AWAY):
            return len(self.pool_processes()) == 2 and self.role("watcher")
