"""Where in a repository a project is. A folder is a path from the repository's top, which itself is `.`."""

import posixpath

from changesets.repository.reading import Repository
from gates.common.cache import SizedCache
from gates.project.tree import PROJECT_FOLDERS

TOP = "."
MARKS = ("redline.yml", "redline.yaml")
_OF_OTHERS = frozenset({"node_modules", "dbt_packages", "venv"})

_folders: SizedCache[tuple[str, ...]] = SizedCache(1000)
_present: SizedCache[bool] = SizedCache(10_000)


def has_project(repository: Repository, tree: str, folder: str) -> bool:
    """`tree` is the full id of a tree or a commit, here and below."""
    known = _present.get((tree, folder))
    if known is None:
        known = _present.put((tree, folder), any(repository.entry(tree, from_top(folder, mark)) for mark in MARKS))
    return known


def project_folders(repository: Repository, tree: str) -> tuple[str, ...]:
    """Sorted. A CI workflow named `redline.yml` makes no project, nor does a view or a package's copy."""
    if (known := _folders.get(tree)) is not None:
        return known
    places = (posixpath.split(entry.path) for entry in repository.entries(tree))
    marked = {folder or TOP for folder, name in places if name in MARKS and not _is_aside(folder)}
    inner = tuple(f"{from_top(folder, part.rstrip('/'))}/" for folder in marked for part in PROJECT_FOLDERS)
    return _folders.put(tree, tuple(sorted(folder for folder in marked if not f"{folder}/".startswith(inner))))


def follow(repository: Repository, folder: str, old: str, new: str) -> str | None:
    """Where the project that `old` has in a folder is in `new`. Another that was there all along is not it."""
    if has_project(repository, new, folder):
        return folder
    added = set(project_folders(repository, new)) - set(project_folders(repository, old))
    return added.pop() if len(added) == 1 else None


def from_top(folder: str, path: str) -> str:
    """A path that is given from a folder. A submodule's keeps its last slash."""
    if folder in ("", TOP) or not path:
        return path
    return posixpath.normpath(f"{folder}/{path}") + "/" * path.endswith("/")


def _is_aside(folder: str) -> bool:
    return any(part.startswith(".") or part in _OF_OTHERS for part in folder.split("/"))
