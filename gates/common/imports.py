"""Keeps slow imports out of a process that has no use for them."""

import sys
from contextlib import suppress
from typing import Any

# Arrow and DuckDB import these wherever they are installed, which takes longer than importing themselves.
_DATA_FRAMES = ("numpy", "pandas")


class _NoDataFrames:
    def find_spec(self, name: str, *_: object) -> None:
        if name in _DATA_FRAMES:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


_FINDER: Any = _NoDataFrames()


def do_without_data_frames() -> None:
    """NumPy and pandas then read as not installed, as they are without the extra `spark`."""
    if not any(name in sys.modules for name in _DATA_FRAMES):
        sys.meta_path.insert(0, _FINDER)


def allow_data_frames() -> None:
    with suppress(ValueError):
        sys.meta_path.remove(_FINDER)
