"""What is known of each environment's plane, and the planes that this process runs itself."""

import hashlib
import threading
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils import timezone

from gates.common.serial import to_json
from gates.errors import PlainError
from gates.models import PlaneRecord
from gates.plane.job import PlaneInfo

if TYPE_CHECKING:
    from gates.plane.plane import Plane


def record_plane(environment: str, info: PlaneInfo | None, started_at: datetime, fault: str = "") -> bool:
    """True if results may be stale now. Of two planes that differ, the one started later counts while it lives."""
    fingerprint = info.fingerprint if info else hashlib.sha256(fault.encode()).hexdigest()
    known = PlaneRecord.objects.filter(environment=environment).first()
    moved = known is None or known.fingerprint != fingerprint
    if known and known.is_alive and known.started_at > started_at:
        if moved:
            return False
        started_at = known.started_at
    columns = {"announced": info and to_json(info), "fingerprint": fingerprint, "fault": fault}
    times = {"started_at": started_at, "seen_at": timezone.now()}
    PlaneRecord.objects.update_or_create(environment=environment, defaults=columns | times)
    return moved


@dataclass(frozen=True)
class LoadedPlane:
    # The file's path and content.
    source: tuple[str, bytes | None]
    started_at: datetime
    plane: "Plane | None" = None
    fault: str = ""
    # The plane's, when this was handed out.
    fingerprint: str = ""


class EmbeddedPlanes:
    """One warm plane for each environment with a plane file, loaded again when the file changes."""

    def __init__(self) -> None:
        self._loaded: dict[str, LoadedPlane] = {}
        self._lock = threading.Lock()

    def load(self, environment: str, file: str) -> LoadedPlane:
        source = (file, _content(Path(file)))
        with self._lock:
            old = self._loaded.get(environment)
            if old and old.plane and old.source == source:
                if (fingerprint := old.plane.fingerprint()) != old.fingerprint:
                    self._loaded[environment] = replace(old, fingerprint=fingerprint)
                return self._loaded[environment]
            new = self._loaded[environment] = _load(source)
        if old and old.plane:
            old.plane.close()
        return new

    def is_current(self, environment: str, loaded: LoadedPlane) -> bool:
        """False if the plane was closed, or a `setup` file edited, since `loaded` was handed out."""
        edited = loaded.plane is not None and loaded.plane.fingerprint() != loaded.fingerprint
        return self._loaded.get(environment) is loaded and not edited

    def keep_only(self, environments: set[str]) -> None:
        with self._lock:
            dropped = [self._loaded.pop(name) for name in self._loaded.keys() - environments]
        for loaded in dropped:
            if loaded.plane:
                loaded.plane.close()


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except OSError:
        return None


def _load(source: tuple[str, bytes | None]) -> LoadedPlane:
    from gates.plane.plane import Plane

    try:
        plane = Plane(Path(source[0]))
    except PlainError as error:
        return LoadedPlane(source, timezone.now(), fault=str(error))
    plane.warm()
    return LoadedPlane(source, timezone.now(), plane, fingerprint=plane.fingerprint())


embedded = EmbeddedPlanes()
