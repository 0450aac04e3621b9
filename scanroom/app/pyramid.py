"""Open slides as Deep Zoom pyramids, and the pool that keeps the busy ones open."""

import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path

from scanroom.errors import SlideHeld

TILE_PX = 256
_JPEG_QUALITY = 88


def stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


class Pyramid:
    """The scanned image alone: the reader offers no way to a label or a macro image."""

    def __init__(self, path: Path, mpp: float | None, fallback_mpp: float | None) -> None:
        from scanroom.slides import open_slide

        self._path, self._stamp = path, stamp(path)
        self.mpp: float | None
        try:
            self.slide = open_slide(path, mpp=mpp, fallback_mpp=fallback_mpp)
            self.mpp = self.slide.info.mpp
        except SlideHeld:
            # Tiles are cut in pixels, so any size will do; the viewer then shows no scale.
            self.slide, self.mpp = open_slide(path, mpp=1), None
        self.info = self.slide.info
        # Closed when the last request lets go, which may be after the pool has.
        weakref.finalize(self, self.slide.close)

    def is_unchanged(self) -> bool:
        return stamp(self._path) == self._stamp

    def tile(self, level: int, column: int, row: int) -> bytes | None:
        """A JPEG, or None outside the pyramid. At level 0 the slide is one pixel."""
        from imagecodecs import jpeg8_encode

        info = self.info
        full_size = (max(info.width_px, info.height_px) - 1).bit_length()
        if level > full_size:
            return None
        step, x, y = 2 ** (full_size - level), column * TILE_PX, row * TILE_PX
        width = min(TILE_PX, -(-info.width_px // step) - x)
        height = min(TILE_PX, -(-info.height_px // step) - y)
        if width <= 0 or height <= 0:
            return None
        um_per_px = step * info.mpp
        pixels = self.slide.read(x * um_per_px, y * um_per_px, width, height, um_per_px)
        return bytes(jpeg8_encode(pixels, level=_JPEG_QUALITY))


class Pool:
    """The most recently used pyramids. Idle ones are closed, as a share may lock an open file."""

    def __init__(self, capacity: int = 32, idle_s: float = 300) -> None:
        self._capacity, self._idle_s = capacity, idle_s
        self._open: OrderedDict[Hashable, tuple[Hashable, Pyramid, float]] = OrderedDict()
        self._lock = threading.Lock()
        self._sweeping = False

    def get(self, key: Hashable, version: Hashable, opener: Callable[[], Pyramid]) -> Pyramid:
        """Opening happens outside the lock, so that one slow file holds up no other."""
        held = self._open.get(key)
        pyramid = held[1] if held and held[0] == version else opener()
        with self._lock:
            self._open[key] = version, pyramid, time.monotonic()
            self._open.move_to_end(key)
            if len(self._open) > self._capacity:
                self._open.popitem(last=False)
            if not self._sweeping:
                self._sweeping = True
                threading.Thread(target=self._sweep, daemon=True).start()
        return pyramid

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._open.pop(key, None)

    def _sweep(self) -> None:
        while True:
            time.sleep(self._idle_s / 4)
            with self._lock:
                since = time.monotonic() - self._idle_s
                for key in [key for key, held in self._open.items() if held[2] < since]:
                    del self._open[key]
                if not self._open:
                    self._sweeping = False
                    return
