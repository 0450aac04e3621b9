"""`process` and `qc`, with no services."""

from functools import cache, partial

import scanroom as package
from benchmarks import qc_speed
from benchmarks.features import Row
from benchmarks.made_slides import BIOPSY, made_slide
from benchmarks.timing import scanroom, seconds, timed_process

UNUSUAL = {
    "jpeg2000": "JPEG 2000",
    "40x": "40x",
    "240px-tiles": "240 px tiles",
    "no-pyramid": "No pyramid",
    "solid": "Solid tissue",
    "mostly-glass": "8 gigapixels, mostly glass",
}
USUAL, TENFOLD = "21 mm²", "212 mm²"
_SIZES = "20mm2", "200mm2"
_UNUSUAL_AIM = 1.5


@cache
def _usual():
    return timed_process(made_slide("20mm2"), repeats=3)


def _row(feature, title, run, usual, aim=10):
    figures = run["seconds"], USUAL, usual["seconds"], aim, run["peak_mb"]
    return Row(feature, "command", title, *figures)


def process(_folder):
    yield _row("process", TENFOLD, timed_process(made_slide("200mm2")), _usual())
    package.process(BIOPSY)  # A caller pays for the imports and the model once.
    small_s, large_s = (seconds(partial(package.process, made_slide(name))) for name in _SIZES)
    yield Row("process", "Python", TENFOLD, large_s, USUAL, small_s)


def inputs(_folder):
    """Files that nothing was tuned on. All but the last hold as much tissue as the usual one."""
    for name, title in UNUSUAL.items():
        yield _row("process", title, timed_process(made_slide(name)), _usual(), _UNUSUAL_AIM)
    solid = timed_process(made_slide("huge-solid"))
    mm2 = solid["tissue_mm2"]
    title = f"8 gigapixels, {mm2:.0f} mm²"
    yield _row("process", title, solid, _usual(), mm2 / _usual()["tissue_mm2"])


def qc(_folder):
    usual, large = (scanroom("qc", made_slide(name)) for name in _SIZES)
    yield _row("qc", TENFOLD, large, usual)
    both = qc_speed.against_openslide(made_slide("20mm2"))
    yield Row("qc", "Python", USUAL, both["qc_s"], "OpenSlide reading it", both["read_region_s"], 1)
