"""The tools that Redline is measured against, each from PyPI in an environment of its own."""

import sys
from pathlib import Path

import yaml

from benchmarks.measure import run
from benchmarks.projects import write

PACKAGES = {
    "dbt": ["dbt-core<1.12", "dbt-duckdb"],
    "sqlmesh": ["sqlmesh"],
    "parrant": ["parrant"],
    # DuckDB's TPC-H generator, which DuckDB 2 does not carry.
    "tpch": ["duckdb==1.5.5", "duckdb-extensions==1.5.5", "duckdb-extension-tpch==1.5.5"],
}


def installed(work: Path, peer: str) -> Path:
    """Its `bin` folder."""
    home = work / "peers" / peer
    if not (home / "ready").exists():
        run([sys.executable, "-m", "venv", "--clear", home], work)
        run([home / "bin/python", "-m", "pip", "install", "--quiet", *PACKAGES[peer]], work)
        (home / "ready").touch()
    return home / "bin"


def version(work: Path, peer: str, package: str) -> str:
    script = f"from importlib.metadata import version; print(version({package!r}))"
    return run([installed(work, peer) / "python", "-c", script], work).strip()


def dbt_project(folder: Path, models: dict[str, str], data: Path, bin_folder: Path) -> None:
    """The models as tables over the Parquet files, all built."""
    output = {"type": "duckdb", "path": "warehouse.duckdb", "schema": "main"}
    project = {"name": "bench", "profile": "bench", "models": {"+materialized": "table"}}
    write(
        folder, {"profiles.yml": {"bench": {"target": "dev", "outputs": {"dev": output}}}, "dbt_project.yml": project}
    )
    write(folder, {f"models/{name}.sql": sql for name, sql in models.items()})
    _warehouse(folder, data, bin_folder)
    run([bin_folder / "dbt", "build"], folder)


def sqlmesh_project(folder: Path, models: dict[str, str], data: Path, bin_folder: Path) -> None:
    gateways = {"local": {"connection": {"type": "duckdb", "database": "warehouse.duckdb"}}}
    config = {"gateways": gateways, "model_defaults": {"dialect": "duckdb"}, "disable_anonymized_analytics": True}
    write(folder, {"config.yaml": yaml.safe_dump(config)})
    write(folder, {f"models/{name}.sql": sqlmesh_model(name, sql) for name, sql in models.items()})
    _warehouse(folder, data, bin_folder)
    run([bin_folder / "sqlmesh", "plan", "--auto-apply", "--no-prompts"], folder)


def sqlmesh_model(name: str, sql: str) -> str:
    return f"MODEL (name marts.{name}, kind FULL);\n{sql}"


def _warehouse(folder: Path, data: Path, bin_folder: Path) -> None:
    """By the peer's own DuckDB, which may not read a newer one's files."""
    script = (
        "import duckdb, pathlib, sys; db = duckdb.connect('warehouse.duckdb')\n"
        "for path in pathlib.Path(sys.argv[1]).glob('*.parquet'): db.read_parquet(str(path)).create(path.stem)"
    )
    run([bin_folder / "python", "-c", script, data], folder)
