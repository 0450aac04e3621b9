"""A short cut for the tiles that follow a fully checked one.

Checking the session and the scan takes longer than cutting a tile, and a viewer asks for twenty at
once. So a tile that passed every check earns a pass: the same credentials get that slide's other
tiles without a query. Any commit in this process voids all passes, so only a revocation made by
another process can lag, by at most PASS_S.
"""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import request
from sqlalchemy import Engine, event

PASS_S = 3

Cutter = Callable[[int, int, int], bytes | None]
"""Gives the tile at a level, column and row, or None to send the request the long way."""

_TILE_PATH = re.compile(r"(.+)/([0-9]{1,2})/([0-9]{1,6})/([0-9]{1,6})")
_CREDENTIALS = ("HTTP_HOST", "HTTP_COOKIE", "HTTP_AUTHORIZATION")
_GRANTED = "scanroom.tile_pass"


@dataclass(frozen=True)
class _Pass:
    cut: Cutter
    headers: list[tuple[str, str]]
    ends_s: float


_passes: dict[tuple[str | None, ...], _Pass] = {}


@event.listens_for(Engine, "commit")
def _void_passes(*_: object) -> None:
    _passes.clear()


def grant_pass(cut: Cutter) -> None:
    """For a view whose path ends in /level/x/y, and whose checks do not depend on those three."""
    request.environ[_GRANTED] = cut


def honour_passes(app: WSGIApplication) -> WSGIApplication:
    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = _TILE_PATH.fullmatch(environ["PATH_INFO"])
        if not path or environ["REQUEST_METHOD"] != "GET":
            return app(environ, start_response)
        key, now_s = (path[1], *map(environ.get, _CREDENTIALS)), time.monotonic()
        held = _passes.get(key)
        if held and now_s < held.ends_s and (jpeg := held.cut(*map(int, path.group(2, 3, 4)))):
            start_response("200 OK", [*held.headers, ("Content-Length", str(len(jpeg)))])
            return [jpeg]

        def note(
            status: str, headers: list[tuple[str, str]], *_: object
        ) -> Callable[[bytes], object]:
            if _GRANTED in environ and status.startswith("200"):
                same = [h for h in headers if h[0] not in ("Content-Length", "Set-Cookie")]
                _passes[key] = _Pass(environ[_GRANTED], same, now_s + PASS_S)
            return start_response(status, headers)

        return app(environ, note)

    return answer
