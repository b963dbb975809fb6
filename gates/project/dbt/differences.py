"""Accounts for every entry that differs between two manifests, beyond what the compiled SQL shows."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gates.profiles import profile_of
from gates.project.accounting import is_sql
from gates.project.dbt import fields
from gates.project.dbt.artifacts import Consumer, File, Node
from gates.project.dbt.jinja_edits import HOOKS, JinjaEdits, hooks_of, uncompiled_branches
from gates.project.dbt.reader import Compiled
from gates.project.dbt.templates import Branch, bare_sql, template_of
from gates.project.dbt.tests_not_run import not_run, of_changed_models
from gates.project.dbt.unit_tests import fixture_names
from gates.report.unchecked import Unchecked

Entry = Node | File | Consumer

_SECTIONS = {
    "nodes": "node",
    "sources": "source",
    "functions": "function",
    "macros": "macro",
    "unit_tests": "unit test",
    "exposures": "exposure",
    "metrics": "metric",
    "semantic_models": "semantic model",
    "saved_queries": "saved query",
    "groups": "group",
    "docs": "doc",
}
# Worked out from the entries. `selectors` has a file of its own, which is accounted for as a file.
_DERIVED_SECTIONS = ("parent_map", "child_map", "group_map", "selectors")
_NOUNS = {"operation": "project hook"}
_REASONS = {"operation": "hook", "macro": "field"}
_WHOLLY_JUDGED = ("model", "snapshot", "seed", "source", "exposure", "macro", "group", "doc")
# Taking one away cannot fail a build, or move a row.
_HARMLESS_TO_REMOVE = ("test", "unit test", "analysis")
_PLAIN_MATERIALIZATIONS = {"view", "table", "ephemeral"}
# Keys of dbt_project.yml that have no effect on a build, and those whose effect the manifest shows.
_IDLE_KEYS = {"version", "config-version", "clean-targets", "require-dbt-version", "docs-paths", "asset-paths"}
_SHOWN_KEYS = (
    {"name", "vars", "models", "seeds", "snapshots", "sources", "tests", "data_tests", "unit_tests", "exposures"}
    | {"metrics", "semantic-models", "saved-queries", "functions", "on-run-start", "on-run-end"}
    | {f"{kind}-paths" for kind in ("model", "seed", "test", "analysis", "macro", "snapshot", "function")}
)
_IDLE_HOOK = re.compile(r"(grant|revoke|analyze|vacuum|set|commit)\b")
_PACKAGE_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml")


@dataclass
class Differences:
    # As in `Proposal`.
    unseen: dict[str, str] = field(default_factory=dict)
    unchecked: list[Unchecked] = field(default_factory=list)
    # The files whose edits show in the manifest, and so are accounted for.
    files: set[str] = field(default_factory=set)


def differences(base: Compiled, head: Compiled, changed_files: Collection[str]) -> Differences:
    return _Comparer(base, head, changed_files).compare()


def fixture_files(side: Compiled, paths: Collection[str]) -> set[str]:
    """Those of these paths that hold the rows of a unit test."""
    names = {name for entry in side.manifest.unit_tests.values() for name in fixture_names(entry)}
    return {path for path in paths if _is_fixture(path, names)}


class _Comparer:
    def __init__(self, base: Compiled, head: Compiled, changed_files: Collection[str]) -> None:
        self._base, self._head, self._changed_files = base, head, changed_files
        self._same_release = base.manifest.metadata.release == head.manifest.metadata.release
        self._jinja = JinjaEdits(base.manifest, head.manifest, _changed(_variables(base), _variables(head)))
        self._functions: set[str] = set()
        self._found = Differences()
        self._tests_told: set[str] = set()
        # Whether any entry differs.
        self._shows = False

    def compare(self) -> Differences:
        # Functions come before the models that call them, and macros after.
        for section in sorted(_SECTIONS, key=lambda name: (name != "functions", name == "macros")):
            before, after = (getattr(side.manifest, section) for side in (self._base, self._head))
            for key in dict.fromkeys([*after, *before]):
                self._entry(section, key, before.get(key), after.get(key))
        left = of_changed_models(self._base, self._head, self._found.unseen)
        self._found.unchecked += dict.fromkeys(each for key, each in left if key not in self._tests_told)
        self._disabled()
        self._unknown_sections()
        self._project_file()
        return self._found

    def _entry(self, section: str, key: str, old: Entry | None, new: Entry | None) -> None:
        entry, side = (new, self._head) if new else (old, self._base)
        assert entry is not None
        kind = entry.resource_type if isinstance(entry, Node) else _SECTIONS[section]
        if kind == "macro" and key not in self._jinja.edited and entry.package_name != side.files.root:
            return
        file = side.files.path(entry.package_name, entry.original_file_path)
        if differs := not (old and new) or fields.differs_at_all(old, new):
            self._trace(old, new)
        if isinstance(entry, Node) and not (old and new):
            self._jinja.note_calls(entry)
        if isinstance(new, Node) and key in side.names:
            self._relation(key, file, old if isinstance(old, Node) else None, new, differs)
        elif new and key in side.tests.made:
            self._test(key, old, new, differs)
        elif kind == "macro" and key in self._jinja.edited - self._jinja.used:
            sentence = "A macro here changed that no model calls, so no compiled SQL shows what it does."
            self._found.unchecked.append(Unchecked(file, None, "dbt_macro", sentence))
        elif old and new:
            if differing := self._differing(kind, old, new, differs):
                self._unjudged(kind, key, file, entry, f"changed in {_listed(differing)}")
        elif kind not in _WHOLLY_JUDGED and (new or kind not in _HARMLESS_TO_REMOVE):
            self._unjudged(kind, key, file, entry, "is new" if new else "was removed")

    def _test(self, key: str, old: Entry | None, new: Entry, differs: bool) -> None:
        """One that is run, so that only what its query does not show is left."""
        test, kind = self._head.tests.made[key], "data test" if isinstance(new, Node) else "run unit test"
        left = []
        if old and differs and (differing := fields.differing(kind, old, new, self._same_release)):
            left.append(f"A test changed in {_listed(differing)}, which Redline does not judge.")
        if isinstance(old, Node) and isinstance(new, Node) and self._jinja.hides(old, new):
            left.append("A test's Jinja changed in a way that this compile does not show in full.")
        reason = "dbt_unit_test" if test.kind == "unit" else "dbt_test"
        self._found.unchecked += [Unchecked(test.file, test.model, reason, each) for each in left]

    def _differing(self, kind: str, old: Entry, new: Entry, differs: bool) -> list[str]:
        is_idle = kind in ("group", "doc") or not differs
        differing = [] if is_idle else fields.differing(kind, old, new, self._same_release)
        if isinstance(old, Node) and isinstance(new, Node) and not new.has_sql:
            if "raw_code" in differing and len({template_of(node.raw_code or "").code for node in (old, new)}) == 1:
                differing.remove("raw_code")
            if kind != "seed" and kind != "source" and self._jinja.feeds(new):
                differing.append("a macro or variable that it uses")
        return differing

    def _unjudged(self, kind: str, key: str, file: str, entry: Entry, what: str) -> None:
        if key in self._head.tests.not_run:
            self._tests_told.add(key)
            self._found.unchecked.append(not_run(self._head, key, what))
            return
        if kind == "function":
            self._functions.add(key)
        noun = _NOUNS.get(kind, kind)
        # A test's name holds those of its models, so it is told of as the model's, or else as the file's.
        name = self._head.names.get(entry.attached_node or "") if isinstance(entry, Node) else None
        subject = f"A {noun}" if kind in ("test", "unit test") else f"The {noun} {entry.name}"
        sentence = f"{subject} {what}. Redline does not run it."
        self._found.unchecked.append(
            Unchecked(file, name, f"dbt_{_REASONS.get(kind, kind.replace(' ', '_'))}", sentence)
        )

    def _relation(self, key: str, file: str, old: Node | None, new: Node, differs: bool) -> None:
        """A model, snapshot, seed or source of the head."""
        name = self._head.names[key]
        differing = (
            self._differing(new.resource_type, old, new, differs) if old else ["post-hook"] if hooks_of(new) else []
        )
        if old and {old.config.get("materialized"), new.config.get("materialized")} <= _PLAIN_MATERIALIZATIONS:
            differing = [each for each in differing if each != "materialized"]
        if old and [template_of(each).code for each in hooks_of(old)] == [
            template_of(each).code for each in hooks_of(new)
        ]:
            # In another order, or moved from before to after, they are other hooks.
            counts = [[len(node.config.get(each) or ()) for each in HOOKS[:2]] for node in (old, new)]
            differing = [each for each in differing if each not in HOOKS or counts[0] != counts[1]]
        told = set()
        for reason, what, shapes_rows in self._faults(name, file, old, new, differing):
            if reason not in told:
                self._found.unchecked.append(Unchecked(file, name, reason, f"{what[0].upper()}{what[1:]}."))
            told.add(reason)
            if shapes_rows and old:
                self._found.unseen.setdefault(name, what)

    def _faults(
        self, name: str, file: str, old: Node | None, new: Node, differing: list[str]
    ) -> Iterator[tuple[str, str, bool]]:
        """Each as its reason, its words, and whether it may change the table's rows."""
        if set(differing) & set(HOOKS) or (old and self._jinja.reaches_hooks(new)):
            yield "dbt_hook", "SQL that dbt runs around it is new or changed, and Redline does not run hooks", True
        if shaping := [each for each in differing if each in fields.SHAPING and each not in HOOKS]:
            yield "dbt_setting", f"{_listed(shaping)} changed, and Redline does not run dbt's materializations", True
        if others := [each for each in differing if each not in fields.SHAPING]:
            yield "dbt_field", f"{_listed(others)} changed in dbt's manifest, which Redline does not judge", False
        if old and self._same_release and fields.computed_otherwise(old, new):
            yield "dbt_jinja", "a setting of it that Jinja works out changed, and this compile shows one value", True
        if self._functions.intersection(new.depends_on.nodes):
            yield "dbt_function", "a dbt function that it calls changed, and Redline does not run those", True
        if new.resource_type == "seed":
            yield from self._seed(name, file, old, new)
        elif not new.has_sql or new.is_blank:
            return
        elif old and not old.is_blank and self._jinja.hides(old, new):
            yield "dbt_jinja", "its Jinja changed in a way that this compile does not show in full", True
        elif not old or (old.compiled_code != new.compiled_code and _sql(old) != _sql(new)):
            yield from self._half_seen(name, new)

    def _half_seen(self, name: str, node: Node) -> Iterator[tuple[str, str, bool]]:
        """For a model whose compiled SQL is new or edited."""
        model, branches = self._head.project.models.get(name), uncompiled_branches(node)
        if model and model.first_build:  # the dry run takes both ways, but for a branch that needs Jinja
            branches = [each for each in branches if each.words or not _is_of_a_build(each)]
        elif node.config.get("materialized") == "incremental":
            reads_itself = str(node.relation_name) in str(node.compiled_code)
            if reads_itself or (not branches and "is_incremental" in self._jinja.words_of(node)):
                what = (
                    "its first build and its later ones could not both be told from this compile, so only one was run"
                )
                yield "dbt_incremental", f"{what}. `dbt compile --full-refresh` shows the first", False
        if branches:
            what = "a branch of its Jinja was not compiled, so it was not checked against this edit"
            yield "dbt_branch", f"{what}. For `is_incremental()`, compile where the table exists", False
        if any(not _IDLE_HOOK.match(template_of(hook).code) for hook in hooks_of(node)):
            yield "dbt_hook", "its hooks were not run against this edit", False
        if (
            model
            and model.exact_types
            and _has_constraints(node)
            and not profile_of(self._head.project.settings.dialect).dbt.enforces_constraints
        ):
            yield "dbt_constraint", "its contract's constraints were not held against its new rows", False

    def _seed(self, name: str, file: str, old: Node | None, new: Node) -> Iterator[tuple[str, str, bool]]:
        sides = (self._base, self._head) if old else (self._head,)
        if all(name in side.project.tables and side.project.tables[name].seed for side in sides):
            self._found.files.add(file)
            return
        settings = ("column_types", "delimiter", "quote_columns")
        edited = old is None or file in self._changed_files or old.checksum != new.checksum
        if edited or (old and any(old.config.get(key) != new.config.get(key) for key in settings)):
            self._found.files.add(file)
            yield "dbt_seed", "the seed changed, and its file was not at hand, or is over 16 MB", True
        elif new.checksum.get("name") == "path" and self._head.files.content(file) is None:
            what = "dbt keeps no checksum of a seed this large, so it is not known whether it changed"
            yield "dbt_seed", f"{what}. Compare in the repository, with --base", False

    def _trace(self, old: Entry | None, new: Entry | None) -> None:
        self._shows = True
        for entry, side in ((old, self._base), (new, self._head)):
            if entry:
                self._found.files |= side.files.of_entry(entry)
                if isinstance(entry, File) and (fixtures := fixture_names(entry)):
                    self._found.files |= {path for path in self._changed_files if _is_fixture(path, fixtures)}
                if entry.package_name != side.files.root and side.files.root:
                    self._found.files |= {side.files.path(side.files.root, each) for each in _PACKAGE_FILES}

    def _disabled(self) -> None:
        """This compile left them out, and one for another dbt target may not."""
        (files, old), (_, new) = ((side.files, _disabled_code(side)) for side in (self._base, self._head))
        # Any other file of SQL is known to hold what the manifest does.
        self._found.files |= self._head.files.in_manifest() & {path for path in self._changed_files if is_sql(path)}
        self._found.files |= old.keys() | new.keys()
        for file in sorted(new.keys() - (files.in_manifest() - old.keys())):
            if not _same_code(old.get(file, []), new[file]):
                sentence = "What this file holds is disabled in this compile, so its edit was not checked."
                self._found.unchecked.append(Unchecked(file, None, "dbt_disabled", sentence))

    def _unknown_sections(self) -> None:
        before, after = (side.manifest.model_extra or {} for side in (self._base, self._head))
        for section in sorted(_changed(before, after) - set(_DERIVED_SECTIONS)):
            if self._same_release or (section in before and section in after):
                sentence = f"`{section[:100]}` changed in dbt's manifest, which Redline does not judge."
                self._found.unchecked.append(Unchecked("manifest.json", None, "dbt_field", sentence))

    def _project_file(self) -> None:
        files, found = self._head.files, self._found
        shows = self._shows or bool(found.unseen)
        keys = _changed(self._base.files.settings(), files.settings()) - _IDLE_KEYS
        found.files.discard(files.project_file)
        if unknown := sorted(map(str, keys - _SHOWN_KEYS)):
            sentence = f"{_listed(unknown)} changed, which Redline does not judge."
            found.unchecked.append(Unchecked(files.project_file, None, "dbt_setting", sentence))
        if shows or not keys & _SHOWN_KEYS:
            found.files.add(files.project_file)
        if shows and files.root:
            found.files.add(files.path(files.root, "vars.yml"))


