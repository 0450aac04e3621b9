"""What the supervisor starts: `python -m scanroom.cli.child ROLE`, set up by its environment."""

import gc
import logging
import os
import signal
import sys
import threading

from scanroom.cli.supervisor import CANNOT_START
from scanroom.cli.tuning import tune_process
from scanroom.config.logs import start_logging
from scanroom.config.settings import Settings, load_settings
from scanroom.errors import Outage, ScanroomError
from scanroom.tasks.pulse import start_pulse


def _watcher(settings: Settings) -> None:
    from scanroom.watcher import watch

    watch(settings)


def _dispatcher(settings: Settings) -> None:
    from scanroom.store.database import Database
    from scanroom.tasks.crew import CREW_VARIABLE
    from scanroom.tasks.dispatcher import Dispatcher
    from scanroom.tasks.webhook import deliver_forever

    database = Database(settings)
    if settings.webhook_url:
        sender = threading.Thread(target=deliver_forever, args=[settings, database], daemon=True)
        sender.start()
    Dispatcher(settings, database, os.environ[CREW_VARIABLE]).run()


def _worker(settings: Settings) -> None:
    from scanroom.tasks.worker import work

    work(settings)


def _background(settings: Settings) -> None:
    from scanroom.tasks.background import work

    work(settings)


def _web(settings: Settings) -> None:
    from scanroom.app.server import serve

    gc.freeze()  # A full collection holds up every request, and need not search the libraries.
    serve(settings)


_ROLES = {
    "watcher": _watcher,
    "dispatcher": _dispatcher,
    "worker": _worker,
    "background": _background,
    "web": _web,
}


def _end_with_the_supervisor() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main(role: str) -> None:
    tune_process()
    threading.Thread(target=_end_with_the_supervisor, daemon=True).start()
    start_pulse()
    start_logging(role)
    try:
        _ROLES[role](load_settings())
    except ScanroomError as error:
        logging.getLogger("scanroom").error("%s", error)
        sys.exit(1 if isinstance(error, Outage) else CANNOT_START)


if __name__ == "__main__":
    main(sys.argv[1])
