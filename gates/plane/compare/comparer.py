"""Keeps the comparing of results within bounds too."""

from collections.abc import Callable
from typing import TypeVar

from gates.plane.engines.interface import Result
from gates.plane.failure import ErrorClass, Failure
from gates.sandbox.pool import SandboxPool
from gates.sandbox.process import SandboxError

T = TypeVar("T")

# Reading arrays, JSON and floats can take twenty times the memory of their text.
IN_PROCESS_BYTES = 16 * 1024**2
_SECONDS = 300


class Comparer:
    def __init__(self, sandboxes: SandboxPool) -> None:
        self._sandboxes = sandboxes

    def attempt(self, comparison: Callable[[Result, Result], T], left: Result, right: Result) -> T | Failure:
        if left.rows.get_total_buffer_size() + right.rows.get_total_buffer_size() <= IN_PROCESS_BYTES:
            return comparison(left, right)
        try:
            with self._sandboxes.borrow() as sandbox:
                return sandbox.call(comparison, left, right, seconds=_SECONDS)
        except SandboxError:
            return Failure(ErrorClass.TOO_LARGE_TO_COMPARE)
