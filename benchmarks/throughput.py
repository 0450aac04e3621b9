"""The queue against `scanroom process` on the same biopsies: one alone, then a burst.

python -m benchmarks.throughput [--slides 100] [--json]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.instance import Instance
from benchmarks.made_slides import BIOPSY
from benchmarks.servers import wait_for
from benchmarks.timing import scanroom, show
from scanroom.config import State
from scanroom.store.tables.scans import Scan

ALONE = 4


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


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slides", type=int, default=100)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    count = arguments.slides
    with tempfile.TemporaryDirectory() as scratch, Instance(Path(scratch)) as instance:
        folder, data = Path(scratch), instance.settings.data
        burst = write_biopsies(folder / "burst", count)
        process_s = scanroom("process", burst, "--out", folder / "out")["seconds"]
        instance.start()
        singles = sorted(write_biopsies(folder / "alone", ALONE).iterdir())
        alone_s = [seconds_until_done(instance, path, n + 1) for n, path in enumerate(singles)]
        queue_s = seconds_until_done(instance, burst, ALONE + count)
        memory_mb = sum(process.memory_full_info().pss for process in instance.processes()) >> 20
        instance.stop()
        instance.database.close()
        rows = {
            "one biopsy": {"seconds_after_settling": [round(each, 1) for each in alone_s]},
            "burst": {
                "slides": count,
                "process_s": process_s,
                "queue_s": round(queue_s, 1),
                "queue_percent_of_process_rate": round(100 * process_s / queue_s),
                "memory_mb": memory_mb,
                "stored_mb_per_slide": round(megabytes(data) / (ALONE + count), 2),
            },
            "commands": {
                f"{words[0]}_s": statistics.median(scanroom(*words)["seconds"] for _ in range(5))
                for words in (["--help"], ["status", "--data", data])
            },
        }
    show(rows, arguments.json)


if __name__ == "__main__":
    main()
