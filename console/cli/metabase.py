"""`rl metabase-extract`: a dated snapshot of what Metabase's dashboards read."""

import os
from pathlib import Path
from typing import Any

import click

from console.cli.client import Client
from console.cli.metabase_api import MetabaseApi
from console.cli.output import progress, progress_when_slow
from console.cli.upload import upload_snapshot
from console.render.plain import plain
from gates.common.words import counted
from gates.errors import PlainError
from gates.impact.metabase.extract import SHAPE_ERRORS, Extraction
from gates.project.yaml_file import Strict, load_yaml

DEFAULT_FILE = Path("metabase.json")


class DashboardLabels(Strict):
    """By id. A dashboard's own labels win over its collection's."""

    by_collection: dict[str, dict[str, Any]] = {}
    by_dashboard: dict[str, dict[str, Any]] = {}


@click.command("metabase-extract")
@click.option("--metabase-url", envvar="METABASE_URL", required=True, metavar="URL", help="Or METABASE_URL.")
@click.option(
    "--database-id",
    "databases",
    type=int,
    multiple=True,
    required=True,
    help="Metabase's number for the warehouse. Repeatable.",
)
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The file to write. Default: {DEFAULT_FILE}.",
)
@click.option("--env", "environment", metavar="NAME", help="Upload it to this environment of the server.")
@click.option(
    "--metabase-username", envvar="METABASE_USERNAME", help="Sign in, with the password in METABASE_PASSWORD."
)
@click.option(
    "--dashboard-meta-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Labels for dashboards, as YAML or JSON.",
)
# Parrant's command line takes these too. Other users of the machine can see a secret that is given this way.
@click.option("--metabase-api-key", envvar="METABASE_API_KEY", hidden=True)
@click.option("--metabase-password", envvar="METABASE_PASSWORD", hidden=True)
@click.option("--manifest", "--adapter", "--previous", "--max-workers", multiple=True, hidden=True, expose_value=False)
def metabase_extract(
    metabase_url: str,
    databases: tuple[int, ...],
    file: Path | None,
    environment: str | None,
    metabase_username: str | None,
    dashboard_meta_file: Path | None,
    metabase_api_key: str | None,
    metabase_password: str | None,
) -> None:
    """Take a snapshot of the cards and dashboards that read a warehouse, for `rl impact --metabase` or a server.

    The API key is read from METABASE_API_KEY. The snapshot holds names and the SQL of native cards, and no credential.
    """
    if not metabase_api_key and not (metabase_username and metabase_password):
        raise PlainError("Set METABASE_API_KEY, or METABASE_USERNAME and METABASE_PASSWORD.")
    server = Client.configured() if environment else None
    file = file or (None if server else DEFAULT_FILE)
    if file and not file.absolute().parent.is_dir():
        raise PlainError(f"There is no folder {file.parent}.")
    labels = DashboardLabels()
    if dashboard_meta_file:
        labels, _ = load_yaml(str(dashboard_meta_file), dashboard_meta_file.read_bytes(), DashboardLabels)

    with MetabaseApi(metabase_url, progress) as api, progress_when_slow("Signing in") as tell:
        try:
            if metabase_api_key:
                api.use_key(metabase_api_key)
            else:
                api.sign_in(metabase_username or "", metabase_password or "")
            snapshot = Extraction(api, databases, labels.model_dump(), tell).take()
            content = snapshot.model_dump_json(indent=1).encode() + b"\n"
        except SHAPE_ERRORS:
            raise PlainError(f"{api.url} did not answer as Metabase does.") from None

    for noun, entries in (("Card", snapshot.cards), ("Dashboard", snapshot.dashboards)):
        for entry in entries:
            if entry.problem:
                progress(f"{noun} {entry.id} is unresolved. {entry.problem}")
    progress(f"Read {counted(len(snapshot.cards), 'card')} and {counted(len(snapshot.dashboards), 'dashboard')}.")
    if file:
        _write(file, content)
        click.echo(plain(f"Wrote {file}"))
    if server and environment:
        upload_snapshot(server, environment, content)


def _write(file: Path, content: bytes) -> None:
    """The old snapshot stays whole until the new one is."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        if file.exists() and not file.is_file():  # such as /dev/stdout
            file.write_bytes(content)
        else:
            partial.write_bytes(content)
            partial.replace(file)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise PlainError(f"{file} cannot be written: {error.strerror}.") from None
