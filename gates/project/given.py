"""A project that a program gives, as a folder or as files in memory, made into a `Tree`."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from gates.errors import PlainError
from gates.project.tree import MAX_FILE_BYTES, Tree, is_project_file, read_folder, seeds_among

Files = str | os.PathLike[str] | Mapping[str, str | bytes]

# With no git to say what is ignored, these stand for it.
_MADE_BY_TOOLS = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__"})
_MADE_BY_DBT = frozenset({"target", "dbt_packages", "logs"})


def tree_of(given: Files, *, compared: bool) -> Tree:
    """In a comparison, files that no gate reads get a digest, so that an edit of one is listed as unchecked."""
    if isinstance(given, Mapping):
        return _from_memory(given)
    root = Path(given)
    tree = read_folder(root)
    if not compared:
        return tree
    unread = (path for path in _paths_under(root) if path not in tree.files and path not in tree.links)
    return replace(tree, others={path: _digest_of(root / path) for path in unread})


def _from_memory(given: Mapping[str, str | bytes]) -> Tree:
    contents = {}
    for path, content in given.items():
        if not isinstance(path, str) or "\\" in path or {"", ".", ".."} & set(path.split("/")):
            raise PlainError(f"{path!r} is not a path from the project's root, such as 'views/sales.sql'.")
        if not isinstance(content, str | bytes):
            raise PlainError(f"The content of {path} is neither text nor bytes.")
        contents[path] = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    read = {*filter(is_project_file, contents), *seeds_among(contents, contents)}
    return Tree(
        {path: content[: MAX_FILE_BYTES + 1] for path, content in contents.items() if path in read},
        others={path: hashlib.sha256(content).hexdigest() for path, content in contents.items() if path not in read},
    )


def _paths_under(root: Path, folder: str = "") -> Iterator[str]:
    skipped = _MADE_BY_TOOLS
    if not folder or (root / folder / "dbt_project.yml").exists():
        skipped |= _MADE_BY_DBT
    for entry in (root / folder).iterdir():
        if entry.name in skipped or entry.is_symlink():
            continue
        if entry.is_dir():
            yield from _paths_under(root, f"{folder}{entry.name}/")
        elif entry.is_file():
            yield folder + entry.name


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
