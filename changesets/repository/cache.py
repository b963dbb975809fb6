"""Values that never change for their key, such as a blob for its id, kept within a size."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class SizedCache(Generic[T]):
    """Drops what was used longest ago. Safe to share between threads."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: T, size: int = 1) -> T:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = (value, size)
                self._room -= size
            while self._room < 0:
                self._room += self._entries.popitem(last=False)[1][1]
        return value
