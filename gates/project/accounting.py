"""Accounts for every file of a change: it is judged, plainly harmless, or unchecked."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import yaml

from gates.project.layout import POLICY_STEMS, at_root, layout_of
from gates.project.model import Project
from gates.project.overlays import overlay_sql
from gates.project.tree import SQL_SUFFIXES, Tree
from gates.report.unchecked import Unchecked

_PROSE_AND_PICTURES = re.compile(
    r"(?!requirements|constraints).*\.(md|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|ico|pdf)"
    r"|readme|licen[cs]e|notice|authors|changelog|codeowners"
    r"|\.(gitignore|gitkeep|keep|gitattributes|editorconfig|ds_store|sqlfluff|sqlfluffignore)"
)
# The plane's own file says where the data is. It is no part of what is built.
_PLANE_FILES = ("plane.yml", "plane.yaml")
_IGNORE = "If it has no bearing on the warehouse, add it to `ignore:` in redline.yml."
# dbt has no YAML entries to add.
_NOT_DBTS = f"dbt's manifest does not name this SQL file, so no gate read it. If dbt should, compile again. {_IGNORE}"
_SENTENCES = {
    "unnamed_sql": "No YAML file declares this SQL as a model, so no gate read it. If it is one, declare it.",
    "removed_file": "This file is gone. It was no part of any model, so what depends on it is not known.",
    "submodule": "Redline does not look into submodules. If this one holds project files, commit the files themselves.",
    "not_compiled": "dbt's manifest shows no trace of this edit. If dbt reads the file, run `dbt compile` again.",
    "unknown_file": f"Redline does not know what this file does. {_IGNORE}",
}


def changed_between(base: Tree, head: Tree) -> frozenset[str]:
    pairs = ((base.files, head.files), (base.links, head.links), (base.others, head.others))
    return frozenset(
        path
        for old, new in pairs
        if old is not new
        for path in old.keys() | new.keys()
        if old.get(path) != new.get(path)
    )


def files_read(tree: Tree, project: Project) -> set[str]:
    """Those that a project in Redline's own format is made of, for any environment."""
    layout = layout_of(tree)
    paths = {*layout.catalogs, *layout.views, *layout.semantic}
    paths.update(path for stem in ("redline", "exposures") for path in at_root(tree, stem))
    paths.update(next(filter(None, (at_root(tree, stem) for stem in POLICY_STEMS)), ()))
    paths.update(path for files in layout.pipelines.values() for path in files)
    for (folder, _), files in layout.overlays.items():
        # Another environment's overlay may only be carried over from there, where it was judged.
        paths.update(files, overlay_sql(tree, layout.pipelines.get(folder, []), files))
    paths.update(
        each.statement.file for each in project.models.values() if each.statement and not each.statement.compiled
    )
    paths.update(each.statement.file for each in project.data_tests.values() if not each.statement.compiled)
    paths.update(link for link in tree.links if tree.resolve(link) in paths)
    return paths | {real for path in paths & tree.links.keys() if (real := tree.resolve(path))}


def unchecked_files(
    base: Tree, head: Tree, changed: Iterable[str], judged: Collection[str], dbt_folder: str | None
) -> Iterator[Unchecked]:
    for path in sorted(changed):
        if path not in judged and not _is_harmless(path, base, head):
            reason = _reason(path, base, head, dbt_folder)
            sentence = _NOT_DBTS if reason == "unnamed_sql" and dbt_folder is not None else _SENTENCES[reason]
            yield Unchecked(path.rstrip("/"), None, reason, sentence)


def is_sql(path: str) -> bool:
    return path.lower().endswith(SQL_SUFFIXES)


def _reason(path: str, base: Tree, head: Tree, dbt_folder: str | None) -> str:
    if path.endswith("/"):
        return "submodule"
    if path in base.files and path not in head.files and is_sql(path):
        return "removed_file"
    if is_sql(path):
        return "unnamed_sql"
    folder = posixpath.dirname(posixpath.relpath(path, dbt_folder or "."))
    of_dbt = dbt_folder is not None and not folder.startswith(".") and path in head.files
    return "not_compiled" if of_dbt and (folder or path.endswith("dbt_project.yml")) else "unknown_file"


def _is_harmless(path: str, base: Tree, head: Tree) -> bool:
    if path in _PLANE_FILES or _PROSE_AND_PICTURES.fullmatch(posixpath.basename(path).lower()):
        return True
    old, new = base.files.get(path), head.files.get(path)
    if old is not None and new is not None and path.endswith((".yml", ".yaml")):
        with suppress(yaml.YAMLError, ValueError, TypeError, RecursionError):
            events = _events(old), _events(new)
            has_aliases = any(event[0] is yaml.AliasEvent for side in events for event in side)
            return events[0] == events[1] or (not has_aliases and _content(old) == _content(new))
    return False


def _content(content: bytes) -> str:
    """The order of keys says nothing, and nor does dbt's `version: 2`."""
    loaded = yaml.load(content, Loader=yaml.CSafeLoader)
    if isinstance(loaded, dict) and loaded.get("version") == 2:
        del loaded["version"]
    return json.dumps(loaded, sort_keys=True, default=repr)


def _events(content: bytes) -> list[tuple[object, ...]]:
    """YAML without its comments and layout. Aliases are not expanded, so its size stays that of the file."""
    fields = ("anchor", "tag", "value", "implicit")
    events = yaml.parse(content, Loader=yaml.CSafeLoader)
    return [(type(event), *(getattr(event, each, None) for each in fields)) for event in events]
