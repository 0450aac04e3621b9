"""`scanroom process` on larger slides, and on kinds of file that nothing was tuned on.

Each time is also given per mm² of tissue, as a ratio to the 20 mm² slide in the same run.
"""

import argparse

from benchmarks.made_slides import LAYOUTS, made_slide
from benchmarks.timing import show, timed_process


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    slides = {name: made_slide(name) for name in ["20mm2", *arguments.only]}
    rows = {name: timed_process(slide) for name, slide in slides.items()}
    standard = rows["20mm2"]["seconds"] / rows["20mm2"]["tissue_mm2"]
    for row in rows.values():
        row["cost_per_mm2"] = round(row["seconds"] / row["tissue_mm2"] / standard, 2)
    show(rows, arguments.json)


if __name__ == "__main__":
    main()
