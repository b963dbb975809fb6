"""dbt's generic and singular tests as queries, and the keys of its models."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

from gates.profiles.profile import Profile
from gates.project.dbt import naming, needs, shape_tests
from gates.project.dbt.artifacts import Manifest, Node
from gates.project.dbt.files import Files
from gates.project.dbt.macros import Macros
from gates.project.model import DataTest, Threshold
from gates.project.statement import Statement, line_at

_Kind = Literal["unique", "not_null", "accepted_values", "relationships", "sql"]
_BUILT_IN: tuple[_Kind, ...] = ("unique", "not_null", "accepted_values", "relationships")


@dataclass(frozen=True)
class NotRun:
    """A test that cannot be made a query."""

    file: str
    # The table or model under test, if there is one.
    model: str | None
    # Follows "It is not run, since".
    why: str


@dataclass
class Tests:
    """By dbt's unique id."""

    made: dict[str, DataTest] = field(default_factory=dict)
    not_run: dict[str, NotRun] = field(default_factory=dict)


def tests_in(manifest: Manifest) -> dict[str, Node]:
    """A disabled one is not among the nodes."""
    nodes = manifest.nodes.items()
    return {key: node for key, node in nodes if node.resource_type == "test" and node.config.get("enabled", True)}


def subject_of(test: Node) -> str | None:
    """The unique id of what is tested. For a singular test, the first model that it reads, or else source."""
    read = test.depends_on.nodes
    if test.test_metadata is None:
        relations = [key for key in read if not key.startswith("function.")]
        return min(relations, key=lambda key: key.startswith("source."), default=None)
    if test.attached_node:
        return test.attached_node
    # A test on a source is attached to nothing, and a relationship reads two.
    written = ".".join(re.findall(r"['\"]([^'\"]*)['\"]", str(test.test_metadata.kwargs.get("model"))))
    return next((key for key in read if written and key.endswith(f".{written}")), read[-1] if read else None)


def names_of_tests(manifest: Manifest, head: Manifest | None = None) -> dict[str, str]:
    """dbt's own, by unique id. It puts a test's arguments into its name, so an edited one takes the `head`'s."""
    tests = tests_in(manifest)
    uses = Counter(node.name for node in tests.values())
    names = {key: node.name if uses[node.name] == 1 else key for key, node in tests.items()}
    if head is None:
        return names
    later, theirs = tests_in(head), names_of_tests(head)
    gone, come = _only_ones(tests, later), _only_ones(later, tests)
    edited = {key: theirs[come[what]] for what, key in gone.items() if what in come}
    return names | edited | {key: theirs[key] for key in tests.keys() & later.keys()}


def _only_ones(tests: Mapping[str, Node], others: Mapping[str, Node]) -> dict[object, str]:
    """Of the generic tests that `others` lack, those that are alone of their kind on their column."""
    found: dict[object, list[str]] = {}
    for key, node in tests.items():
        if key not in others and node.test_metadata:
            found.setdefault((subject_of(node), node.test_metadata.name, node.column_name), []).append(key)
    return {what: keys[0] for what, keys in found.items() if len(keys) == 1}


