"""QC against merely reading the same tissue through OpenSlide, and the limits of size.

Both sides run in this process on as many threads as it has cores, from a cold tile cache.
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openslide
import tifffile

from benchmarks.made_slides import LAYOUTS, made_slide
from benchmarks.timing import scanroom, seconds, show
from scanroom.grading.grid import coverage
from scanroom.grading.runners import usable_cores
from scanroom.qc import assess
from scanroom.slides import cache, check_complete, content_id, open_slide

REPEATS = 3
CAP_BYTES = 2 * 2**30


def against_openslide(path):
    def run_qc():
        cache.TILES.clear()
        with open_slide(path) as slide, tempfile.TemporaryDirectory() as out:
            result = assess(slide)
            result.save(Path(out))
        return result, slide.info

    result, info = run_qc()
    shape = math.ceil(info.height_px / 256), math.ceil(info.width_px / 256)
    corners = np.argwhere(coverage(result.tissue, 256 * info.mpp, shape))[:, ::-1] * 256

    def read_tiles(threads):
        with openslide.OpenSlide(path) as slide, ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda at: slide.read_region(at, 0, (256, 256)).size, corners.tolist()))

    qc_s, read_s = seconds(run_qc, REPEATS), seconds(lambda: read_tiles(usable_cores()), REPEATS)
    return {
        "tissue_mm2": round(result.tissue.area_mm2, 1),
        "qc_s": round(qc_s, 3),
        "read_region_s": round(read_s, 3),
        "ratio": round(qc_s / read_s, 2),
        "intake_s": round(seconds(lambda: (check_complete(path), content_id(path))), 3),
    }


def refusal():
    """A header that claims 2,000,000 px a side."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "oversize.tif")
        tifffile.imwrite(path, np.ones((16, 16, 3), np.uint8), tile=(16, 16))
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages.first.tags[tag].overwrite(2_000_000)
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "scanroom", "qc", path, "--mpp", "0.5"],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
        )
    return {"seconds": round(time.perf_counter() - started, 2), "says": done.stderr.strip()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slides", nargs="*", choices=LAYOUTS, default=["20mm2"])
    parser.add_argument("--commands", nargs="*", choices=LAYOUTS, default=["20mm2", "mostly-glass"])
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    rows = {name: against_openslide(made_slide(name)) for name in arguments.slides}
    for name in arguments.commands:
        rows[f"qc {name}"] = scanroom("qc", made_slide(name))
    show(rows | {"oversize": refusal()}, arguments.json)


if __name__ == "__main__":
    main()
