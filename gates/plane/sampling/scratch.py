"""Folders for copies of rows: readable by this user alone, and removed when no longer used, or after a crash."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

from gates.plane import folders

PREFIX = "redline-sample-"


class Scratch:
    """The folder goes when this object does."""

    def __init__(self) -> None:
        parent = Path(tempfile.gettempdir())
        folders.sweep(parent, PREFIX, shutil.rmtree)
        self.path, lock = folders.claim(parent, PREFIX)
        self.remove = weakref.finalize(self, _remove, self.path, lock)

    def folder(self) -> "Folder":
        return Folder(self)


class Folder:
    """Goes when this object does, so that a cache may drop what a draw is still reading."""

    def __init__(self, scratch: Scratch) -> None:
        self.path = Path(tempfile.mkdtemp(dir=scratch.path))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _remove(path: Path, lock: int) -> None:
    shutil.rmtree(path, ignore_errors=True)
    os.close(lock)
