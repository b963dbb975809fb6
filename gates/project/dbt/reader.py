"""Artifacts to a project, or to the reason why they cannot be used."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from gates.project.dbt.artifacts import ArtifactError, Catalog, Manifest, load_catalog, load_manifest
from gates.project.dbt.files import Files
from gates.project.dbt.resources import Resources
from gates.project.dbt.targets import moved_to, undeferred
from gates.project.model import DbtSettings, Project, Settings
from gates.project.proposal import Artifacts
from gates.project.reader import MAX_MODELS, file_fault
from gates.project.tree import Tree
from gates.words import counted

_SIDES = {"head": "For the change", "base": "For the target"}


def read_dbt(
    artifacts: Artifacts,
    tree: Tree | None,
    settings: Settings,
    side: Literal["head", "base"],
    other: Artifacts | None = None,
) -> Project:
    """The `other` side's catalog fills gaps in this one's, and the base is moved into the head's target."""
    try:
        manifest, catalogs, files = _load(artifacts, tree, settings)
    except ArtifactError as error:
        problem = error.problem.replace("This is", "this is", 1)
        return Project(settings, unreadable=(file_fault(error.file, f"{_SIDES[side]}, {problem}", error.remedy),))
    with suppress(ArtifactError):  # reading the other side reports it
        if other and side == "base":
            manifest = moved_to(undeferred(load_manifest(other.manifest)), manifest)
        if other and other.catalog is not None:
            catalogs.append(load_catalog(other.catalog))
    resources = Resources(manifest, catalogs, files)
    settings = replace(settings, dialect=resources.dialect)
    return Project(settings, resources.tables(), resources.models(), resources.exposures(), resources.tests())


def refuse_artifacts(artifacts: Artifacts, tree: Tree | None, settings: Settings) -> None:
    """Raises `PlainError` unless they are whole, compiled, and made from this tree."""
    _load(artifacts, tree, settings)


def _load(artifacts: Artifacts, tree: Tree | None, settings: Settings) -> tuple[Manifest, list[Catalog], Files]:
    manifest = load_manifest(artifacts.manifest)
    catalogs = [] if artifacts.catalog is None else [load_catalog(artifacts.catalog)]
    models = [node for node in manifest.nodes.values() if node.has_sql]
    if len(models) > MAX_MODELS:
        problem = f"dbt's manifest has more than the limit of {MAX_MODELS:,} models."
        raise ArtifactError("manifest.json", problem, "Split the project.")
    if bare := [node.name for node in models if node.compiled_code is None and not node.is_ephemeral]:
        problem = f"dbt's manifest has no compiled SQL for {len(bare):,} of {counted(len(models), 'model')}."
        raise ArtifactError("manifest.json", problem, "Run `dbt compile` with no --select, and use its output.")
    files = Files(tree, (settings.dbt or DbtSettings()).project_dir, manifest)
    for path, how in files.differences():
        remedy = "Run `dbt compile` on exactly these files, and use its output."
        raise ArtifactError(path, f"dbt's artifacts are for another commit: {path} {how}.", remedy)
    return undeferred(manifest), catalogs, files
