"""`rl catalog`: the catalog against the data."""

from dataclasses import asdict
from pathlib import Path

import click

from console.cli.output import output_option, print_json, progress_when_slow
from console.render.plain import plain
from console.workspace import Workspace, find_plane_file, find_root
from gates.common.words import counted
from gates.errors import PlainError


@click.group()
def catalog() -> None:
    """Compare the catalog with the data."""


@catalog.command()
@click.option("--plane", "plane_file", type=click.Path(path_type=Path), help="The plane file. Default: ./plane.yml.")
@click.option("--declared-only", is_flag=True, help="Pass over tables and columns that the catalog leaves out.")
@output_option()
def diff(plane_file: Path | None, declared_only: bool, output: str) -> int:
    """Show where the declared tables, columns and types have drifted from the data.

    Exits 0 if they agree, and 1 if not.
    """
    from gates.plane.config import load_plane_file
    from gates.plane.sampling.drift import find_drift
    from gates.project.reader import read_project

    root = find_root()
    plane_file = plane_file or find_plane_file(root)
    if plane_file is None:
        raise PlainError("There is no plane.yml here to say where the data is. Name one with --plane.")
    project = read_project(Workspace(root).head())
    for fault in project.unreadable:
        if fault.file.startswith("catalog"):
            raise PlainError(f"{fault.file}:{fault.line}:{fault.column}: {fault.message}")
    with progress_when_slow("Reading the data") as tell:
        drifts = list(find_drift(project, load_plane_file(plane_file), tell))
    drifts = [drift for drift in drifts if not (declared_only and drift.kind.startswith("undeclared"))]

    if output == "json":
        print_json({"schema_version": 1, "tables": len(project.tables), "drift": [asdict(each) for each in drifts]})
    else:
        for drift in drifts:
            click.echo(plain(drift.message))
        tables = counted(len(project.tables), "declared table")
        click.echo(f"{counted(len(drifts), 'difference') if drifts else 'No drift'} in {tables}.")
    return int(bool(drifts))
