"""`rl init`: a project from existing data and SQL."""

from pathlib import Path

import click

from console.cli.output import output_option, print_json, progress, progress_when_slow
from console.render.plain import plain
from console.workspace import PLANE_FILES
from gates.common.words import counted
from gates.errors import PlainError
from gates.profiles import plain_dialects

_NEXT_FOR_DBT = """\
Next: run `dbt docs generate`, then `rl check --all`. Get the new files into the main branch.
To judge a change, run `dbt docs generate --target-path target/base` on the main branch. Then, on yours:
  dbt compile && rl check --base-manifest target/base/manifest.json"""


@click.command()
@click.option("--files", multiple=True, metavar="SCHEMA=FOLDER", help="A folder of CSV and Parquet files.")
@click.option("--postgres", multiple=True, metavar="[SCHEMA=]DSN", help="A PostgreSQL database, or '${VARIABLE}'.")
@click.option("--duckdb", multiple=True, metavar="[SCHEMA=]FILE", help="A DuckDB file.")
@click.option(
    "--sql", "--pipeline", "sql", multiple=True, metavar="[SCHEMA=]FOLDER", help="Adopt .sql files as a pipeline."
)
@click.option(
    "--dialect",
    type=click.Choice(plain_dialects()),
    help="Default: postgres for a PostgreSQL source, else portable.",
)
@click.option(
    "--profiles-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="In a dbt project: the folder of profiles.yml. Default: where dbt looks.",
)
@click.option("--target", help="In a dbt project: the dbt target whose data to read. Default: the one that dbt uses.")
@output_option()
def init(
    files: tuple[str, ...],
    postgres: tuple[str, ...],
    duckdb: tuple[str, ...],
    sql: tuple[str, ...],
    dialect: str | None,
    output: str,
    profiles_dir: Path | None = None,
    target: str | None = None,
) -> None:
    """Write redline.yml, plane.yml and the catalog in this folder, from existing data.

    Each option may be repeated. A database with no SCHEMA gives all of its schemas; NAME:SCHEMA=... renames one.
    No file is ever overwritten. Run again, it declares the tables of plane.yml's sources that the catalog lacks.

    In a dbt project, give no source: it writes redline.yml, and plane.yml from dbt's profile.
    """
    from console.cli.adoption.plan import Plan
    from console.cli.adoption.sources import new_sources

    root = Path.cwd().resolve()
    is_dbt = not (files or postgres or duckdb or sql or dialect) and _is_for_dbt(root)
    if (profiles_dir or target) and not is_dbt:
        raise PlainError("--profiles-dir and --target are for the folder of a dbt_project.yml, with no other option.")
    with progress_when_slow("Reading the data") as tell:
        plan = Plan(root, tell)
        try:
            if is_dbt:
                plan.make_for_dbt(profiles_dir, target)
            else:
                plan.make(new_sources(root, files, postgres, duckdb, plan.notes.append), sql, dialect)
            plan.write()
        except OSError as error:
            raise PlainError(f"{error.filename}: {error.strerror}.") from None
    if is_dbt and not plan.files:
        raise PlainError(" ".join(["Nothing was written, and no file is ever overwritten.", *plan.notes]))
    if plan.problems and not (plan.tables or is_dbt):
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
    if not is_dbt:
        click.echo(f"Declared {counted(len(plan.tables), 'table')} and {counted(len(plan.models), 'model')}.")
    for line in plan.notes:
        click.echo(plain(line))
    for line in plan.problems:
        progress(f"warning: {line}")
    adopting = "" if plan.models else "adopt a folder of SQL with `rl init --sql FOLDER`, or write a pipeline; then "
    click.echo(_NEXT_FOR_DBT if is_dbt else f"Next: {adopting}run `rl check --all`.")


def _is_for_dbt(root: Path) -> bool:
    """Not where a project in Redline's own format is there already."""
    from gates.project.reader import read_settings
    from gates.project.tree import read_folder

    if (root / "dbt_project.yml").is_file():
        settings = read_settings(read_folder(root))
        return settings is None or settings.dbt is not None
    below = sorted(path.parent.name for path in root.glob("*/dbt_project.yml"))
    if below and not any((root / name).exists() for name in ("redline.yml", "redline.yaml", *PLANE_FILES)):
        raise PlainError(f"There is a dbt project in {below[0]}. Run `rl init` there, or name a source of data.")
    return False
