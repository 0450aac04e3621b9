import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from scanroom.app.server import listen
from scanroom.errors import ScanroomError


def first_answer(live, header, body_bytes):
    """What the server says to a request's headers, before any of the body is sent."""
    with closing(socket.create_connection(("127.0.0.1", urlsplit(live).port), 30)) as connection:
        lines = ["POST /account HTTP/1.1", "Host: localhost", f"Content-Length: {body_bytes}"]
        connection.sendall("\r\n".join([*lines, "Expect: 100-continue", header, "", ""]).encode())
        return int(connection.recv(100).split()[1])


def test_only_staff_may_send_a_body_the_size_of_a_slide(live, session_cookie):
    def cookie(role):
        return "Cookie: {1}={2}".format(*session_cookie(role))

    assert first_answer(live, cookie("technician"), 5 * 2**30) == 100
    assert first_answer(live, cookie("technician"), 21 * 2**30) == 413
    assert first_answer(live, cookie("reader"), 2**30) == 413
    assert first_answer(live, "Authorization: Bearer made-up", 2**30) == 413


def test_a_port_in_use_is_named(app, settings, live):
    port = urlsplit(live).port
    with pytest.raises(ScanroomError, match=f"Cannot listen on 127.0.0.1:{port}: .* in use"):
        listen(app, settings.model_copy(update={"port": port}))
