"""The queue against `scanroom process` on the same biopsies: one alone, then a burst.

python -m benchmarks.throughput [--slides 100] [--fine-tune] [--json]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from shapely import box
from sqlalchemy import func, select

from benchmarks.instance import Instance
from benchmarks.made_slides import BIOPSY
from benchmarks.servers import wait_for
from benchmarks.timing import scanroom, show
from scanroom.annotations import Region
from scanroom.config import State
from scanroom.slides.synthetic import write_slide
from scanroom.store.accounts import create_user
from scanroom.store.annotations.edits import add_regions
from scanroom.store.annotations.layers import layer_to_edit
from scanroom.store.models.jobs import submit_fine_tuning
from scanroom.store.tables.annotations import Source
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.scans import Scan

ALONE = DRAWN = 4


def write_biopsies(folder, count):
    """The four public biopsies in turn. A few trailing bytes make each a content of its own."""
    folder.mkdir()
    originals = [path.read_bytes() for path in sorted(BIOPSY.parent.glob("*.tiff"))]
    for number in range(count):
        content = originals[number % len(originals)] + f"{folder.name} {number}".encode()
        (folder / f"{folder.name}-{number}.tiff").write_bytes(content)
    return folder


def seconds_until_done(instance, source, total):
    """From the files being complete in the folder, less the settle time."""
    source.rename(instance.inbox / source.name)
    started = time.monotonic()
    done = select(func.count()).where(Scan.state == State.DONE)
    with instance.database.read() as session:
        wait_for(lambda: session.scalar(done) == total, 1800, "every result")
    return time.monotonic() - started - instance.settings.settle_s


def one_by_one(instance, folder):
    singles = enumerate(sorted(write_biopsies(folder, ALONE).iterdir()), len(instance.states()) + 1)
    times = [seconds_until_done(instance, path, total) for total, path in singles]
    return {"seconds_after_settling": [round(each, 1) for each in times]}


def start_fine_tuning(instance):
    """On drawn slides, for longer than the benchmark lasts. Returns once it is training."""
    for seed in range(DRAWN):
        write_slide(instance.inbox / f"drawn-{seed}.tiff", seed=seed, tissue=["benign", "g4"])
    instance.wait_for_states(instance.states() | {f"drawn-{n}.tiff": "done" for n in range(DRAWN)})
    halves = [Region(box(0, 0, 1024, 1024), "benign"), Region(box(1024, 0, 2048, 1024), "G4")]
    with instance.database.write() as session:
        user = create_user(session, "tuner", ["pathologist"])
        for scan_id in session.scalars(select(Scan.id).filter_by(synthetic=True)).all():
            add_regions(session, layer_to_edit(session, scan_id, user.id), halves, Source.DRAWN)
        about = "tuned", "starter", [user.name], user.name
        job, _ = submit_fine_tuning(session, instance.settings, *about, steps=2000)
    with instance.database.read() as session:
        progress = select(Job.progress).filter_by(id=job.id)
        wait_for(lambda: session.scalar(progress) > 0.021, 300, "training to start", pause_s=1)


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slides", type=int, default=100)
    parser.add_argument(
        "--fine-tune", action="store_true", help="then one beside a fine-tuning job"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    count = arguments.slides
    with tempfile.TemporaryDirectory() as scratch, Instance(Path(scratch)) as instance:
        folder, data = Path(scratch), instance.settings.data
        burst = write_biopsies(folder / "burst", count)
        process_s = scanroom("process", burst, "--out", folder / "out")["seconds"]
        instance.start()
        alone = one_by_one(instance, folder / "alone")
        queue_s = seconds_until_done(instance, burst, ALONE + count)
        memory_mb = sum(process.memory_full_info().pss for process in instance.processes()) >> 20
        stored_mb, beside = megabytes(data), {}
        if arguments.fine_tune:
            start_fine_tuning(instance)
            beside["beside fine-tuning"] = one_by_one(instance, folder / "beside")
        instance.stop()
        instance.database.close()
        rows = {
            "one biopsy": alone,
            **beside,
            "burst": {
                "slides": count,
                "process_s": process_s,
                "queue_s": round(queue_s, 1),
                "queue_percent_of_process_rate": round(100 * process_s / queue_s),
                "memory_mb": memory_mb,
                "stored_mb_per_slide": round(stored_mb / (ALONE + count), 2),
            },
            "commands": {
                f"{words[0]}_s": statistics.median(scanroom(*words)["seconds"] for _ in range(5))
                for words in (["--help"], ["status", "--data", data])
            },
        }
    show(rows, arguments.json)


if __name__ == "__main__":
    main()
