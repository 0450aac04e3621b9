"""Time a call, or a whole process from its start to its exit."""

import compileall
import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

# Linux counts the memory of the process that forks towards its child's peak, so a small one forks.
_TIMER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss / 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def seconds(work, repeats=1):
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def timed(*command):
    """Seconds, and the peak memory of the largest process."""
    with tempfile.NamedTemporaryFile("r") as figures:
        timer = [sys.executable, "-S", "-c", _TIMER, figures.name, *map(str, command)]
        done = subprocess.run(timer, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        taken_s, peak_mb = map(float, figures.read().split())
    return {"seconds": round(taken_s, 2), "peak_mb": round(peak_mb)}


def scanroom(*words):
    """As `timed`, for a `scanroom` command."""
    _compile()
    return timed(sys.executable, "-m", "scanroom", *words)


@cache
def _compile():
    """As pip does when it installs. With PYTHONDONTWRITEBYTECODE, every run would compile anew."""
    compileall.compile_dir(Path(__file__).parents[1] / "scanroom", quiet=2)


def timed_process(slide, *options, repeats=1):
    """`scanroom process` with QC, grade and report: the median run."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            run = scanroom("process", slide, "--out", out, *options)
            result = json.loads((Path(out) / slide.name / "result.json").read_bytes())
        if result["grade"] is None:
            raise SystemExit(f"{slide} was not graded: {result['not_graded']}")
        stages = {f"{stage}_s": round(s, 2) for stage, s in result["provenance"]["seconds"].items()}
        found = {"tissue_mm2": result["qc"]["tissue_mm2"], "score": result["grade"]["score"]}
        runs.append(
            run | stages | found | {"assessed_mm2": round(result["grade"]["assessed_mm2"], 1)}
        )
    return sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def show(rows, as_json):
    """Rows of figures, by name."""
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for name, figures in rows.items():
        print(f"{name:22}" + "  ".join(f"{key} {value}" for key, value in figures.items()))
