"""Folders for copies of rows: readable by this user alone, and removed when no longer used, or after a crash."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

PREFIX = "redline-sample-"


class Scratch:
    """The folder goes when this object does. Its lock tells `sweep` that its owner lives."""

    def __init__(self) -> None:
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=PREFIX))
            with suppress(FileNotFoundError):  # swept before it was locked
                lock = os.open(self.path, os.O_RDONLY)
                fcntl.flock(lock, fcntl.LOCK_EX)
                self.remove = weakref.finalize(self, _remove, self.path, lock)
                if self.path.exists():
                    return
                self.remove()

    def folder(self) -> "Folder":
        return Folder(self)


class Folder:
    """Goes when this object does, so that a cache may drop what a draw is still reading."""

    def __init__(self, scratch: Scratch) -> None:
        self.path = Path(tempfile.mkdtemp(dir=scratch.path))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def sweep() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path)
            finally:
                os.close(lock)


def _remove(path: Path, lock: int) -> None:
    shutil.rmtree(path, ignore_errors=True)
    os.close(lock)
