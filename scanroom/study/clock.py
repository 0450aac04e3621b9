"""The time spent on a read, worked out from the raw events that its pages sent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from scanroom.errors import ScanroomError

SILENCE_S = 30
"""A page reports every 5 s. One that is silent for longer has crashed or gone to sleep."""

IDLE_S = 300
"""After this long without a key or the mouse, the reader is taken to have left at its start."""


class Kind(StrEnum):
    OPENED = "opened"
    SHOWN = "shown"
    BEAT = "beat"
    HIDDEN = "hidden"
    BREAK = "break"
    IDLE = "idle"
    LEFT = "left"
    WATCH_STARTED = "watch-started"
    WATCH_STOPPED = "watch-stopped"
    ANSWERED = "answered"


class Event(NamedTuple):
    at_s: float
    tab: str
    kind: Kind


def reading_seconds(events: Iterable[Event]) -> float | None:
    """How long a slide was on screen, or its stopwatch ran, before the answer.

    Time in two tabs at once counts once. None where no clock ran: an untimed read is never 0 s.
    """
    ordered = sorted(events, key=lambda event: event.at_s)
    answers = [event.at_s for event in ordered if event.kind is Kind.ANSWERED]
    total, reached = 0.0, float("-inf")
    for start, end in sorted([*_on_screen(ordered), *_on_stopwatch(ordered)]):
        end = min([end, *answers])
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total or None


def stopwatch_runs(events: Iterable[Event]) -> bool:
    presses = [e for e in events if e.kind in (Kind.WATCH_STARTED, Kind.WATCH_STOPPED)]
    return bool(presses) and sorted(presses, key=lambda e: e.at_s)[-1].kind is Kind.WATCH_STARTED


def typed_seconds(text: str) -> float | None:
    """A time that a reader typed, as "95" or "1:35". "1.35" could be either, and is refused."""
    if not text.strip():
        return None
    if found := re.fullmatch(r"(\d{1,5})(?::([0-5]\d))?", text.strip()):
        return int(found[1]) * 60 + int(found[2]) if found[2] else int(found[1])
    raise ScanroomError("Write the time as whole seconds (95), or as minutes and seconds (1:35).")


def _on_screen(events: Iterable[Event]) -> Iterator[tuple[float, float]]:
    """Each tab runs its own clock, and a beat says that it is still running."""
    running_since: dict[str, float] = {}
    stretches: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for at_s, tab, kind in events:
        last = running_since.pop(tab, None)
        if last is not None and at_s - last <= SILENCE_S:
            stretches[tab].append((last, at_s))
        if kind in (Kind.SHOWN, Kind.BEAT):
            running_since[tab] = at_s
        elif kind is Kind.IDLE:
            left_at = at_s - IDLE_S
            stretches[tab] = [(a, min(b, left_at)) for a, b in stretches[tab] if a < left_at]
    for each in stretches.values():
        yield from each


def _on_stopwatch(events: Iterable[Event]) -> Iterator[tuple[float, float]]:
    """One stopwatch for all tabs. It needs no beats: the reader's eyes are on the glass."""
    last = None
    for at_s, _, kind in events:
        if last is not None:
            yield last, at_s
        if kind is Kind.WATCH_STOPPED:
            last = None
        elif kind is Kind.WATCH_STARTED or last is not None:
            last = at_s
