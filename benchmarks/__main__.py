"""Time every feature through each of its interfaces, each against a baseline in the same run.

Most rows set a large input against one a tenth of its size, and aim at a ratio of at most 10.
The worst gap is the row whose ratio is highest for its aim.
"""

import argparse
import json
import sys
import tempfile
import traceback
from pathlib import Path

from benchmarks.features import models, reading, service, slides

FEATURES = {
    "process": slides.process,
    "inputs": slides.inputs,
    "qc": slides.qc,
    "queue": service.queue,
    "upload": service.upload,
    "archive": service.archive,
    "tiles": reading.tiles,
    "annotations": reading.annotations,
    "studies": reading.studies,
    "learning": models.learning,
    "evaluate": models.evaluate,
    "train": models.train,
    "import": models.import_model,
}
HEADER = "Feature", "Via", "Input", "Seconds", "Baseline", "Its seconds", "Ratio", "Aim"


def measure(names):
    """Each feature's rows, and the names of those that could not be timed."""
    rows, failed = [], []
    for name in names:
        print(f"Timing {name}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as folder:
                rows += FEATURES[name](Path(folder))
        except Exception, SystemExit:  # One missing program must not cost the other figures.
            traceback.print_exc()
            failed.append(name)
    return rows, failed


def table(rows, worst):
    """Markdown, aligned for a terminal too."""
    lines = [HEADER, ("---",) * len(HEADER)]
    for row in rows:
        mark = " worst" if row is worst else " over" if row.gap > 1 else ""
        peak = f", {row.peak_mb} MB" if row.peak_mb else ""
        own = row.feature, row.via, row.input, f"{row.seconds:.3g}{peak}"
        against = row.baseline, f"{row.baseline_s:.3g}", f"{row.ratio:.2f}{mark}", f"{row.aim:.3g}"
        lines.append((*own, *against))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("features", nargs="*", help=f"all by default: {', '.join(FEATURES)}")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.features if name not in FEATURES]:
        parser.error(f"{unknown[0]} is not one of: {', '.join(FEATURES)}")
    rows, failed = measure(arguments.features or FEATURES)
    worst = max(rows, key=lambda row: row.gap, default=None)
    if arguments.json:
        figures = [vars(row) | {"ratio": row.ratio, "worst": row is worst} for row in rows]
        print(json.dumps({"rows": figures, "failed": failed}, indent=2))
    else:
        print(table(rows, worst))
    if failed:
        sys.exit(f"Could not time: {', '.join(failed)}")


if __name__ == "__main__":
    main()
