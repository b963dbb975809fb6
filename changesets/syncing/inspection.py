"""Reading a branch or an upload. The files are anyone's, so they are read in a sandbox. No Django in here."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import TypeVar, TypeVarTuple

from gates.errors import PlainError
from gates.project.model import Model, Project, Table
from gates.project.proposal import Artifacts, Request
from gates.project.tree import SQL_SUFFIXES, Tree
from gates.report.document import Access, Resource
from gates.report.finding import Finding
from gates.sandbox.pool import STATIC
from gates.sandbox.process import SandboxError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_SECONDS = 300
_DBT_SETTINGS = ("dbt_project.yml", "packages.yml", "package-lock.yml", "dependencies.yml")
# The fields of a table or model that no gate looks at. A key is looked at as its tests.
_LABELS = frozenset({"key", "description", "meta", "column_meta", "file", "manifest", "overlay"})


@dataclass(frozen=True)
class Declaration:
    """What must be remembered of a table or model, to tell what a later push does to it and its readers."""

    # Of all that the gates make of it: SQL, columns, routing and the project's settings.
    digest: str
    # The file that declares it, from the project's folder.
    file: str
    # The last part of its name in SQL. Empty if no SQL can read it.
    called: str
    # A digest of its tests on data. Empty if it has none.
    tests: str = ""


@dataclass(frozen=True)
class Inventory:
    resources: tuple[Resource, ...]
    # For what is no table itself: the tables and models that take a grant to see it.
    stands_on: dict[str, tuple[str, ...]]
    # Faults of whole files. What those declare is unknown, and not gone.
    broken: tuple[Finding, ...]
    # It is a dbt project, and its artifacts have not arrived.
    is_waiting: bool
    # For each dbt model, of its file and of all that may change how it compiles.
    source_digests: dict[str, str]
    declarations: dict[str, Declaration] = field(default_factory=dict)
    # Faults of the policy and of redline.yml, which no change set gets past.
    blocking: tuple[Finding, ...] = ()
    # False if the project as a whole is in doubt, as with broken settings. The next two are then empty.
    is_whole: bool = True
    # Of the earlier declarations, those that are known to be no more.
    gone: frozenset[str] = frozenset()
    # The models whose declaration differs from the earlier one, or that may stand on one that does.
    # Also the tables and models with a test that differs, or that may read one of those.
    affected: frozenset[str] = frozenset()
    # The tables and models that have tests on data.
    tested: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Compile:
    # dbt's id of it, if the manifest gives one.
    invocation: str
    # Its files were compared with the tree's by dbt's own checksums.
    has_checksums: bool


def inventory(request: Request, earlier: Mapping[str, Declaration] | None = None) -> Inventory:
    return in_sandbox(_inventory, request, earlier or {})


def check_artifacts(artifacts: Artifacts, tree: Tree, checksums: frozenset[str] = frozenset()) -> Compile:
    return in_sandbox(_check_artifacts, artifacts, tree, checksums)


def snapshot_date(snapshot: bytes) -> datetime:
    return in_sandbox(_snapshot_date, snapshot)


def in_sandbox(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    try:
        with STATIC.borrow() as sandbox:
            return sandbox.call(function, *arguments, seconds=_SECONDS)
    except SandboxError:
        raise PlainError("It could not be read within the server's limits on time and memory.") from None


def _inventory(request: Request, earlier: Mapping[str, Declaration]) -> Inventory:
    from gates.project.access import stands_on
    from gates.project.items import resources_of
    from gates.project.layout import POLICY_STEMS, at_root
    from gates.project.propose import read_head
    from gates.project.reader import read_project

    project = read_head(request)
    access = Access(stands_on=stands_on([project]))
    is_waiting = project.settings.dbt is not None and request.head_artifacts is None
    native = read_project(request.head, request.environment) if project.settings.dbt else project
    broken = tuple(fault for fault in (native if is_waiting else project).unreadable if fault.model is None)
    settings = at_root(request.head, "redline")
    policies = [path for stem in POLICY_STEMS for path in at_root(request.head, stem)]
    blocking = (*(fault for fault in broken if fault.file in (*settings, *policies)), *_policy_faults(project))
    # Any other fault is of dbt's artifacts, and takes all of its models out of sight.
    is_whole = not is_waiting and all(fault in native.unreadable and fault.file not in settings for fault in broken)
    named: dict[str, Model | Table] = {**project.tables, **project.models}
    tested: dict[str, set[str]] = {}
    for test in project.tests:
        tested.setdefault(test.model, set()).add(test.column)
    declared = {name: _declaration(each, project, sorted(tested.get(name, ()))) for name, each in named.items()}
    digests = _digests_of_tests(project)
    declared = {name: replace(each, tests=digests.get(name, "")) for name, each in declared.items()}
    gone = _gone(earlier, declared, request.head if broken else Tree()) if is_whole else frozenset()
    return Inventory(
        resources_of(project),
        {name: access.tables_under(name) for name in access.stands_on},
        broken,
        is_waiting,
        _source_digests(project, request.head),
        declared,
        blocking,
        is_whole,
        gone,
        _affected(project, earlier, declared, gone) if is_whole else frozenset(),
        frozenset(digests),
    )


def _digests_of_tests(project: Project) -> dict[str, str]:
    terms: dict[str, list[str]] = {}
    for test in project.data_tests.values():
        terms.setdefault(test.model, []).append(ascii((test.name, test.statement.text, test.severity, test.threshold)))
    return {name: hashlib.sha256("".join(sorted(each)).encode()).hexdigest() for name, each in terms.items()}


def _policy_faults(project: Project) -> tuple[Finding, ...]:
    from gates.policy.reader import policy_in_force

    return policy_in_force(project.policy, project.policy)[1]


def _declaration(declared: Model | Table, project: Project, tested: list[str]) -> Declaration:
    columns = declared.columns and [(each.name, each.type, each.written) for each in declared.columns]
    facts = {key: value for key, value in vars(declared).items() if key not in _LABELS} | {"columns": columns}
    if isinstance(declared, Model):
        sql = declared.statement and declared.statement.digest
        facts |= {"statement": sql, "settings": project.settings, "tested": tested}
    # A repr may leave a field out, as a seed's does its rows.
    values = [vars(each) if is_dataclass(each) else each for each in facts.values()]
    file = declared.manifest if isinstance(declared, Model) else declared.file
    called = declared.relation[-1] if declared.relation else ""
    return Declaration(hashlib.sha256(ascii(values).encode()).hexdigest(), file, called)


def _gone(earlier: Mapping[str, Declaration], now: Mapping[str, Declaration], in_doubt: Tree) -> frozenset[str]:
    """What a file declared is unknown, and not gone, while that file is there and nothing of it loads."""
    silent = {*in_doubt.files, *in_doubt.links} - {each.file for each in now.values()}
    return frozenset(name for name, each in earlier.items() if name not in now and each.file not in silent)


def _affected(
    project: Project, earlier: Mapping[str, Declaration], now: Mapping[str, Declaration], gone: frozenset[str]
) -> frozenset[str]:
    """By the words of the SQL alone: a statement that no parser survives must not stop the scan."""
    from gates.sql.mentions import Mentions, words_of

    affected = {name for name, each in now.items() if name not in earlier or earlier[name].digest != each.digest}
    words = {side[name].called for side in (earlier, now) for name in affected | gone if name in side}
    mentions, pending = Mentions(project.models), list(words)
    for word in pending:
        for reader in mentions.of(word) if word else ():
            affected.add(reader)
            if now[reader].called not in words:
                words.add(now[reader].called)
                pending.append(now[reader].called)
    moved = {part for word in words for part in words_of(word)}
    tests = project.data_tests.values() if moved else ()
    retested = {test.model for test in tests if not moved.isdisjoint(words_of(test.statement.text))}
    retested |= {name for name, each in now.items() if each.tests and name in affected}
    retested |= {name for name, each in now.items() if name in earlier and earlier[name].tests != each.tests}
    return frozenset((affected & project.models.keys()) | retested)


def _source_digests(project: Project, tree: Tree) -> dict[str, str]:
    statements = {name: model.statement for name, model in project.models.items()}
    files = {name: statement.file for name, statement in statements.items() if statement and statement.compiled}
    shared = hashlib.sha256()
    for path in sorted(tree.files.keys() - files.values()) if files else ():
        if path.endswith(SQL_SUFFIXES) or PurePosixPath(path).name in _DBT_SETTINGS:
            shared.update(hashlib.sha256(tree.files[path]).digest())
    return {
        name: hashlib.sha256(shared.digest() + (tree.read(file) or b"")).hexdigest() for name, file in files.items()
    }


def _check_artifacts(artifacts: Artifacts, tree: Tree, checksums: frozenset[str]) -> Compile:
    from gates.project.dbt.artifacts import load_manifest
    from gates.project.dbt.reader import refuse_artifacts
    from gates.project.reader import read_project

    settings = read_project(tree).settings
    if settings.dbt is None:
        raise PlainError("That commit's redline.yml has no `dbt:` key, so its artifacts would not be used.")
    has_checksums = refuse_artifacts(artifacts, tree, settings, checksums)
    return Compile((load_manifest(artifacts.manifest).metadata.invocation_id or "")[:64], has_checksums)


def _snapshot_date(snapshot: bytes) -> datetime:
    from gates.impact.metabase.snapshot import read_snapshot

    return read_snapshot(snapshot).taken_at
