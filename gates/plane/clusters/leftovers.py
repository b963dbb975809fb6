"""A note on this machine of what a run has on a cluster, so that the next run can remove it after a crash."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gates.common import folders
from gates.plane.failure import Failure


class Claim:
    def __init__(self, cluster: str, name: str) -> None:
        self._folder, self._lock = folders.claim(Path(tempfile.gettempdir()), _prefix(cluster))
        (self._folder / name).touch()

    def release(self, is_removed: bool) -> None:
        """What could not be removed is left to a sweep."""
        if is_removed:
            shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)


def sweep(cluster: str, remove: Callable[[str], None]) -> None:
    def clear(folder: Path) -> None:
        with suppress(Failure):
            for note in folder.iterdir():
                remove(note.name)
            shutil.rmtree(folder)

    folders.sweep(Path(tempfile.gettempdir()), _prefix(cluster), clear)


def _prefix(cluster: str) -> str:
    return f"redline-claim-{hashlib.sha256(cluster.encode()).hexdigest()[:12]}-"
