import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import SecretStr
from sqlalchemy import select, update

from scanroom.store import alarms
from scanroom.store.database import Database, now_s
from scanroom.store.tables.webhooks import Delivery
from scanroom.tasks.webhook import deliver_next


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers, body))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def settings(settings_on_each_database, receiver):
    url = f"http://127.0.0.1:{receiver.server_port}/hook?site=1"
    changes = {"webhook_url": url, "webhook_secret": SecretStr("s3cret")}
    return settings_on_each_database.model_copy(update=changes)


@pytest.fixture
def deliver(settings):
    def as_a_new_process():
        database = Database(settings)
        while deliver_next(settings, database):
            pass
        database.close()

    return as_a_new_process


def test_each_ending_since_the_first_start_is_sent_once_and_signed(arrive, deliver, receiver):
    arrive("before.svs")
    deliver()
    for end in ("done", "held", "failed", "queued"):
        arrive(f"Жук {end}.svs", (1, 0, 0), end=end)
    deliver()
    deliver()
    events = [json.loads(body) for _, _, body in receiver.received]
    assert [event["type"] for event in events] == ["slide.done", "slide.held", "slide.failed"]
    assert events[0]["slide"]["name"] == "Жук done.svs"
    assert events[0]["slide"]["result"]["grade"]["score"] == "3+3"
    for path, headers, body in receiver.received:
        signed = headers["Scanroom-Timestamp"].encode() + b"." + body
        expected = "sha256=" + hmac.new(b"s3cret", signed, "sha256").hexdigest()
        assert (path, headers["Scanroom-Signature"]) == ("/hook?site=1", expected)


def test_a_refused_message_outlives_restarts_and_follows_no_redirect(
    arrive, deliver, receiver, session, settings
):
    def failing():
        return any(alarm.kind == "webhook" for alarm in alarms.alarms(session, settings))

    deliver()
    arrive("a.svs")
    receiver.statuses, waits_s = [500, 307, None], []
    for _ in range(3):
        before_s = now_s(session)
        deliver()
        assert failing()
        waits_s.append(session.scalar(select(Delivery.due_s)) - before_s)
        session.execute(update(Delivery).values(due_s=0))
        session.commit()
    deliver()
    assert all(wait_s >= least for wait_s, least in zip(waits_s, (5, 15, 45), strict=True))
    assert len(receiver.received) == 4 and not failing()
    assert len({(path, body) for path, _, body in receiver.received}) == 1
    assert session.scalar(select(Delivery.body)) is None
