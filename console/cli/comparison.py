"""The options that `rl check` and `rl impact` share, and the request that they make."""

from dataclasses import dataclass
from pathlib import Path

import click

from console.cli.output import F
from console.cli.workspace import Workspace
from gates.errors import PlainError
from gates.grants import EVERYTHING, Grants
from gates.project.model import PolicyFile
from gates.project.proposal import Artifacts, Metabase, Request
from gates.project.tree import Tree

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def comparison_options(command: F) -> F:
    options = (
        click.option(
            "--base", "--git-base", "base", metavar="REF", help="Default: the merge base with the main branch."
        ),
        click.option("--env", "environment", default="prod", show_default=True, help="Whose overlays are in force."),
        click.option("--see", multiple=True, metavar="PATTERN", help="See only these tables, as an author would."),
        click.option("--policy", type=FILE, help="Rule by this file, in place of the base's."),
        click.option("--metabase", type=FILE, help="A snapshot from `rl metabase-extract`."),
        click.option(
            "--metabase-stale-after",
            type=click.FloatRange(min=0),
            default=Metabase.stale_after_hours,
            show_default=True,
            metavar="HOURS",
            help="The age at which that snapshot is stale.",
        ),
        click.option("--manifest", type=FILE, help="dbt's manifest.json for the change."),
        click.option("--catalog", type=FILE, help="dbt's catalog.json for the change."),
        click.option("--base-manifest", type=FILE, help="dbt's manifest.json for the base."),
        click.option("--base-catalog", type=FILE, help="dbt's catalog.json for the base."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@dataclass(frozen=True)
class Comparison:
    base: str | None
    environment: str
    see: tuple[str, ...]
    policy: Path | None
    metabase: Path | None
    metabase_stale_after: float
    manifest: Path | None
    catalog: Path | None
    base_manifest: Path | None
    base_catalog: Path | None

    def request(self, workspace: Workspace | None, *, compared: bool = True) -> Request:
        """With no workspace, dbt's artifacts are all there is."""
        head = workspace.head() if workspace else Tree()
        manifest = self.manifest or (workspace.compiled_manifest(head) if workspace else None)
        return Request(
            head,
            (workspace.base(self.base) if workspace else Tree()) if compared else None,
            self.environment,
            Grants(self.see) if self.see else EVERYTHING,
            head_artifacts=_artifacts(manifest, self.catalog),
            base_artifacts=_artifacts(self.base_manifest, self.base_catalog),
            metabase=Metabase(self.metabase.read_bytes(), self.metabase_stale_after) if self.metabase else None,
            policy=PolicyFile(str(self.policy), self.policy.read_bytes()) if self.policy else None,
        )


def _artifacts(manifest: Path | None, catalog: Path | None) -> Artifacts | None:
    """The catalog defaults to the `catalog.json` beside a `manifest.json`."""
    if manifest is None:
        if catalog is not None:
            raise PlainError("A dbt catalog needs its manifest: add --manifest or --base-manifest.")
        return None
    beside = manifest.with_name("catalog.json")
    catalog = catalog or (beside if manifest.name == "manifest.json" and beside.is_file() else None)
    return Artifacts(manifest.read_bytes(), catalog.read_bytes() if catalog else None)
