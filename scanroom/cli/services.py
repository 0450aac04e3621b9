"""Which processes `run`, `watch`, `worker` and `web` start, and what comes before and after."""

import fcntl
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from scanroom.cli.supervisor import Child, supervise
from scanroom.config import RESEARCH_NOTICE
from scanroom.config.logs import start_logging
from scanroom.config.settings import Settings
from scanroom.errors import Outage, ScanroomError
from scanroom.store.database import DATABASE_AWAY, Database
from scanroom.store.ledger import QUEUES
from scanroom.tasks import background, crew

log = logging.getLogger(__name__)


def run_all(settings: Settings) -> None:
    run_roles(settings, watch=True, queues=QUEUES, web=True)


def run_roles(
    settings: Settings, *, watch: bool = False, queues: Sequence[str] = (), web: bool = False
) -> None:
    """Run the chosen roles until Ctrl-C or SIGTERM."""
    start_logging("supervisor")
    crew_name = crew.new_crew()
    environment = _without_celery(settings.environment()) | {crew.CREW_VARIABLE: crew_name}
    posts = crew.plan_posts(settings, queues) if queues else []
    roles = {"web": web, "watcher": watch, "dispatcher": bool(posts)}
    children = [Child(role, role, environment, settings.lease_s) for role in roles if roles[role]]
    with ExitStack() as stack:
        database = stack.enter_context(closing(_open_when_up(settings)))
        if watch:
            stack.enter_context(_only_instance(settings))
        demands = {name: stack.enter_context(background.demand(database, name)) for name in queues}
        for post in posts:
            own = environment | post.environment()
            patient_s, demand = settings.lease_s * background.PATIENCE, demands[post.queue]
            children += [
                Child(f"{post.queue} worker", "worker", own, settings.lease_s),
                Child("background worker", "background", own, patient_s, demand),
            ]
        print(RESEARCH_NOTICE, flush=True)
        for folder in settings.folders if watch else ():
            print(f"Watching {folder.path}", flush=True)
        stopped_cleanly = supervise(children)
        with suppress(*DATABASE_AWAY), database.write() as session:
            crew.dismiss(session, crew_name)
    if not stopped_cleanly:
        raise SystemExit(1)  # The child has said why.


def _without_celery(environment: dict[str, str]) -> dict[str, str]:
    """Celery puts its variables before an app's settings, and these are another program's."""
    return {name: text for name, text in environment.items() if not name.startswith("CELERY_")}


def _open_when_up(settings: Settings) -> Database:
    """After a power cut the database server may come up later than Scanroom."""
    while True:
        try:
            return Database.open(settings)
        except Outage as outage:
            if not settings.database_url:
                raise
            log.warning("%s. Trying again.", outage)
            time.sleep(3)


@contextmanager
def _only_instance(settings: Settings) -> Iterator[None]:
    """The kernel frees the lock however the process ends, so none is ever stale."""
    with (settings.data / "instance.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ScanroomError(
                f"{settings.data} is in use by another Scanroom. "
                "Stop that one, or give this one its own --data."
            ) from None
        yield
