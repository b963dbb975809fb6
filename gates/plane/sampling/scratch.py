"""Folders for copies of rows: readable by this user alone, and removed when no longer used, or after a crash."""

import os
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path

from gates.common import folders

PREFIX = "redline-sample-"
# The shell waits on a pipe that closes when the owner goes, however it goes. A sandbox may still be writing then.
_KEEPER = """
trap '' HUP INT TERM
read -r _
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
"""


def sweep() -> None:
    """Remove the folders whose owner was killed together with its keeper, as when the machine went down."""
    folders.sweep(Path(tempfile.gettempdir()), PREFIX, shutil.rmtree)


class Scratch:
    """The folder goes when this object or this process does."""

    def __init__(self) -> None:
        sweep()
        self.path, lock = folders.claim(Path(tempfile.gettempdir()), PREFIX)
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "redline-sample", str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": f"{os.defpath}{os.pathsep}{os.environ.get('PATH', '')}"},
            start_new_session=True,
        )
        # Not at exit: a thread may write until the process is gone, and the keeper clears up after that.
        weakref.finalize(self, _release, keeper, lock).atexit = False

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def folder(self) -> "Folder":
        return Folder(self)


class Folder:
    """Goes when this object does, so that a cache may drop what a draw is still reading."""

    def __init__(self, scratch: Scratch) -> None:
        self.path = Path(tempfile.mkdtemp(dir=scratch.path))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _release(keeper: "subprocess.Popen[bytes]", lock: int) -> None:
    keeper.communicate(b"\n")
    os.close(lock)
