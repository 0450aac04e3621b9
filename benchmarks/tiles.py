"""Tile latency with ten viewers, against OpenSlide's Deep Zoom behind the same web server.

Each viewer has a slide of its own, all tissue, and six connections as a browser has. "Reading"
jumps to a field never seen before about once a second; "flat out" does so without a pause. A tile's
time runs from its request to its last byte. Scanroom requires a session; the
baseline has no login. The clients share the machine's cores with the server.
"""

import argparse
import asyncio
import io
import json
import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.servers import free_port
from scanroom.app import create_app
from scanroom.app.factory import THREADS
from scanroom.app.server import listen
from scanroom.config.settings import Settings
from scanroom.slides import content_id
from scanroom.slides.synthetic import write_pyramid
from scanroom.store import accounts, tokens
from scanroom.store.database import Database
from scanroom.store.tables.accounts import Purpose
from scanroom.store.tables.scans import Scan

TISSUE = Path(__file__).resolve().parents[2] / "shared/data/prostate/zurich-core-1_13.jpg"
VIEWERS, CONNECTIONS = 10, 6
COLUMNS, ROWS, TOP_LEVEL = 30, 16, 13
FIELD = (5, 4)
"""Tiles across and down in the viewer on a laptop."""


def build(settings):
    """The slides, and a signed-in cookie."""
    with Image.open(TISSUE) as core:
        middle = np.asarray(core.resize((1550, 1550)))[275:1275, 275:1275]
    sheet = np.tile(middle, (5, 8, 1))[: ROWS * 256, : COLUMNS * 256]
    with Database.open(settings).write() as session:
        for number in range(1, VIEWERS + 1):
            path = write_pyramid(settings.data / f"{number}.tiff", np.roll(sheet, number, 1), 0.46)
            session.add(Scan(id=number, name=path.name, path=path, content_id=content_id(path)))
        user = accounts.create_user(session, "viewer", ["pathologist"])
        secret = tokens.issue(session, Purpose.SESSION, user)
    app = create_app(settings)
    value = app.session_interface.get_signing_serializer(app).dumps({"token": secret})
    return f"{app.config['SESSION_COOKIE_NAME']}={value}"


def serve_scanroom(settings, ready):
    server = listen(create_app(settings), settings)
    ready.set()
    server.run()


def serve_deep_zoom(settings, ready):
    import logging

    import flask
    import waitress
    from openslide import OpenSlide
    from openslide.deepzoom import DeepZoomGenerator

    app = flask.Flask("baseline")
    slides = {
        int(path.stem): DeepZoomGenerator(OpenSlide(path), tile_size=256, overlap=0)
        for path in settings.data.glob("*.tiff")
    }

    @app.get("/slides/<int:number>/tiles/<int:level>/<int:x>/<int:y>")
    def tile(number, level, x, y):
        jpeg = io.BytesIO()
        slides[number].get_tile(level, (x, y)).save(jpeg, "jpeg", quality=88)
        return flask.Response(jpeg.getvalue(), mimetype="image/jpeg")

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(app, host=settings.host, port=settings.port, threads=THREADS)
    ready.set()
    server.run()


async def fetch(link, urls, cookie, seconds):
    reader, writer = link
    while urls:
        started = time.perf_counter()
        request = f"GET {urls.pop()} HTTP/1.1\r\nHost: localhost\r\nCookie: {cookie}\r\n\r\n"
        writer.write(request.encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        assert head.startswith("HTTP/1.1 200"), head
        await reader.readexactly(int(head.partition("Content-Length: ")[2].split()[0]))
        seconds.append(time.perf_counter() - started)


async def view(number, port, cookie, pause_s, tile_s, field_s):
    chance = random.Random(number)
    links = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]
    await fetch(links[0], [f"/slides/{number}/tiles/8/0/0"], cookie, [])
    fields = [(x, y) for x in range(0, COLUMNS, FIELD[0]) for y in range(0, ROWS, FIELD[1])]
    for left, top in chance.sample(fields, 16):
        await asyncio.sleep(pause_s * chance.uniform(0.25, 1.75))
        urls = [
            f"/slides/{number}/tiles/{TOP_LEVEL}/{left + x}/{top + y}" for x, y in np.ndindex(FIELD)
        ]
        started = time.perf_counter()
        await asyncio.gather(*(fetch(link, urls, cookie, tile_s) for link in links))
        field_s.append(time.perf_counter() - started)
    for _, writer in links:
        writer.close()


def percentile_ms(seconds, percent):
    return round(float(np.percentile(seconds, percent)) * 1000, 1)


async def measure(port, cookie, pause_s):
    tile_s, field_s, started = [], [], time.perf_counter()
    await asyncio.gather(
        *(view(n, port, cookie, pause_s, tile_s, field_s) for n in range(1, VIEWERS + 1))
    )
    return {
        "tile_p50_ms": percentile_ms(tile_s, 50),
        "tile_p95_ms": percentile_ms(tile_s, 95),
        "field_p95_ms": percentile_ms(field_s, 95),
        "tiles_per_s": round(len(tile_s) / (time.perf_counter() - started)),
    }


def run(serve, settings, cookie, pause_s):
    """In a fresh server, so that no tile is cached."""
    spawn = multiprocessing.get_context("spawn")
    settings, ready = settings.model_copy(update={"port": free_port()}), spawn.Event()
    server = spawn.Process(target=serve, args=(settings, ready))
    server.start()
    try:
        assert ready.wait(60), "the server did not start"
        return asyncio.run(measure(settings.port, cookie, pause_s))
    finally:
        server.terminate()
        server.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    as_json = parser.parse_args().json
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=Path(folder), database_url=None, public_url=None)
        cookie = build(settings)
        for pace, pause_s in (("reading", 1), ("flat out", 0)):
            ours, theirs = (
                run(serve, settings, cookie, pause_s) for serve in (serve_scanroom, serve_deep_zoom)
            )
            ratio = round(theirs["tile_p95_ms"] / ours["tile_p95_ms"], 2)
            figures[pace] = {"scanroom": ours, "deep_zoom": theirs, "p95_ratio": ratio}
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for pace, rows in figures.items():
        print(pace, *(f"  {name}: {row}" for name, row in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