def _is_fixture(path: str, names: Collection[str]) -> bool:
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    return "/fixtures/" in path and stem in names and suffix in (".csv", ".sql")


def _disabled_code(side: Compiled) -> dict[str, list[str]]:
    """By file."""
    found: dict[str, list[str]] = {}
    for each in (each for versions in side.manifest.disabled.values() for each in versions):
        code = str((each.model_extra or {}).get("raw_code") or "")
        found.setdefault(side.files.path(each.package_name, each.original_file_path), []).append(code)
    return found


def _same_code(old: list[str], new: list[str]) -> bool:
    return old == new or sorted(template_of(each).code for each in old) == sorted(
        template_of(each).code for each in new
    )


def _is_of_a_build(branch: Branch) -> bool:
    return any("is_incremental" in tag.words for tag in branch.conditions)


def _has_constraints(node: Node) -> bool:
    return any((each.model_extra or {}).get("constraints") for each in (node, *node.columns.values()))


def _sql(node: Node) -> str:
    return bare_sql(node.compiled_code or "")


def _variables(side: Compiled) -> dict[str, Any]:
    """By name, whether they are set for the whole project or for one package."""
    found: dict[str, list[Any]] = {}
    for declared in (side.files.settings().get("vars"), side.files.settings("vars.yml").get("vars")):
        for name, value in declared.items() if isinstance(declared, dict) else ():
            for each, inner in ((name, value), *(value.items() if isinstance(value, dict) else ())):
                found.setdefault(each, []).append(inner)
    return {name: repr(values) for name, values in found.items()}


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    return {key for key in before.keys() | after.keys() if not fields.same(before.get(key), after.get(key))}


def _listed(names: list[str]) -> str:
    return " and ".join(name if " " in name else f"`{name[:100]}`" for name in names[:8])
