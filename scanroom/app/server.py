"""Serves the dashboard with waitress."""

import copy
import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server

from scanroom.app.access import STAFF, identify
from scanroom.app.context import db, signed_in
from scanroom.app.factory import THREADS, create_app
from scanroom.app.security import MAX_BODY_BYTES
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import Purpose


def serve(settings: Settings) -> None:
    """Print where the dashboard is, and answer until interrupted."""
    app = create_app(settings)
    server = listen(app, settings)
    address = dashboard_url(settings, port_of(server))
    lines = [f"Dashboard: {address}/"]
    with app.app_context():
        if not accounts.has_administrator(db.session):
            secret = tokens.issue(db.session, Purpose.SETUP, None)
            db.session.commit()
            lines.append(
                f"Create the administrator at this one-time link: {address}/setup/{secret}"
            )
    print("\n".join(lines), flush=True)
    server.run()


def listen(app: Flask, settings: Settings) -> Any:
    """A bound server that has not started answering."""
    # A viewer asks for dozens of tiles at once, and waitress would warn of each burst.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    behind_proxy: dict[str, Any] = {}
    if settings.public_url:
        behind_proxy = {
            "url_prefix": urlsplit(settings.public_url).path,
            "trusted_proxy": "127.0.0.1",
            "trusted_proxy_headers": {"x-forwarded-for"},
        }
    sockets: dict[int, Any] = {}
    try:
        server = create_server(
            app,
            map=sockets,
            host=settings.host,
            port=settings.port,
            threads=THREADS,
            connection_limit=500,
            asyncore_use_poll=True,
            max_request_body_size=MAX_BODY_BYTES,
            ident="Scanroom",
            **behind_proxy,
        )
    except (OSError, ValueError) as error:
        raise ScanroomError(
            f"Cannot listen on {settings.host}:{settings.port}: "
            f"{str(getattr(error, 'strerror', error)).rstrip('.')}. Choose another --port or host."
        ) from None
    channel = _channel_for_uploads(app, int(settings.max_upload_gb * 2**30))
    for listener in sockets.values():
        listener.channel_class = channel
    return server


class _CalmChannel(HTTPChannel):
    """While a thread sends, waitress's loop would spin on its socket and starve the others."""

    _sending = False

    def send(self, data: bytes, do_close: bool = True) -> int:
        self._sending = True
        try:
            return super().send(data, do_close)
        finally:
            self._sending = False

    def writable(self) -> bool:
        return not self._sending and super().writable()


def _channel_for_uploads(app: Flask, max_upload_bytes: int) -> type[HTTPChannel]:
    """Waitress puts a whole body on disk before any view runs, so a stranger's must stay small."""

    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            is_large = self.chunked or self.content_length >= MAX_BODY_BYTES
            if is_large and _is_staff(app, self.headers):
                self.adj = copy.copy(self.adj)
                self.adj.max_request_body_size = max(max_upload_bytes + 1, MAX_BODY_BYTES)
            if self.content_length >= self.adj.max_request_body_size:
                self.expect_continue = False  # Waitress would ask for the body, then refuse it.

    class Channel(_CalmChannel):
        parser_class = Parser

    return Channel


def _is_staff(app: Flask, headers: Mapping[str, str]) -> bool:
    proof = {f"HTTP_{name}": headers.get(name, "") for name in ("COOKIE", "AUTHORIZATION")}
    with app.test_request_context(environ_overrides=proof):
        identify()
        user = signed_in()
        return bool(user and user.has(*STAFF))


def port_of(server: Any) -> int:
    """A host name with several addresses gives a server with several sockets."""
    several = getattr(server, "effective_listen", None)
    return int(several[0][1] if several else server.effective_port)


def dashboard_url(settings: Settings, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    host = f"[{host}]" if ":" in host else host
    return (settings.public_url or f"http://{host}:{port}").rstrip("/")
