"""The folder where a server keeps its state: database, broker, git caches and secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from gates.errors import PlainError


def default_home(name: str = "redline") -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / name


def find_home() -> Path:
    return Path(os.environ.get("RL_HOME") or default_home()).expanduser().resolve()


def make_home(home: Path) -> Path:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise PlainError(f"The home folder {home} cannot be made ({error.strerror}).") from None
    if not os.access(home, os.W_OK):
        raise PlainError(f"The home folder {home} cannot be written to.")
    return home


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Readable by its owner alone, and never seen half written."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        draft = Path(file.name)
        try:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
            if replace:
                draft.replace(path)
            else:
                with suppress(FileExistsError):  # another process got there first, and its text stands
                    path.hardlink_to(draft)
        finally:
            draft.unlink(missing_ok=True)


def stored_secret(path: Path) -> str:
    """Made at random the first time that it is asked for."""
    if not path.exists():
        write_private(path, secrets.token_urlsafe(48), replace=False)
    return path.read_text().strip()
