"""A plane whose engines keep running between checks."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gates.plane.plane import Plane


class WarmPlane:
    """It is opened anew when its file changes. The plane itself notices a change of the data."""

    def __init__(self) -> None:
        self._plane: Plane | None = None
        self._version: object = None
        self._lock = threading.RLock()

    def at(self, path: Path | None) -> "Plane | None":
        """The plane that this file sets up now. Its engines start in the background."""
        with self._lock:
            if (version := version_of(path)) != self._version:
                self.close()
                if path is not None:
                    from gates.plane.plane import Plane  # after the sandbox has started, so both import side by side

                    self._plane = Plane(path)
                    self._plane.warm()
                self._version = version
            return self._plane

    def close(self) -> None:
        """For any thread. A run that is under way is broken off."""
        with self._lock:
            plane, self._plane, self._version = self._plane, None, None
            if plane:
                plane.close()


def version_of(path: Path | None) -> tuple[object, ...]:
    try:
        facts = path.stat() if path else None
    except OSError:
        facts = None
    return (path, facts and (facts.st_ino, facts.st_size, facts.st_ctime_ns))
