"""`rl init`: a project from existing data and SQL."""

from pathlib import Path

import click

from console.cli.output import output_option, plain, print_json, progress, progress_when_slow
from gates.errors import PlainError
from gates.words import counted


@click.command()
@click.option("--files", multiple=True, metavar="SCHEMA=FOLDER", help="A folder of CSV and Parquet files.")
@click.option("--postgres", multiple=True, metavar="[SCHEMA=]DSN", help="A PostgreSQL database, or '${VARIABLE}'.")
@click.option("--duckdb", multiple=True, metavar="[SCHEMA=]FILE", help="A DuckDB file.")
@click.option(
    "--sql", "--pipeline", "sql", multiple=True, metavar="[SCHEMA=]FOLDER", help="Adopt .sql files as a pipeline."
)
@click.option("--dialect", type=click.Choice(["portable", "duckdb", "postgres"]), default="portable", show_default=True)
@output_option()
def init(
    files: tuple[str, ...],
    postgres: tuple[str, ...],
    duckdb: tuple[str, ...],
    sql: tuple[str, ...],
    dialect: str,
    output: str,
) -> None:
    """Write redline.yml, plane.yml and the catalog in this folder, from existing data.

    Each option may be repeated. A database with no SCHEMA gives all of its schemas; NAME:SCHEMA=... renames one.
    No file is ever overwritten. Run again, it declares the tables of plane.yml's sources that the catalog lacks.
    """
    from console.cli.adoption.plan import Plan
    from console.cli.adoption.sources import new_sources

    with progress_when_slow("Reading the data") as tell:
        plan = Plan(Path.cwd().resolve(), tell)
        try:
            plan.make(new_sources(plan.root, files, postgres, duckdb, plan.notes.append), sql, dialect)
            plan.write()
        except OSError as error:
            raise PlainError(f"{error.filename}: {error.strerror}.") from None
    if plan.problems and not plan.tables:
        raise PlainError(f"{plan.problems[0]} Its source is in plane.yml; then run `rl init` again.")
    if not plan.files:
        raise PlainError("The project's files exist already, and none is overwritten. `rl catalog diff` shows drift.")

    if output == "json":
        paths = {"written": [path.as_posix() for path in plan.files], "kept": [path.as_posix() for path in plan.kept]}
        found = {"tables": plan.tables, "models": plan.models, "notes": plan.notes, "problems": plan.problems}
        print_json({"schema_version": 1, **paths, **found})
        return
    for path in plan.files:
        if path.suffix == ".yml":
            click.echo(plain(f"Wrote {path}"))
    for path in plan.kept:
        click.echo(plain(f"Kept {path} as it is"))
    click.echo(f"Declared {counted(len(plan.tables), 'table')} and {counted(len(plan.models), 'model')}.")
    for line in plan.notes:
        click.echo(plain(line))
    for line in plan.problems:
        progress(f"warning: {line}")
    adopting = "" if plan.models else "adopt a folder of SQL with `rl init --sql FOLDER`, or write a pipeline; then "
    click.echo(f"Next: {adopting}run `rl check --all`.")
