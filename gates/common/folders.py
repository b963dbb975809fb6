"""Temporary folders that a crash does not leave for ever. A lock on each tells that its owner lives."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path


def claim(parent: Path, prefix: str) -> tuple[Path, int]:
    """A new folder that only this user may enter, and the descriptor that holds its lock."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        with suppress(FileNotFoundError):  # a sweep came between making it and locking it
            lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return folder, lock
            os.close(lock)


def sweep(parent: Path, prefix: str, remove: Callable[[Path], None], also_owned_by: Collection[int] = ()) -> None:
    """Remove those of this user's whose owner is gone."""
    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid in (os.geteuid(), *also_owned_by):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(folder)
            finally:
                os.close(lock)
