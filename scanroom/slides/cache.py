"""Decoded tiles, shared by every open slide, so that grading reuses what QC decoded."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from scanroom.slides.info import Pixels

CAPACITY_BYTES = 160 * 2**20
_ENTRY_OVERHEAD_BYTES = 512


class TileCache:
    """Drops the least recently used tiles once they exceed a number of bytes."""

    def __init__(self, capacity_bytes: int) -> None:
        self._capacity_bytes = self._limit_bytes = capacity_bytes
        self._used_bytes = 0
        self._tiles: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def resized(self, capacity_bytes: int) -> Iterator[None]:
        """For one piece of work, which leaves the cache empty."""
        self._limit_bytes = capacity_bytes
        try:
            yield
        finally:
            self._limit_bytes = self._capacity_bytes
            self.clear()

    def clear(self) -> None:
        with self._lock:
            self._tiles.clear()
            self._used_bytes = 0

    def get(self, key: Hashable) -> Pixels | None:
        with self._lock:
            tile = self._tiles.get(key)
            if tile is not None:
                self._tiles.move_to_end(key)
            return tile

    def put(self, key: Hashable, tile: Pixels) -> None:
        with self._lock:
            if key in self._tiles:
                return
            self._tiles[key] = tile
            self._used_bytes += tile.nbytes + _ENTRY_OVERHEAD_BYTES
            while self._used_bytes > self._limit_bytes:
                self._used_bytes -= self._tiles.popitem(last=False)[1].nbytes
                self._used_bytes -= _ENTRY_OVERHEAD_BYTES


TILES = TileCache(CAPACITY_BYTES)
