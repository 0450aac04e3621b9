"""Throw-away Redis and PostgreSQL servers on loopback, for benchmarks and tests."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from secrets import token_hex


class ServerMissing(Exception):
    """The server's program is not installed."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, timeout_s, what, pause_s=0.1):
    deadline = time.monotonic() + timeout_s
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout_s} s for {what}")
        time.sleep(pause_s)
    return outcome


class Server:
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="scanroom-server-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, **quiet)
        wait_for(self.answers, 60, type(self).__name__)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        if not shutil.which("redis-server"):
            raise ServerMissing("redis-server is not installed")
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class PostgreSQL(Server):
    stop_signal = signal.SIGQUIT  # Its immediate stop: the next start recovers as after a crash.
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or next(reversed(debian), None)
        if initdb is None:
            raise ServerMissing("PostgreSQL is not installed")
        super().__init__()
        self.programs = Path(initdb).resolve().parent
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=trust", "--username=scanroom", "--encoding=UTF8", "--locale=C.UTF-8"]
        self.run("initdb", "--no-sync", *options, ".").check_returncode()

    def command(self):
        return [self.programs / "postgres", "-D.", "-h127.0.0.1", f"-p{self.port}", "-k", ""]

    def answers(self):
        return self.run("pg_isready", "-h127.0.0.1", f"-p{self.port}").returncode == 0

    def new_database(self):
        """The URL of an empty database."""
        name = f"scanroom_{token_hex(4)}"
        self.run("createdb", "-h127.0.0.1", f"-p{self.port}", "-Uscanroom", name).check_returncode()
        return f"postgresql://scanroom@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        return subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True)
