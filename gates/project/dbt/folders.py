"""Which files of a repository dbt reads, and which it certainly cannot. Of most others, neither is known."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gates.project.dbt.files import settings_in
from gates.project.tree import PROJECT_SUFFIXES

PROJECT_FILE = "dbt_project.yml"
# Each key of dbt_project.yml that names folders, and its default.
FOLDER_KEYS = {
    "model-paths": "models",
    "macro-paths": "macros",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "analysis-paths": "analyses",
    "test-paths": "tests",
    "function-paths": "functions",
}
_SETTINGS = (PROJECT_FILE, "vars.yml", "packages.yml", "dependencies.yml", ".dbtignore")
_PROSE_AND_PICTURES = re.compile(
    r".*\.(md|markdown|rst|adoc|png|jpe?g|gif|svg|webp|ico|pdf)"
    r"|readme|licen[cs]e|notice|authors|changelog|codeowners|\.(gitkeep|keep|editorconfig|sqlfluff|sqlfluffignore)"
)
# Python, YAML, JSON and scripts are not here: they may be an adapter's plugin, or hold variables or dbt's version.
_OF_OTHER_TOOLS = re.compile(
    r".*\.(c|cpp|cs|css|go|h|html|ipynb|java|jsx?|kt|lkml|php|rb|rs|scala|scss|swift|tf|tsx?|vue)|(policy|plane)\.ya?ml"
)


@dataclass(frozen=True)
class DbtFolders:
    """Of all the dbt projects and packages in a repository. Paths are from its top, and folders end in `/`."""

    homes: frozenset[str]
    folders: tuple[str, ...]
    # What links lead to. Any of them may be part of a project.
    linked: tuple[str, ...]
    # False where a folder's name is Jinja's to work out, or the like.
    is_complete: bool

    def holds(self, path: str) -> bool:
        return f"{path}/".lower().startswith(self.folders)

    def reads(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if folder in self.homes and name in _SETTINGS:
            return True
        is_hidden = name.startswith((".", "#", "~"))
        return self.holds(path) and not is_hidden and name.lower().endswith((*PROJECT_SUFFIXES, ".csv", ".py"))

    def cannot_read(self, path: str) -> bool:
        path = path.lower()
        if not self.is_complete or f"{path}/".startswith(self.folders + self.linked):
            return False
        # Code in a hidden folder is likely CI's own, which runs dbt.
        name, is_hidden = posixpath.basename(path), "/." in f"/{path}"
        return bool(_PROSE_AND_PICTURES.fullmatch(name) or (not is_hidden and _OF_OTHER_TOOLS.fullmatch(name)))


def read_folders(projects: Mapping[str, bytes], links: Mapping[str, str]) -> DbtFolders:
    """From the content of each dbt_project.yml, and the target of each link, by path."""
    named = [_from(path, folder) for path, content in projects.items() for folder in _named(settings_in(content))]
    linked = [_from(path, target) for path, target in links.items()]
    is_linked = any(posixpath.basename(path) == PROJECT_FILE for path in links)
    return DbtFolders(
        frozenset(map(posixpath.dirname, projects)),
        tuple(sorted({folder for folder in named if folder is not None})),
        tuple(sorted({target for target in linked if target is not None})),
        None not in named + linked and not is_linked,
    )


def _named(settings: Mapping[str, Any]) -> Iterator[object]:
    """Also `docs-paths`, and any such key of an older or later dbt."""
    if "name" not in settings:
        yield None
    yield from (folder for key, folder in {**FOLDER_KEYS, "osi-paths": "osi"}.items() if settings.get(key) is None)
    for key, listed in settings.items():
        if str(key).endswith("-paths") and listed is not None:
            yield from listed if isinstance(listed, list) else [None]


def _from(file: str, written: object) -> str | None:
    """A path that a file gives from its own folder. None if only Jinja or the disk can say where it leads."""
    if not isinstance(written, str) or re.search(r"[{\\]|^/|[^./]/+\.\.", written):
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), written)).lower()
    return None if f"{path}/".startswith("../") else "" if path == "." else f"{path}/"
