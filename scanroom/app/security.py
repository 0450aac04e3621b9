"""What holds for every request and answer: the host name, the cookie and the headers."""

import hashlib
import ipaddress
import secrets
import socket
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Response, abort, request

from scanroom.app.context import settings
from scanroom.config.paths import present
from scanroom.config.settings import Settings

MAX_BODY_BYTES = 64 * 2**20
MAX_FIELD_BYTES = 2**20

# The one rule that OpenSeadragon writes into the page.
_VIEWER_STYLE = "'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    f"style-src 'self' {_VIEWER_STYLE}",
    "img-src 'self' data: blob:",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_https(settings: Settings) -> bool:
    return urlsplit(settings.public_url or "").scheme == "https"


def flask_config(settings: Settings) -> dict[str, Any]:
    key = _secret_key(settings.data / "secret-key")
    # Cookies ignore ports, so a demo and a real instance on one host need different names.
    instance = hashlib.sha256(key.encode()).hexdigest()[:8]
    return {
        "SECRET_KEY": key,
        "SESSION_COOKIE_NAME": f"{'__Host-' if is_https(settings) else ''}scanroom-{instance}",
        "SESSION_COOKIE_SAMESITE": "Lax",
        "SESSION_COOKIE_SECURE": is_https(settings),
        "MAX_CONTENT_LENGTH": MAX_BODY_BYTES,
        "MAX_FORM_MEMORY_SIZE": MAX_FIELD_BYTES,
        "WTF_CSRF_ENABLED": True,
        "WTF_CSRF_TIME_LIMIT": None,
    }


def check_host() -> None:
    """Refuse a name that is not ours: another site may have pointed its own at this address."""
    try:
        name = urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        name = ""
    ours = {"localhost", socket.gethostname().lower(), settings().host.lower()}
    ours.add(urlsplit(settings().public_url or "").hostname or "localhost")
    if name not in ours and not _is_address(name):
        text = "Scanroom does not answer to this host name. Set public_url to the address in use.\n"
        abort(Response(text, 421, mimetype="text/plain"))


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    # Patient data stays out of caches, unless the view has said that the browser may keep it.
    if request.endpoint != "static" and not response.cache_control.private:
        response.headers["Cache-Control"] = "no-store"
    if is_https(settings()):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _secret_key(path: Path) -> str:
    """Made on the first start, readable by its owner alone."""
    if not present(path) or not path.stat().st_size:
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(secrets.token_hex(32))
        Path(file.name).replace(path)
    return path.read_text()
