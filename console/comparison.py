"""What to compare the working tree with, and the request that this makes."""

from dataclasses import dataclass
from pathlib import Path

from console.workspace import Workspace
from gates.errors import PlainError
from gates.grants import EVERYTHING, Grants
from gates.project.model import PolicyFile
from gates.project.proposal import Artifacts, Metabase, Request
from gates.project.tree import Tree


@dataclass(frozen=True)
class CompareOptions:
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
        if gone := [path for path in vars(self).values() if isinstance(path, Path) and not path.exists()]:
            raise PlainError(f"The file {gone[0]} is no longer there.")
        head = workspace.head() if workspace else Tree()
        # The age of a manifest that is named says nothing: it may have been copied here.
        compiled = workspace.compiled_manifest(head) if workspace and not self.manifest else None
        return Request(
            head,
            (workspace.base(self.base) if workspace else Tree()) if compared else None,
            self.environment,
            Grants(self.see) if self.see else EVERYTHING,
            head_artifacts=_artifacts(self.manifest or compiled, self.catalog),
            base_artifacts=_artifacts(self.base_manifest, self.base_catalog),
            metabase=Metabase(self.metabase.read_bytes(), self.metabase_stale_after) if self.metabase else None,
            policy=PolicyFile(str(self.policy), self.policy.read_bytes()) if self.policy else None,
            changed=workspace.changed(self.base, compared=compared) if workspace else None,
            saved_since_compile=workspace.saved_since(compiled, head) if workspace and compiled else frozenset(),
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
