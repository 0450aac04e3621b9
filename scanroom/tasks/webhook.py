"""Sends the webhook's outbox to the operator's address."""

import hashlib
import hmac
import http.client
import logging
import time
from contextlib import closing
from urllib.parse import urlsplit

from sqlalchemy.exc import SQLAlchemyError

from scanroom.config.settings import Settings
from scanroom.store import webhooks
from scanroom.store.database import Database, cause_of
from scanroom.store.tables.webhooks import Delivery

TIMEOUT_S = 10
_POLL_S = 1

log = logging.getLogger(__name__)


def deliver_forever(settings: Settings, database: Database) -> None:
    while True:
        try:
            busy = deliver_next(settings, database)
        except SQLAlchemyError as error:
            log.warning("The webhook's outbox cannot be reached: %s", cause_of(error))
            busy = False
        if not busy:
            time.sleep(_POLL_S)


def deliver_next(settings: Settings, database: Database) -> bool:
    """Try one message. False if none was due."""
    with database.read() as session, session.begin():
        webhooks.collect(session)
        delivery = webhooks.take_next(session)
    if delivery is None:
        return False
    fault = _post(settings, delivery)
    if fault:
        log.warning("Webhook message %s, attempt %d: %s", delivery.id, delivery.attempts, fault)
    with database.write() as session:
        webhooks.settle(session, delivery, fault)
    return True


def _post(settings: Settings, delivery: Delivery) -> str | None:
    """The fault, if any. Results go to this address alone: no redirect or proxy is followed."""
    assert settings.webhook_url and settings.webhook_secret and delivery.body
    body, sent_at = delivery.body.encode(), str(int(time.time()))
    secret = settings.webhook_secret.get_secret_value().encode()
    signature = hmac.new(secret, f"{sent_at}.".encode() + body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "Scanroom-Delivery": delivery.id,
        "Scanroom-Timestamp": sent_at,
        "Scanroom-Signature": f"sha256={signature}",
    }
    try:
        url = urlsplit(settings.webhook_url)
        kind = http.client.HTTPConnection if url.scheme == "http" else http.client.HTTPSConnection
        with closing(kind(url.netloc, timeout=TIMEOUT_S)) as connection:
            target = (url.path or "/") + (f"?{url.query}" if url.query else "")
            connection.request("POST", target, body, headers)
            status = connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException) as error:
        # The error's own text may repeat the address, which can hold a token.
        return getattr(error, "strerror", None) or type(error).__name__
    return None if 200 <= status < 300 else f"the receiver answered {status}"
