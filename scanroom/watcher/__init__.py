"""Finds slides, and decides when they are complete.

Scans find files. Watchdog's events only bring the next scan forward, because a network share sends
none for what other hosts write, and a burst overflows them.
"""

from scanroom.watcher.service import watch

__all__ = ["watch"]
