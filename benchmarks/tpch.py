"""`python -m benchmarks.tpch FOLDER [SCALE]`: TPC-H as a project, from DuckDB's generator."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import run
from benchmarks.peers import installed
from benchmarks.projects import TWO_ENGINES, commit_all, write

# For the generator's own environment. It leaves the data in the working folder, and prints the rest.
_GENERATE = """
import duckdb, duckdb_extensions, json, sys
duckdb_extensions.import_extension("tpch")
duckdb.execute("load tpch; set enable_progress_bar = false")
duckdb.execute("call dbgen(sf = ?)", [float(sys.argv[1])])
tables = {}
for table, column, kind in duckdb.sql("select table_name, column_name, data_type from duckdb_columns").fetchall():
    tables.setdefault(table, {})[column] = kind
for table in tables:
    duckdb.execute(f"copy {table} to '{table}.parquet'")
queries = [(sql, len(duckdb.sql(sql).columns)) for (sql,) in duckdb.sql("select query from tpch_queries()").fetchall()]
print(json.dumps([tables, queries]))
"""


def tpch_project(folder: Path, work: Path, scale: float = 0.1) -> dict[str, str]:
    """Returns the SQL of the 22 models, by name."""
    (folder / "data").mkdir(parents=True)
    tables, queries = json.loads(run([installed(work, "tpch") / "python", "-c", _GENERATE, scale], folder / "data"))
    models = {f"q{number:02}": _as_model(*query) for number, query in enumerate(queries, start=1)}
    files = {
        ".gitignore": "data/\n",
        "redline.yml": {"version": 1, "search_path": ["raw"]},
        "plane.yml": {"engines": TWO_ENGINES, "sources": {"raw": {"files": "data"}}},
        "catalog/raw.yml": {"tables": [{"name": f"raw.{name}", "columns": each} for name, each in tables.items()]},
        "pipelines/tpch/pipeline.yml": {"assets": [{"name": f"marts.{name}", "sql": f"{name}.sql"} for name in models]},
    }
    write(folder, files | {f"pipelines/tpch/{name}.sql": sql for name, sql in models.items()})
    commit_all(folder)
    return models


def _as_model(sql: str, width: int) -> str:
    """Every output gets a name. A closing LIMIT goes, since its ties may fall either way."""
    lines = sql.rstrip("; \n").splitlines()
    body = "\n".join(lines[:-1] if lines[-1].startswith("LIMIT") else lines)
    return f"SELECT * FROM (\n{body}\n) AS result({', '.join(f'c{n}' for n in range(1, width + 1))})\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        tpch_project(Path(sys.argv[1]).resolve(), Path(scratch), *map(float, sys.argv[2:3]))