class DataTestReader:
    def __init__(self, manifest: Manifest, files: Files, names: Mapping[str, str], profile: Profile) -> None:
        self._manifest, self._files, self._names, self._profile = manifest, files, names, profile
        # A project or package may put a macro of its own in the place of dbt's.
        self._overridden = {macro.name.rpartition("__")[2] for macro in Macros(manifest).own.values()}
        self._warnings_fail = _warnings_fail(files.settings().get("flags"))

    def read(self, head: Manifest | None) -> Tests:
        """`head` is given where this is the base."""
        found, called = Tests(), names_of_tests(self._manifest, head)
        for key, node in tests_in(self._manifest).items():
            file = self._files.path(node.package_name, node.original_file_path)
            model = self._names.get(subject_of(node) or "")
            if not (node.compiled_code or "").strip():
                found.not_run[key] = NotRun(file, model, "it has no compiled SQL. Run `dbt compile` with no --select")
            elif model is None:
                found.not_run[key] = NotRun(file, None, "it reads no model, seed or source through `ref` or `source`")
            elif node.config.get("sql_header"):
                found.not_run[key] = NotRun(file, model, "it has a `sql_header`")
            elif str(node.config.get("severity", "error")).lower() not in ("error", "warn"):
                found.not_run[key] = NotRun(file, model, "its `severity` is neither `error` nor `warn`")
            elif (code := self._query(node)) is None:
                found.not_run[key] = NotRun(file, model, "dbt answers it as it compiles, from what is built already")
            else:
                found.made[key] = self._test(called[key], model, file, node, code)
        return found

    def _query(self, node: Node) -> str | None:
        tested = self._subject(node)
        if tested is None or not tested.relation_name or tested.relation_name in (node.compiled_code or ""):
            return node.compiled_code
        if asked := shape_tests.asked_of_the_table(node, tested, self._profile):
            return asked
        return None if shape_tests.is_answered_already(node, tested, self._profile) else node.compiled_code

    def _subject(self, node: Node) -> Node | None:
        return self._manifest.nodes.get(key := subject_of(node) or "") or self._manifest.sources.get(key)

    def _test(self, name: str, model: str, file: str, node: Node, code: str) -> DataTest:
        config = node.config
        if config.get("limit") is not None:
            code += f"\nlimit {config['limit']}"
        only_warns = str(config.get("severity")).lower() == "warn"
        written = {key: str(config[key]) for key in ("fail_calc", "warn_if", "error_if") if config.get(key)}
        terms = Threshold(**written)
        # dbt never asks `error_if` of a test that only warns.
        terms = replace(terms, error_if=terms.warn_if) if only_warns else terms
        if self._warnings_fail:
            only_warns, either = False, f"{terms.warn_if} or {terms.fail_calc} {terms.error_if}"
            terms = terms if terms.error_if == terms.warn_if else replace(terms, error_if=either)
        kind = self._kind(node)
        return DataTest(
            name,
            model,
            kind if code.startswith(node.compiled_code or "") else "shape",
            Statement(code, file, compiled=True),
            file,
            self._line(file, node),
            self._unique_columns(node) if kind == "unique" and not config.get("where") else (),
            "warn" if only_warns else "error",
            None if terms == Threshold() else terms,
        )

    def _kind(self, node: Node) -> _Kind:
        if (generic := node.test_metadata) is None:
            return "sql"
        package = (generic.model_extra or {}).get("namespace")
        if (package, generic.name) == ("dbt_utils", "unique_combination_of_columns"):
            return "unique"
        is_dbts = package in (None, "dbt") and f"test_{generic.name}" not in self._overridden
        return next((kind for kind in _BUILT_IN if is_dbts and kind == generic.name), "sql")

    def _unique_columns(self, node: Node) -> tuple[str, ...]:
        arguments = node.test_metadata.kwargs if node.test_metadata else {}
        written = arguments.get("combination_of_columns") or [arguments.get("column_name") or node.column_name]
        return _columns(written, bool(arguments.get("quote_columns")), self._profile)

    def _line(self, file: str, node: Node) -> int:
        if node.test_metadata is None:
            return 1
        subject = self._subject(node)
        named = [subject.name if subject else None, node.column_name]
        return line_naming(self._files.text(file) or "", *filter(None, named), then=node.test_metadata.name)


def _warnings_fail(flags: object) -> bool:
    """Whether the `flags` of dbt_project.yml make a failure of a test's warning."""
    flags = flags if isinstance(flags, dict) else {}
    options = written if isinstance(written := flags.get("warn_error_options"), dict) else {}
    raised = needs.listed(options.get("error") or options.get("include"))
    spared = [each for key in ("warn", "exclude", "silence") for each in needs.listed(options.get(key))]
    is_named = any(each in raised for each in ("all", "*", "LogTestResult")) and "LogTestResult" not in spared
    return flags.get("warn_error") is True or is_named


def line_naming(yaml: str, *names: str, then: str = "") -> int:
    """Where each `name:` follows the last, and a word after that. The manifest keeps no lines."""
    places, position = _places_in(yaml), 0
    for wanted in (*(("name", name) for name in names), ("word", then)):
        found = places.get(wanted, [])
        if (index := bisect_left(found, position)) < len(found):
            position = found[index]
    return line_at(yaml, position)


@lru_cache(maxsize=64)
def _places_in(yaml: str) -> dict[tuple[str, str], list[int]]:
    """Read once, since one file may hold thousands of tests."""
    places: dict[tuple[str, str], list[int]] = {}
    for kind, pattern in (("name", r"\bname:\s*['\"]?([^\s'\",}]+)"), ("word", r"(\w+)")):
        for found in re.finditer(pattern, yaml):
            places.setdefault((kind, found[1]), []).append(found.end())
    return places


def key_of(node: Node, profile: Profile) -> tuple[str, ...]:
    """The primary key of its contract, else its `unique_key`."""
    declared = next((columns for kind, columns, _ in constraints_of(node) if kind == "primary_key"), None)
    written = declared or node.config.get("unique_key")
    return _columns(
        [each.strip() for each in written.split(",")] if isinstance(written, str) else written, False, profile
    )


def constraints_of(node: Node) -> Iterator[tuple[str, list[str], Mapping[str, Any]]]:
    """Each constraint of an enforced contract: its type, its columns as SQL spells them, and all that it says."""
    contract = node.config.get("contract")
    if not (isinstance(contract, dict) and contract.get("enforced")):
        return
    holders = [([], node), *(([f'"{each.name}"' if each.quote else each.name], each) for each in node.columns.values())]
    for columns, holder in holders:
        for each in needs.listed((holder.model_extra or {}).get("constraints")):
            if isinstance(each, dict):
                yield str(each.get("type")), columns or [str(name) for name in needs.listed(each.get("columns"))], each


def _columns(written: object, quoted: bool, profile: Profile) -> tuple[str, ...]:
    """None of them, if one is an expression."""
    if not isinstance(written, list) or not all(isinstance(each, str) and naming.is_column(each) for each in written):
        return ()
    return tuple(dict.fromkeys(naming.column_name(each, quoted, profile) for each in written))
