"""Results that wait for their readers: in memory up to a point, and then in a file that has no name."""

import os
import pickle
import tempfile
from collections.abc import Hashable
from typing import IO, Self, cast

from gates.plane.engines.interface import Result

MEMORY_BYTES = 128 * 1024**2


class ResultStore:
    """One thread puts and discards. Others may get what it keeps meanwhile."""

    def __init__(self) -> None:
        self._held: dict[Hashable, Result] = {}
        self._bytes = 0
        self._spilled: dict[Hashable, tuple[int, int]] = {}
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._held or key in self._spilled

    def put(self, key: Hashable, result: Result) -> None:
        size = result.rows.get_total_buffer_size()
        if self._bytes + size <= MEMORY_BYTES:
            self._held[key] = result
            self._bytes += size
            return
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the store)
        start = self._file.tell()
        pickle.dump(result, self._file)
        self._file.flush()
        self._spilled[key] = (self._file.tell() - start, start)

    def get(self, key: Hashable) -> Result:
        if key in self._spilled and self._file:
            return cast(Result, pickle.loads(os.pread(self._file.fileno(), *self._spilled[key])))
        return self._held[key]

    def discard(self, key: Hashable) -> None:
        self._spilled.pop(key, None)
        if result := self._held.pop(key, None):
            self._bytes -= result.rows.get_total_buffer_size()
