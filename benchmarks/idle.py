"""What a running Scanroom costs at rest with a large archive, and how soon it queues a new slide.

python -m benchmarks.idle [--files 100000] [--per-folder 1000] [--json]
"""

import argparse
import tempfile
import time
from pathlib import Path

from sqlalchemy import insert, select

from benchmarks.instance import Instance
from benchmarks.servers import wait_for
from benchmarks.timing import show
from scanroom.config import State
from scanroom.slides.synthetic import write_slide
from scanroom.store.intake import path_key
from scanroom.store.tables.scans import File, Scan
from scanroom.watcher.tree import stamp_of

WARM_UP_S = 15
REST_S = 60


def fill_archive(instance, count, per_folder):
    """Empty files that the store knows as done: a watcher at rest opens none of them."""
    scans, files, folder_key = [], [], path_key(instance.inbox)
    for number in range(1, count + 1):
        path = instance.inbox / f"batch-{number // per_folder}" / f"S27-{number:06}_A1.svs"
        path.parent.mkdir(exist_ok=True)
        path.touch()
        scans.append({"id": number, "name": path.name, "path": path, "state": State.DONE})
        row = {"key": path_key(path), "folder_key": folder_key, "path": path, "scan_id": number}
        files.append({**row, "stamp": stamp_of(path)})
    with instance.database.write() as session:
        session.execute(insert(Scan), scans)
        session.execute(insert(File), files)


def core_percent(processes):
    def used_s():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before = used_s()
    time.sleep(REST_S)
    return round(100 * (used_s() - before) / REST_S, 1)


def seconds_to_queue(instance):
    write_slide(instance.inbox / "new.tiff", seed=1)
    written = time.monotonic()
    queued = select(Scan.id).where(Scan.name == "new.tiff", Scan.state != State.WAITING)
    with instance.database.read() as session:
        wait_for(lambda: session.scalar(queued), 120, "the slide to be queued")
    return round(time.monotonic() - written, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=1000)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Instance(Path(folder)) as instance:
        fill_archive(instance, arguments.files, arguments.per_folder)
        instance.start()
        time.sleep(WARM_UP_S)
        processes = instance.processes()
        report = {
            "files": arguments.files,
            "idle_percent_of_a_core": core_percent(processes),
            "memory_mb": sum(process.memory_full_info().pss for process in processes) >> 20,
            "settle_s": instance.settings.settle_s,
            "queued_after_s": seconds_to_queue(instance),
        }
    show({"at rest": report}, arguments.json)


if __name__ == "__main__":
    main()
