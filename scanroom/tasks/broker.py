"""The Celery app, on Redis or on the embedded SQLite broker."""

import importlib.util
from urllib.parse import quote

from celery import Celery

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError


def celery_app(settings: Settings) -> Celery:
    url = settings.broker_url
    app = Celery("scanroom", include=["scanroom.tasks.worker"])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue="cpu",
        # The ledger repairs lost messages. Redelivery by the broker would only run things twice.
        task_acks_late=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # Applies to none of them.
        task_publish_retry_policy={"max_retries": 1},
        worker_prefetch_multiplier=1,
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=120,
        worker_lost_wait=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        # Celery waits ever longer between tries. It is quicker to exit and be started again.
        broker_connection_max_retries=3,
        broker_connection_retry_on_startup=True,
        **(_redis(url.get_secret_value()) if url else _sqlite(settings)),
    )
    return app


def message_count(app: Celery, queue: str) -> int:
    """How many messages wait in a queue. Raises when the broker cannot be reached."""
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        return int(connection.default_channel.queue_declare(queue).message_count)


def _sqlite(settings: Settings) -> dict[str, object]:
    transport = "scanroom.tasks.sqlite_broker:Transport"
    return {**_at(f"sqlite:///{quote(str(settings.broker_file))}"), "broker_transport": transport}


def _redis(url: str) -> dict[str, object]:
    if importlib.util.find_spec("redis") is None:
        raise ScanroomError(
            'Redis needs the "scale" extra. Install it with: pip install ".[scale]"'
        )
    if url.startswith("rediss:") and "ssl_cert_reqs=" not in url:
        # Left to itself, kombu would accept any certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    options = {
        "global_keyprefix": "scanroom:",
        "socket_connect_timeout": 5,
        "socket_timeout": 10,
        "socket_keepalive": True,
    }
    return {**_at(url), "broker_transport_options": options}


def _at(url: str) -> dict[str, str]:
    """Unlike broker_url, these do not yield to another program's CELERY_BROKER_URL."""
    return {"broker_read_url": url, "broker_write_url": url}
