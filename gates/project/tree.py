"""The files of a commit or a working tree, as a value."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

SQL_SUFFIXES = (".sql", ".sql.j2", ".sql.jinja", ".sql.jinja2")
PROJECT_SUFFIXES = (".yml", ".yaml", *SQL_SUFFIXES)
PROJECT_FOLDERS = ("catalog/", "pipelines/", "views/", "semantic/")
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_LINK_HOPS = 16
_SEED_PATHS = re.compile(r"^[\"']?seed-paths[\"']? *:(.*(?:\n(?![\w\"']).*)*)", re.MULTILINE)
_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "venv"})
_SKIPPED_AT_ROOT = frozenset({"target", "dbt_packages", "logs"})


def is_project_file(path: str) -> bool:
    """Whether a project can be made of this file. Others need not be loaded into a `Tree`."""
    if path.startswith(("pipelines/", "views/")):
        return not path.lower().endswith((".parquet", ".csv", ".duckdb", ".png", ".jpg", ".pdf", ".zip", ".gz"))
    is_dbts = path.endswith(".dbtignore") or (path.endswith(".py") and "/models/" in f"/{path}")
    return is_dbts or path.lower().endswith(PROJECT_SUFFIXES)


def seeds_among(paths: Iterable[str], files: Mapping[str, bytes]) -> list[str]:
    """Those of these paths that are seeds of a dbt project in `files`. They belong in its `Tree` too."""
    folders = []
    for path, content in files.items():
        if posixpath.basename(path) == "dbt_project.yml":
            # Not parsed, since an author's YAML is parsed in the sandbox alone. A word too many only loads more.
            listed = _SEED_PATHS.search(content.decode(errors="replace"))
            names = re.findall(r"[^\s\"',\[\]]+", listed[1]) if listed else ["seeds"]
            folders += [posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) + "/" for name in names]
    return [path for path in paths if path.lower().endswith(".csv") and path.startswith(tuple(folders))]


@dataclass(frozen=True)
class Tree:
    """Paths are relative, with `/`. Whoever loads a file stops after MAX_FILE_BYTES + 1, which readers refuse."""

    files: Mapping[str, bytes] = field(default_factory=dict)
    # Symbolic links, as path and target. They are followed inside the tree only.
    links: Mapping[str, str] = field(default_factory=dict)
    # Files that are not loaded, each with a text that differs where its content does, such as git's id. One that is
    # the same on both sides of a change may be left out. A submodule ends in `/`; `../` leads out of the project.
    others: Mapping[str, str] = field(default_factory=dict)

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
    pending, rest = [""], []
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
                    files[path] = _start_of(Path(entry))
                elif entry.is_file():
                    rest.append(path)
    files |= {path: _start_of(root / path) for path in seeds_among(rest, files)}
    return Tree(files, links)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_FILE_BYTES) + 1)


def _is_skipped(folder: os.DirEntry[str], path: str) -> bool:
    if folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS or path in _SKIPPED_AT_ROOT:
        return True
    return not os.access(folder, os.R_OK | os.X_OK) and not f"{path}/".startswith(PROJECT_FOLDERS)
