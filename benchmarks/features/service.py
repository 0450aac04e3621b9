"""The queue, uploads, and everything whose cost grows with the number of stored slides."""

import statistics
import urllib.request
from functools import partial

from sqlalchemy import select

from benchmarks import pages, throughput
from benchmarks.archive import fill
from benchmarks.features import Row, api_headers, tenfold
from benchmarks.instance import Instance
from benchmarks.made_slides import made_slide
from benchmarks.servers import wait_for
from benchmarks.timing import scanroom, seconds
from scanroom.app import create_app
from scanroom.config import State
from scanroom.config.settings import Settings
from scanroom.store.database import Database
from scanroom.store.tables.scans import Scan

_BURST, _USUAL_SLIDES = 100, 5000
_DOWNLOADS = {"worklist as CSV": "/worklist/slides.csv", "case PDF": "/cases/of/403/report.pdf"}
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def queue(folder):
    burst = throughput.write_biopsies(folder / "burst", _BURST)
    process_s = scanroom("process", burst, "--out", folder / "out")["seconds"]
    with Instance(folder) as instance:
        instance.start()
        (alone,) = throughput.write_biopsies(folder / "alone", 1).iterdir()
        alone_s = throughput.seconds_until_done(instance, alone, 1)
        burst_s = throughput.seconds_until_done(instance, burst, 1 + _BURST)
    yield Row("queue", "folder", "1 biopsy, once settled", alone_s, "the target", 3, 1)
    yield Row("queue", "folder", f"{_BURST} biopsies", burst_s, "process", process_s, 1 / 0.9)


def upload(folder):
    """The upload page calls the same route."""
    with Instance(folder) as instance:
        headers = api_headers(instance.database)
        instance.start()
        small, large = (_upload(instance, headers, made_slide(n)) for n in ("20mm2", "200mm2"))
    yield Row("upload", "API", "294 MB", large[0], "29 MB", small[0])
    yield Row("upload to result", "API", "212 mm²", large[1], "21 mm²", small[1])


def _upload(instance, headers, slide):
    """Seconds until the answer, and until the result."""
    url = f"{instance.address}/api/v1/slides?name={slide.name}"
    body = {"Content-Length": slide.stat().st_size, "Content-Type": "application/octet-stream"}
    done = select(Scan.id).where(Scan.name == slide.name, Scan.state == State.DONE)
    with slide.open("rb") as file, instance.database.read() as session:
        request = urllib.request.Request(url, file, headers | body)
        sent_s = seconds(lambda: _OPENER.open(request).close())
        return sent_s, sent_s + seconds(lambda: wait_for(lambda: session.scalar(done), 600, slide))


def archive(folder):
    def measure(slides):
        settings = Settings(data=folder / f"data-{slides}")
        settings.data.mkdir()
        fill(settings, slides)
        return _pages(settings, slides) | _commands(settings.data, slides)

    rows = list(tenfold("slides", _USUAL_SLIDES, measure))
    yield from rows
    help_s = statistics.median(scanroom("--help")["seconds"] for _ in range(3))
    yield Row("--help", "command", "", help_s, "the target", 0.5, 1)
    status = next(row for row in rows if row.feature == "status")
    yield Row(
        "status", "command", f"{_USUAL_SLIDES:,} slides", status.baseline_s, "the target", 0.5, 1
    )


def _pages(settings, slides):
    times = {key: min(ms) / 1000 for key, ms in pages.measure(settings, slides, 2).items()}
    found = {
        ("overview", "page"): times["staff", "/overview"],
        ("worklist", "page"): times["staff", "/worklist"],
        ("worklist", "API"): times["staff", "/api/v1/slides"],
        ("slowest of all lists", "page"): max(times.values()),
    }
    client, headers = create_app(settings).test_client(), api_headers(Database(settings))

    def download(url):
        answer = client.get(url, headers=headers)
        assert answer.status_code == 200 and answer.data, url

    return found | {(n, "page"): seconds(partial(download, url)) for n, url in _DOWNLOADS.items()}


def _commands(data, slides):
    backup, manifest = data.with_name(f"backup-{slides}"), data.with_name("manifest.csv")
    manifest.write_text(
        "slide,case\n" + "".join(f"{n}.svs,C{n // 8}\n" for n in range(slides // 10))
    )
    commands = {
        "status": ("status", "--data", data),
        "status --json": ("status", "--json", "--data", data),
        "backup": ("backup", backup, "--data", data),
        "restore": ("restore", backup, "--data", data.with_name(f"restored-{slides}")),
        "manifest of a tenth": ("manifest", manifest, "--data", data),
    }
    return {(name, "command"): scanroom(*words)["seconds"] for name, words in commands.items()}
