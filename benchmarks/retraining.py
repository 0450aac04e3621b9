"""How long a pathologist waits on the teaching page, and how long a whole data set takes to score.

The data set is the paper's size, 45 million superpixels on 46 slides, with generated features. It
needs 3.4 GB of temporary disk. `page` goes through the dashboard's own routes, with no browser.

    python -m benchmarks.retraining [--json] [--slides 46]
"""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks.timing import show, timed
from scanroom.app import create_app
from scanroom.config import State
from scanroom.config.settings import Settings
from scanroom.grading.blocks import Block
from scanroom.learning.classifier import train
from scanroom.learning.prepared import FILE_NAME, Piece, Prepared, writing
from scanroom.learning.recipe import Recipe
from scanroom.learning.reinhard import Reinhard
from scanroom.learning.superpixels import CELL_PX
from scanroom.learning.survey import survey
from scanroom.store import accounts, tokens
from scanroom.store.database import Database
from scanroom.store.learning import examples, jobs
from scanroom.store.tables.accounts import Purpose
from scanroom.store.tables.learning import DataSet, DataSlide, Example
from scanroom.store.tables.scans import Scan

SIDE_CELLS = 990
LABELS = 2000
SCREEN_TILES = [(x, y) for x in range(4) for y in range(3)]
ROUNDS = 5


def write_slide(path):
    """A square of tissue, 251 mm² at 16 µm."""
    random, count = np.random.default_rng(0), SIDE_CELLS**2
    codes = random.choice(np.uint8([4, 4, 4, 4, 4, 4, 3, 1]), (SIDE_CELLS * 2,) * 2)
    codes = codes.repeat(CELL_PX // 2, 0).repeat(CELL_PX // 2, 1)
    features = random.integers(-14, 15, (count, 64), np.int8)
    block, colours = Block(0, 0, SIDE_CELLS, SIDE_CELLS), Reinhard(np.zeros((1, 256, 3), np.uint8))
    with writing(path, (SIDE_CELLS,) * 2, 16, 0.25, colours) as add:
        add(Piece(block, codes, np.arange(count), np.full(count, 64), features))


def score_all(paths):
    """The first pass of a new classifier over every stored superpixel."""
    features = Prepared(paths[0]).features(np.arange(200))
    classifier = train(features[:, None], (features[:, 0] > 5).astype(int), 2)
    start = time.perf_counter()
    survey(paths, classifier)
    return time.perf_counter() - start


def fill_store(settings, path, labels):
    """One slide with a training set. Returns a pathologist's API token."""
    with Database.open(settings).write() as session:
        user = accounts.create_user(session, "teacher", ["pathologist"])
        data_set = DataSet(name="Generated", recipe=asdict(Recipe()), owner_id=user.id)
        session.add_all([data_set, scan := Scan(name="generated.tiff", path=path)])
        session.flush()
        job = jobs.submit(session, data_set, jobs.PREPARE, 1, scan)
        job.state, job.folders = State.DONE, {jobs.PREPARE: str(path.parent)}
        size = SIDE_CELLS**2
        session.add(
            DataSlide(data_set_id=1, scan=scan, validation=False, job=job, superpixels=size)
        )
        examples.create(session, data_set, "Generated", ["One", "Other"], user)
        shared = {"set_id": 1, "slide_id": 1, "author_id": user.id, "outline": bytes(40)}
        rows = [
            {
                "cell": cell,
                "label": int(row[0] > 5),
                "features": bytes(row),
                "turned": bytes(row) * 3,
            }
            for cell, row in enumerate(Prepared(path).features(np.arange(labels)))
        ]
        session.execute(insert(Example), [shared | row for row in rows])
        return tokens.issue(session, Purpose.API, user)


def page(folder, path, labels):
    """Medians of several rounds, each after one more click."""
    settings = Settings(data=folder / f"data-{labels}")
    headers = {"Authorization": f"Bearer {fill_store(settings, path, labels)}"}
    client = create_app(settings).test_client()

    def seconds(*urls, body=None):
        start = time.perf_counter()
        for url in urls:
            method = "GET" if body is None else "POST"
            answer = client.open(f"/learning/{url}", method=method, json=body, headers=headers)
            if answer.status_code != 200:
                raise SystemExit(f"{url}: {answer.status} {answer.text[:300]}")
        return time.perf_counter() - start

    runs = []
    for number in range(1, ROUNDS + 1):
        click = {"points": [[500.5, 500.5 + 2 * number]], "radius": 0, "label": 0}
        heatmap = f"data-sets/1/slides/1/rounds/{number}/class-0"
        run = {"click_s": seconds("sets/1/slides/1/stroke", body=click)}
        run["retrain_s"] = seconds("sets/1/rounds", body={})
        whole = [f"{heatmap}/6/{x}/{y}.png" for x in range(4) for y in range(4)]
        run["repaint_s"] = seconds(*whole, *(f"{heatmap}/1/{x}/{y}.png" for x, y in SCREEN_TILES))
        run["retrain_and_repaint_s"] = run["retrain_s"] + run["repaint_s"]
        runs.append(run | {"gallery_s": seconds("sets/1/questions", body={})})
    return {name: round(float(np.median([run[name] for run in runs])), 3) for name in runs[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--slides", type=int, default=46)
    parser.add_argument("--score", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.score:
        (args.score / "seconds").write_text(str(score_all(sorted(args.score.glob("*.h5")))))
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_slide(folder / FILE_NAME)
        rows = {
            f"page, {n} labels": page(folder, folder / FILE_NAME, n) for n in (LABELS, 10 * LABELS)
        }
        for number in range(1, args.slides):
            shutil.copyfile(folder / FILE_NAME, folder / f"{number}.h5")
        process = timed(sys.executable, "-m", __spec__.name, "--score", folder)
        rows["whole data set"] = {
            "superpixels": args.slides * SIDE_CELLS**2,
            "seconds": round(float((folder / "seconds").read_text()), 2),
            "peak_mb": process["peak_mb"],
        }
    show(rows, args.json)


if __name__ == "__main__":
    main()
