"""Time to analyse a reader study, against a plain loop over the resamples with scikit-learn.

The loop computes only the readers' kappas against the consensus, a small part of the analysis. It
runs a few resamples, and its time is scaled up to all of them.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from scanroom.sheets import csv_bytes
from scanroom.study.analysis import analyse
from scanroom.study.design import RESAMPLES
from scanroom.study.simulation import Population, simulate

SIZES = ((5, 19), (20, 500), (20, 5000))
LOOPED = 5


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def loop(study):
    random = np.random.default_rng(0)
    for _ in range(LOOPED):
        cases = random.integers(len(study.cases), size=len(study.cases))
        for grades in study.grades.reshape(-1, len(cases)):
            cohen_kappa_score(
                grades[cases], study.consensus[cases], labels=range(6), weights="quadratic"
            )


def command(study, folder):
    columns = {**study.references, "consensus": study.consensus, "model": study.model}
    rows = (
        [c, r, study.phases[p], grade, study.seconds[p, r, c], *(v[c] for v in columns.values())]
        for (p, r, c), grade in np.ndenumerate(study.grades)
    )
    table = folder / "reads.csv"
    table.write_bytes(csv_bytes(["case", "reader", "phase", "grade", "seconds", *columns], rows))
    arguments = [sys.executable, "-m", "scanroom", "agreement", table, "--json"]
    arguments += ["--consensus", "consensus", "--model", "model"]
    arguments += [f"--reference={name}" for name in study.references]
    return timed(lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL))


def measure(readers, cases, folder):
    study = simulate(Population(), readers, cases, seed=0)
    analysis_s = float(np.median([timed(lambda: analyse(study)) for _ in range(3)]))
    loop_s = timed(lambda: loop(study)) * RESAMPLES / LOOPED
    return {
        "readers": readers,
        "slides": cases,
        "analysis_s": analysis_s,
        "command_s": command(study, folder),
        "loop_s": loop_s,
        "times_faster": loop_s / analysis_s,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(readers, cases, Path(folder)) for readers, cases in SIZES]
    if args.json:
        print(json.dumps(results, indent=2))
        return
    print("| Readers x slides x phases | Analysis | `scanroom agreement` | Plain loop | Ratio |")
    print("|---|---|---|---|---|")
    for row in results:
        print(
            "| {readers} x {slides} x 3 | {analysis_s:.2f} s | {command_s:.2f} s | {loop_s:.0f} s "
            "| {times_faster:.0f} |".format(**row)
        )


if __name__ == "__main__":
    main()
