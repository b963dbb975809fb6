"""Reading a branch or an upload. The files are anyone's, so they are read in a sandbox. No Django in here."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import TypeVar, TypeVarTuple

from gates.errors import PlainError
from gates.project.model import Project
from gates.project.proposal import Artifacts, Request
from gates.project.tree import Tree
from gates.report.document import Resource
from gates.report.finding import Finding
from gates.sandbox.pool import STATIC
from gates.sandbox.process import SandboxError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_SECONDS = 300
_DBT_SETTINGS = ("dbt_project.yml", "packages.yml", "package-lock.yml", "dependencies.yml")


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


def inventory(request: Request) -> Inventory:
    return _in_sandbox(_inventory, request)


def check_artifacts(artifacts: Artifacts, tree: Tree) -> None:
    _in_sandbox(_check_artifacts, artifacts, tree)


def snapshot_date(snapshot: bytes) -> datetime:
    return _in_sandbox(_snapshot_date, snapshot)


def _in_sandbox(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    try:
        with STATIC.borrow() as sandbox:
            return sandbox.call(function, *arguments, seconds=_SECONDS)
    except SandboxError:
        raise PlainError("It could not be read within the server's limits on time and memory.") from None


def _inventory(request: Request) -> Inventory:
    from gates.project.items import resources_of
    from gates.project.propose import read_head

    project = read_head(request)
    stands_on: dict[str, tuple[str, ...]] = {name: (each.table,) for name, each in project.models.items() if each.table}
    for name, exposure in project.exposures.items():
        stands_on[name] = tuple(table for under in exposure.depends_on for table in stands_on.get(under, (under,)))
    is_waiting = project.settings.dbt is not None and request.head_artifacts is None
    broken = tuple(fault for fault in project.unreadable if fault.model is None and not is_waiting)
    return Inventory(resources_of(project), stands_on, broken, is_waiting, _source_digests(project, request.head))


def _source_digests(project: Project, tree: Tree) -> dict[str, str]:
    statements = {name: model.statement for name, model in project.models.items()}
    files = {name: statement.file for name, statement in statements.items() if statement and statement.compiled}
    shared = hashlib.sha256()
    for path in sorted(tree.files.keys() - files.values()) if files else ():
        if path.endswith(".sql") or PurePosixPath(path).name in _DBT_SETTINGS:
            shared.update(hashlib.sha256(tree.files[path]).digest())
    return {
        name: hashlib.sha256(shared.digest() + (tree.read(file) or b"")).hexdigest() for name, file in files.items()
    }


def _check_artifacts(artifacts: Artifacts, tree: Tree) -> None:
    from gates.project.dbt.reader import refuse_artifacts
    from gates.project.reader import read_project

    settings = read_project(tree).settings
    if settings.dbt is None:
        raise PlainError("That commit's redline.yml has no `dbt:` key, so its artifacts would not be used.")
    refuse_artifacts(artifacts, tree, settings)


def _snapshot_date(snapshot: bytes) -> datetime:
    from gates.impact.metabase.snapshot import read_snapshot

    return read_snapshot(snapshot).taken_at
