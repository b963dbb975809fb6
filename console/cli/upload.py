"""`rl upload`."""

from pathlib import Path

import click

from changesets.repository import Repository
from console.cli.client import Client, segment
from console.cli.output import output_option
from gates.errors import PlainError

_FILE = click.Path(dir_okay=False, path_type=Path)
_MANIFEST = Path("target/manifest.json")


@click.command()
@click.option("--env", "environment", default="prod", show_default=True)
@click.option("--commit", help="The commit that dbt compiled, or a branch.  [default: HEAD]")
@click.option("--manifest", type=_FILE, help=f"[default: {_MANIFEST}]")
@click.option("--catalog", type=_FILE, help="[default: catalog.json beside the manifest, if it is there]")
@click.option("--metabase", type=_FILE, help="Upload this snapshot from `rl metabase-extract` instead.")
@output_option()
def upload(
    environment: str,
    commit: str | None,
    manifest: Path | None,
    catalog: Path | None,
    metabase: Path | None,
    output: str,
) -> None:
    """Upload dbt's artifacts for a commit that has been pushed, or a Metabase snapshot. A refusal exits 1.

    It takes a token with the scope `upload`.
    """
    client = Client.configured(output)
    if metabase:
        if commit or manifest or catalog:
            raise PlainError("Upload dbt's artifacts and a Metabase snapshot in two calls.")
        upload_snapshot(client, environment, _read(metabase, "Make it with rl metabase-extract."))
        return
    manifest = manifest or _MANIFEST
    files = {"manifest": ("manifest.json", _read(manifest, "Run dbt compile first."))}
    beside = manifest.with_name("catalog.json")
    if catalog or beside.exists():
        files["catalog"] = ("catalog.json", _read(catalog or beside, "Run dbt docs generate first."))
    path = f"/environments/{segment(environment)}/artifacts"
    stored = client.post(path, data={"commit": _whole_id(commit)}, files=files)
    client.show(stored, stored["sentence"])


def upload_snapshot(client: Client, environment: str, snapshot: bytes) -> None:
    stored = client.post(f"/environments/{segment(environment)}/metabase", files={"snapshot": ("snapshot", snapshot)})
    client.show(stored, stored["sentence"])


def _read(file: Path, remedy: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise PlainError(f"{file} cannot be read ({error.strerror}). {remedy}") from None


def _whole_id(commit: str | None) -> str:
    """What this clone does not know is left for the server to find."""
    repository = Repository.containing(Path.cwd())
    found = (repository and repository.resolve(commit or "HEAD")) or commit
    if not found:
        raise PlainError("No commit is checked out here. Name the one that dbt compiled with --commit.")
    return found
