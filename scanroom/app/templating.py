"""The filters and globals that templates use."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from flask import Flask, request
from flask_wtf.csrf import generate_csrf

from scanroom import __version__
from scanroom.app.access import can
from scanroom.app.context import signed_in
from scanroom.app.scans import is_blinded
from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.classes import SUSPICIOUS_COLOUR, TUMOUR_CLASSES
from scanroom.study.summary import counted

AREAS = (
    ("overview.index", "Overview"),
    ("worklist.index", "Worklist"),
    ("cases.index", "Cases"),
    ("sign_offs.index", "Sign-off"),
    ("qc.cohort", "QC"),
    ("studies.index", "Studies"),
    ("reading.index", "Reading"),
    ("annotations.timing", "Annotation"),
    ("models.index", "Models"),
    ("learning.index", "Learning"),
)
"""The top bar. A user starts at the first entry that is open to them."""

MENU = (
    ("profile.index", "Your account"),
    ("users.index", "Users"),
    ("audit.index", "Audit log"),
)

UNKNOWN = "–"


def register(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        counted=counted, number=number, percent=percent, duration=duration, utc=utc
    )
    app.jinja_env.globals.update(
        AREAS=AREAS,
        MENU=MENU,
        PATTERN_COLOURS={tumour.pattern: tumour.colour for tumour in TUMOUR_CLASSES},
        RESEARCH_NOTICE=RESEARCH_NOTICE,
        SUSPICIOUS_COLOUR=SUSPICIOUS_COLOUR,
        VERSION=__version__,
        axis_ticks=axis_ticks,
        can=can,
        csrf_token=generate_csrf,
        is_blinded=is_blinded,
        query_with=query_with,
        signed_in=signed_in,
    )


def number(value: float | None, digits: int = 0) -> str:
    return f"{value:z,.{digits}f}" if _is_known(value) else UNKNOWN


def percent(value: float | None, digits: int = 0) -> str:
    """Of a figure from 0 to 100. What is present never reads 0%."""
    if value and 0 < value < 10**-digits:
        return f"<{10**-digits:g}%"
    return f"{number(value, digits)}%" if _is_known(value) else UNKNOWN


def duration(span: float | timedelta | None) -> str:
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if seconds is None or not _is_known(seconds):
        return UNKNOWN
    for unit, size, start in (("d", 86400, 172800), ("h", 3600, 5400), ("min", 60, 100)):
        if seconds >= start:
            return f"{number(seconds / size, int(seconds < 10 * size))} {unit}"
    return f"{number(seconds, int(seconds < 10))} s"


def utc(moment: datetime | str) -> datetime:
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)


def query_with(**changes: object) -> str:
    """This page's query string with some arguments changed. None removes one."""
    arguments: dict[str, object] = {**request.args.to_dict(flat=False), **changes}
    kept = {name: value for name, value in arguments.items() if value is not None}
    return f"?{urlencode(kept, doseq=True)}"


def axis_ticks(
    values: Iterable[float | None], low: float | None = None, high: float | None = None
) -> list[float]:
    """Two to seven round numbers that span the values, and `low` and `high` if given."""
    known = [value for value in (*values, low, high) if value is not None and _is_known(value)]
    least, most = min(known, default=0), max(known, default=1)
    rough = ((most - least) or abs(most) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough * 0.999)
    first = math.floor(round(least / step, 9))
    last = max(math.ceil(round(most / step, 9)), first + 1)
    return [index * step for index in range(first, last + 1)]


def _is_known(value: object) -> bool:
    """False for None, NaN and a key that a template did not find."""
    return value == 0 or (bool(value) and math.isfinite(value))  # type: ignore[arg-type]
