"""The files of a commit or a working tree, as a value."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

PROJECT_SUFFIXES = (".yml", ".yaml", ".sql")
PROJECT_FOLDERS = ("catalog/", "pipelines/", "views/", "semantic/")
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_LINK_HOPS = 16
_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "venv"})
_SKIPPED_AT_ROOT = frozenset({"target", "dbt_packages", "logs"})


def is_project_file(path: str) -> bool:
    """Whether a project can be made of this file. Others need not be loaded into a `Tree`."""
    if path.startswith(("pipelines/", "views/")):
        return not path.lower().endswith((".parquet", ".csv", ".duckdb", ".png", ".jpg", ".pdf", ".zip", ".gz"))
    is_dbts = path.endswith(".dbtignore") or (path.endswith(".py") and "/models/" in f"/{path}")
    return is_dbts or path.lower().endswith(PROJECT_SUFFIXES)


@dataclass(frozen=True)
class Tree:
    """Paths are relative, with `/`. Whoever loads a file stops after MAX_FILE_BYTES + 1, which readers refuse."""

    files: Mapping[str, bytes] = field(default_factory=dict)
    # Symbolic links, as path and target. They are followed inside the tree only.
    links: Mapping[str, str] = field(default_factory=dict)

    def resolve(self, path: str) -> str | None:
        """The path with `..` and links followed, or None if that leaves the tree or never ends."""
        if path in self.files:
            return path
        if path.startswith("/"):
            return None
        done: list[str] = []
        left, hops = path.split("/")[::-1], 0
        while left:
            part = left.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif (target := self.links.get(posixpath.join(*done, part))) is not None:
                hops += 1
                if hops > MAX_LINK_HOPS or target.startswith("/"):
                    return None
                left.extend(target.split("/")[::-1])
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)

    def read(self, path: str) -> bytes | None:
        real = self.resolve(path)
        return None if real is None else self.files.get(real)


def read_folder(root: Path) -> Tree:
    """A working tree. Links are recorded and never followed on disk."""
    files: dict[str, bytes] = {}
    links: dict[str, str] = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                path = folder + entry.name
                if entry.is_symlink():
                    links[path] = str(Path(entry).readlink())
                elif entry.is_dir():
                    if path.startswith(PROJECT_FOLDERS) or not _is_skipped(entry, path):
                        pending.append(path + "/")
                elif entry.is_file() and is_project_file(path):
                    with Path(entry).open("rb") as file:
                        files[path] = file.read(min(entry.stat().st_size, MAX_FILE_BYTES) + 1)
    return Tree(files, links)


def _is_skipped(folder: os.DirEntry[str], path: str) -> bool:
    if folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS or path in _SKIPPED_AT_ROOT:
        return True
    return not os.access(folder, os.R_OK | os.X_OK) and not f"{path}/".startswith(PROJECT_FOLDERS)
