"""`rl upload`."""

import json
from pathlib import Path

import click

from changesets.repository import Repository
from console.cli.checkout import describe
from console.cli.client import Client
from console.cli.output import output_option
from console.client import segment
from gates.errors import PlainError

_FILE = click.Path(dir_okay=False, path_type=Path)
_MANIFEST = Path("target/manifest.json")


@click.command()
@click.option("--env", "environment", default="prod", show_default=True)
@click.option("--commit", help="The commit that dbt compiled, or a branch.  [default: HEAD]")
@click.option("--manifest", type=_FILE, help=f"[default: {_MANIFEST}]")
@click.option("--catalog", type=_FILE, help="[default: catalog.json beside the manifest, if it is there]")
@click.option("--metabase", type=_FILE, help="Upload this snapshot from `rl metabase-extract` instead.")
@click.option("--missing", is_flag=True, help="Upload nothing, but list the pairs of commits to merge and compile.")
@output_option()
def upload(
    environment: str,
    commit: str | None,
    manifest: Path | None,
    catalog: Path | None,
    metabase: Path | None,
    output: str,
    missing: bool = False,
) -> None:
    """Upload dbt's artifacts for a commit, or a Metabase snapshot. A refusal exits 1.

    The commit has been pushed, or is a merge of two that have. It takes a token with the scope `upload`.
    """
    client = Client.configured(output)
    path = f"/environments/{segment(environment)}/artifacts"
    if missing:
        if commit or manifest or catalog or metabase:
            raise PlainError("--missing uploads nothing, so it takes no commit and no file.")
        listed = client.post(f"{path}/missing")
        if listed["missing"] or output == "json":
            client.show(listed, *(f"{each['tip']} {each['head']}" for each in listed["missing"]))
        return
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
    repository = Repository.containing(Path.cwd())
    compiled = _whole_id(repository, commit)
    checkout = describe(repository, compiled, manifest, was_named=bool(commit))
    files["checkout"] = ("checkout.json", json.dumps(checkout).encode())
    stored = client.post(path, data={"commit": compiled}, files=files)
    client.show(stored, stored["sentence"])


def upload_snapshot(client: Client, environment: str, snapshot: bytes) -> None:
    stored = client.post(f"/environments/{segment(environment)}/metabase", files={"snapshot": ("snapshot", snapshot)})
    client.show(stored, stored["sentence"])


def _read(file: Path, remedy: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise PlainError(f"{file} cannot be read ({error.strerror}). {remedy}") from None


def _whole_id(repository: Repository | None, commit: str | None) -> str:
    """What this clone does not know is left for the server to find."""
    found = (repository and repository.resolve(commit or "HEAD")) or commit
    if not found:
        raise PlainError("No commit is checked out here. Name the one that dbt compiled with --commit.")
    return found
