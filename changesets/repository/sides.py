"""The two sides of a change, each with the changed files that no project is made of."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from changesets.repository.folders import from_top
from changesets.repository.reading import SUBMODULE_MODE, Entry, Repository
from gates.common.cache import SizedCache
from gates.project.tree import Tree

_submodules: SizedCache[list[Entry]] = SizedCache(1000)


def sides(repository: Repository, old: str, new: str, old_folder: str, new_folder: str) -> tuple[Tree, Tree]:
    """Of two trees, by id. `others` holds what differs, and the project's submodules, which may hide readers."""
    differences = repository.differences(old, new)
    before, after = [each.old for each in differences if each.old], [each.new for each in differences if each.new]
    kept = [entry for entry in _submodules_of(repository, old, new_folder) if entry not in before]
    before, after = before + kept, after + kept
    base = repository.tree(old, old_folder)
    if old_folder == new_folder:
        head = repository.tree_near(new, old, new_folder)
    else:
        head = repository.tree(new, new_folder)
        # What a project that moves leaves behind, or takes in, has changed too.
        loaded = _loaded(base, old_folder) ^ _loaded(head, new_folder)
        crossed = [entry for entry in {*repository.entries(old)} & {*repository.entries(new)} if entry.path in loaded]
        before, after = before + crossed, after + crossed
    return _with_others(base, old_folder, before), _with_others(head, new_folder, after)


def _submodules_of(repository: Repository, tree: str, folder: str) -> list[Entry]:
    known = _submodules.get((tree, folder))
    return _submodules.put((tree, folder), repository.submodules(tree, folder)) if known is None else known


def _loaded(tree: Tree, folder: str) -> set[str]:
    return {from_top(folder, path) for path in (*tree.files, *tree.links)}


def _with_others(tree: Tree, folder: str, entries: Iterable[Entry]) -> Tree:
    others = {}
    for entry in entries:
        path = posixpath.relpath(f"/{entry.path}", f"/{folder}")
        if path not in tree.files and path not in tree.links:
            others[path + "/" * (entry.mode == SUBMODULE_MODE)] = entry.id
    return replace(tree, others=dict(sorted(others.items())))
