"""Artifacts to a project, or to the reason why they cannot be used."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from gates.common.words import counted
from gates.profiles import profile_of
from gates.project.dbt.artifacts import ArtifactError, Catalog, Manifest, load_catalog, load_manifest
from gates.project.dbt.checksums import differences, has_known_checksums
from gates.project.dbt.data_tests import DataTestReader, Tests
from gates.project.dbt.files import Files
from gates.project.dbt.resources import Resources
from gates.project.dbt.targets import moved_to, undeferred
from gates.project.dbt.unit_tests import read_unit_tests
from gates.project.model import DbtSettings, Project, Settings
from gates.project.proposal import Artifacts
from gates.project.reader import MAX_MODELS, file_fault
from gates.project.tree import Tree
from gates.report.finding import Finding

_SIDES = {"head": "For the change", "base": "For the target branch"}


@dataclass(frozen=True)
class Compiled:
    """One side's artifacts, read."""

    project: Project
    manifest: Manifest
    files: Files
    # What each model, seed and source is called in the project, by dbt's unique id.
    names: Mapping[str, str]
    tests: Tests = field(default_factory=Tests)


def read_dbt(
    artifacts: Artifacts,
    tree: Tree | None,
    settings: Settings,
    side: Literal["head", "base"],
    other: Artifacts | None = None,
) -> Project:
    found = read_compiled(artifacts, tree, settings, side, other)
    return found.project if isinstance(found, Compiled) else Project(settings, unreadable=(found,))


def read_compiled(
    artifacts: Artifacts, tree: Tree | None, settings: Settings, side: Literal["head", "base"], other: Artifacts | None
) -> Compiled | Finding:
    """The `other` side's catalog fills gaps in this one's, and the base is moved into the head's target."""
    try:
        manifest, catalogs, files = _load(artifacts, tree, settings)
    except ArtifactError as error:
        problem = error.problem.replace("This is", "this is", 1)
        return file_fault(error.file, f"{_SIDES[side]}, {problem}", error.remedy)
    opposite, head = manifest, None
    with suppress(ArtifactError):  # reading the other side reports it
        opposite = load_manifest(other.manifest) if other else manifest
        if other and side == "base":
            head = _undeferred(other.manifest)
            manifest = moved_to(head, manifest, knows_variables=tree is not None)
        if other and other.catalog is not None:
            catalogs.append(load_catalog(other.catalog))
    resources = Resources(manifest, catalogs, files, shared=opposite.sources)
    # A function that the change adds is dbt's to make, so it needs no entry in the target's `redline.yml`.
    functions = (each for side in (manifest, opposite) for each in resources.functions(side))
    settings = replace(settings, dialect=resources.dialect, functions=(*settings.functions, *sorted(set(functions))))
    project = Project(settings, resources.tables(), resources.models(), resources.exposures(), resources.tests())
    data = DataTestReader(manifest, files, resources.names, profile_of(resources.dialect)).read(head)
    units = read_unit_tests(manifest, files, resources.names, resources.dialect, head)
    tests = Tests(data.made | units.made, data.not_run | units.not_run)
    by_name = {each.name: each for each in (*tests.made.values(), *resources.constraints(project.models))}
    return Compiled(replace(project, data_tests=by_name), manifest, files, resources.names, tests)


def refuse_artifacts(
    artifacts: Artifacts, tree: Tree | None, settings: Settings, checksums: Collection[str] = ()
) -> bool:
    """Raises `PlainError` unless they are whole, compiled, and made from this tree.

    Returns whether the checksums, from dbt's parse cache, could be used to tell.
    """
    manifest, _, files = _load(artifacts, tree, settings)
    if tree is None or not checksums or not has_known_checksums(manifest):
        return False
    _refuse_any(differences(tree, files, manifest, checksums))
    return True


def _refuse_any(found: Iterable[tuple[str, str]]) -> None:
    for path, how in found:
        remedy = "Run `dbt compile` on exactly these files, and use its output."
        raise ArtifactError(path, f"dbt's artifacts are for another commit: {path} {how}.", remedy)


def _load(artifacts: Artifacts, tree: Tree | None, settings: Settings) -> tuple[Manifest, list[Catalog], Files]:
    manifest = load_manifest(artifacts.manifest)
    catalogs = [] if artifacts.catalog is None else [load_catalog(artifacts.catalog)]
    models = [node for node in manifest.nodes.values() if node.has_sql and not node.is_blank]
    if len(models) > MAX_MODELS:
        problem = f"dbt's manifest has more than the limit of {MAX_MODELS:,} models."
        raise ArtifactError("manifest.json", problem, "Split the project.")
    if bare := [node.name for node in models if node.compiled_code is None and not node.is_ephemeral]:
        problem = f"dbt's manifest has no compiled SQL for {len(bare):,} of {counted(len(models), 'model')}."
        raise ArtifactError("manifest.json", problem, "Run `dbt compile` with no --select, and use its output.")
    files = Files(tree, (settings.dbt or DbtSettings()).project_dir, manifest)
    _refuse_any(files.differences())
    return _undeferred(artifacts.manifest), catalogs, files


@lru_cache(maxsize=4)
def _undeferred(content: bytes) -> Manifest:
    return undeferred(load_manifest(content))
