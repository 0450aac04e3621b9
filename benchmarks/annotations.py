"""The annotation page with 5,000 regions, against the same page with none.

"Open" runs from the request, with an empty browser cache, until the slide's first view and all the
regions are drawn. "Pan" drags the slide round a circle, one step a frame, starting with no region
painted. A frame never takes under 16.7 ms, so the browser's processor time per frame is given too.
Chromium runs without a GPU. Figures are medians of alternating runs.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

import numpy as np
import shapely
from playwright.sync_api import sync_playwright

from benchmarks.instance import Instance
from benchmarks.timing import seconds
from scanroom.annotations import Format, Region, dump_annotations
from scanroom.slides import content_id
from scanroom.slides.synthetic import draw_slide, write_pyramid
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import Purpose
from scanroom.store.tables.scans import Scan

WIDTH_PX, HEIGHT_PX, VERTICES = 8192, 4096, 48
LABELS = ["Normal", "Gleason 3", "Gleason 4", "Gleason 5"]
FLAGS = ["--disable-gpu"]
AS_FILE = {"Content-Type": "application/octet-stream"}
STEPS = 90
ZOOMS = {"whole": 1, "low": 3, "high": 10}
"""Times the magnification that fits the slide."""

OPENED = """async () => {
  const pause = () => new Promise((resolve) => setTimeout(resolve, 10));
  while (!document.querySelector("#annotate[data-ready]")) await pause();
  for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
  return performance.now() / 1000;
}"""

ZOOM = """async (zoom) => {
  const { viewport, world } = (await import("/static/annotations/page.js")).page.stage.osd;
  viewport.goHome(true);
  viewport.zoomBy(zoom, null, true);
  await new Promise((resolve) => setTimeout(resolve, 400));
  await new Promise((resolve) => world.getItemAt(0).whenFullyLoaded(resolve));
}"""

PAN = """async (steps) => {
  const { stage } = (await import("/static/annotations/page.js")).page;
  const spot = (step) => [Math.cos, Math.sin].map((f) => 250 * f((2 * Math.PI * step) / steps));
  const start = performance.now();
  stage.repaint();
  for (let step = 0; step < steps; step++) {
    stage.drag(spot(step), spot(step + 1));
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - start) / steps;
}"""


def glands(count):
    """Wavy outlines that cover about half the slide, some of them overlapping."""
    random = np.random.default_rng(0)
    turn = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    radius_px = np.sqrt(WIDTH_PX * HEIGHT_PX / count / 2 / np.pi)
    for _ in range(count):
        reach = (
            radius_px * random.uniform(0.5, 1.4) * (1 + np.sin(3 * turn + random.random() * 6) / 4)
        )
        outline = np.column_stack([np.cos(turn), np.sin(turn)]) * reach[:, None]
        centre = random.random(2) * (WIDTH_PX, HEIGHT_PX)
        yield Region(shapely.Polygon((outline + centre).round(2)), str(random.choice(LABELS)))


def prepare(instance, folder):
    """One synthetic slide. Returns the headers of two pathologists."""
    rgb = np.tile(draw_slide(0, 2048, 1024, 1.0, "g3"), (4, 4, 1))
    path = write_pyramid(folder / "slide.tiff", rgb, 1.0)
    with instance.database.write() as session:
        session.add(Scan(id=1, name=path.name, path=path, content_id=content_id(path)))
        users = [accounts.create_user(session, name, ["pathologist"]) for name in ("none", "many")]
        secrets = [tokens.issue(session, Purpose.API, user) for user in users]
    return [{"Authorization": f"Bearer {secret}"} for secret in secrets]


def call(url, headers, data=None):
    """Not through Playwright, which would add seconds of its own to a large body."""
    with urlopen(Request(url, data, headers)) as answer:
        answer.read()


def processor_s(browser):
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes)


def visit(browser, url, headers, relabel):
    context = browser.new_context(
        viewport={"width": 1366, "height": 768}, extra_http_headers=headers
    )
    page = context.new_page()
    page.goto(url, wait_until="commit")
    figures = {"open_s": page.evaluate(OPENED)}
    page.wait_for_selector("#score-panel[aria-busy=false]", timeout=300_000)
    for name, zoom in ZOOMS.items():
        page.evaluate(ZOOM, zoom)
        before_s = processor_s(browser)
        figures[f"pan_{name}_ms"] = page.evaluate(PAN, STEPS)
        figures[f"pan_{name}_cpu_ms"] = (processor_s(browser) - before_s) / STEPS * 1000
    if relabel:
        page.keyboard.press("Control+a")
        saved = page.locator("#save-state", has_text="Saved")
        figures["relabel_all_s"] = seconds(
            lambda: (page.keyboard.press("4"), saved.wait_for(timeout=300_000))
        )
    context.close()
    return figures


def measure(count, runs):
    with tempfile.TemporaryDirectory() as name, Instance(Path(name)) as instance:
        none, many = prepare(instance, Path(name))
        instance.launch("web")
        url = f"{instance.address}/slides/1/annotations"
        data = dump_annotations(list(glands(count)), Format.QUPATH)
        call(f"{url}/layers", many)
        calls = {
            "import_s": seconds(lambda: call(f"{url}/import", many | AS_FILE, data)),
            "score_s": seconds(lambda: call(f"{url}/score", many), runs),
        }
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=FLAGS
            )
            visit(browser, url, none, relabel=False)
            pairs = [
                (visit(browser, url, none, False), visit(browser, url, many, run == runs - 1))
                for run in range(runs)
            ]
            browser.close()
    figures = {}
    for key in pairs[0][0]:
        without, loaded = (median(pair[side][key] for pair in pairs) for side in (0, 1))
        figures[key] = {"none": without, "many": loaded, "ratio": loaded / without}
    calls["relabel_all_s"] = pairs[-1][1]["relabel_all_s"]
    return {"regions": count, "page": figures, "calls": calls}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    result = measure(arguments.regions, arguments.runs)
    if arguments.json:
        return print(json.dumps(result, indent=2))
    print(f"{'':20}{'none':>8}{result['regions']:>8}{'ratio':>8}")
    for key, row in result["page"].items():
        print(f"{key:20}" + "".join(f"{value:8.2f}" for value in row.values()))
    for key, value in result["calls"].items():
        print(f"{key:28}{value:8.2f}")
    return None


if __name__ == "__main__":
    main()
