"""`python -m benchmarks.sources`: two columns of a wide table, and one row of a long one."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.measure import RL, Row, medians, peak_megabytes, run, timed
from benchmarks.projects import TWO_ENGINES, commit_all, git, write
from gates.plane.engines.postgres.cluster import Cluster

NARROW, WIDE = 200, 2000
# Below and above the sample's cap.
HEIGHTS = (5_000, 30_000)
MAX_SLOWDOWN = {"csv": 6, "parquet": 1.5}
LONG, MAX_COPIED = 3_000_000, 50_000
LOOKUPS = {
    "`where id = 2999999`": "select id, amount from raw.orders where id = 2999999",
    "The same, joined to a second such table": "select o.id, o.amount from raw.orders as o "
    "join raw.orders_2 as p on p.id = o.other_id where o.id = 2999999",
}
# Redline's own look-ups in the catalog are left out.
_COPIED = "select coalesce(sum(rows), 0)::bigint from pg_stat_statements where query ~ 'orders'"


def project(folder: Path, source: object, tables: Mapping[str, Mapping[str, str]], old: str, new: str) -> None:
    """With one model, which a branch edits."""
    files = {
        ".gitignore": "data\n",
        "redline.yml": {"version": 1},
        "plane.yml": {"engines": TWO_ENGINES, "sources": {"raw": source}},
        "catalog/raw.yml": {"tables": [{"name": name, "columns": dict(each)} for name, each in tables.items()]},
        "pipelines/p/pipeline.yml": {"assets": [{"name": "marts.m", "sql": "m.sql"}]},
        "pipelines/p/m.sql": old,
    }
    write(folder, files)
    commit_all(folder)
    git(folder, "checkout", "-q", "-b", "edit")
    write(folder, {"pipelines/p/m.sql": new})


def check(folder: Path) -> None:
    (model,) = json.loads(run([RL, "check", "-o", "json"], folder))["gates"][2]["evidence"]["models"]
    if not model["rows_out"]:
        sys.exit(f"The model in {folder} got no row.")


def wide_project(folder: Path, kind: str, width: int, height: int) -> Path:
    values = {
        "integer": pa.array([n * 7919 % 1000 for n in range(height)], pa.int32()),
        "text": pa.array([f"w{n % 89}" if n % 50 else None for n in range(height)]),
        "double precision": pa.array([n % 997 / 4 for n in range(height)]),
    }
    columns = {f"c{at}": list(values)[at % len(values)] for at in range(width)}
    sql = "select c0, c1 from raw.wide where c0 > {}\n"
    project(folder, {"files": "data"}, {"raw.wide": columns}, sql.format(1), sql.format(2))
    (folder / "data").mkdir()
    table = pa.table({name: values[each] for name, each in columns.items()})
    if kind == "csv":
        pyarrow.csv.write_csv(table, folder / "data/wide.csv")
    else:
        pyarrow.parquet.write_table(table, folder / "data/wide.parquet")
    return folder


def wide_table(folder: Path, kind: str, height: int, rounds: int) -> Row:
    few, many = (wide_project(folder / f"{kind}-{height}-{width}", kind, width, height) for width in (NARROW, WIDE))
    contenders = {"few": lambda _: timed(lambda: check(few)), "many": lambda _: timed(lambda: check(many))}
    narrow, wide = medians(contenders, rounds).values()
    megabytes = peak_megabytes(lambda: check(many))
    return Row(
        f"Two of {WIDE:,} columns against two of {NARROW}, {kind}, {height:,} rows",
        f"{wide:.1f} s and {narrow:.1f} s: {wide / narrow:.2f}×; {megabytes:.0f} MB",
        f"at most {MAX_SLOWDOWN[kind]}×",
        wide <= MAX_SLOWDOWN[kind] * narrow,
    )


def long_table(folder: Path) -> Iterator[Row]:
    """PostgreSQL itself counts the rows that it sends."""
    columns = {"id": "bigint", "other_id": "bigint", "amount": "integer"}
    with (
        Cluster({"shared_preload_libraries": "pg_stat_statements"}) as cluster,
        psycopg.connect(cluster.url(), autocommit=True) as connection,
    ):
        connection.execute("create extension pg_stat_statements")
        for name in ("orders", "orders_2"):
            connection.execute(
                f"create unlogged table {name} as select n as id, n * 7919 % {LONG} + 1 as other_id, "
                f"(n % 500)::integer as amount from generate_series(1::bigint, {LONG}) as n; "
                f"alter table {name} add primary key (id)"
            )
        for number, (work, sql) in enumerate(LOOKUPS.items()):
            place, tables = folder / f"long-{number}", dict.fromkeys(("raw.orders", "raw.orders_2"), columns)
            project(place, {"postgres": cluster.url()}, tables, sql.replace("2999999", "2999998"), sql)
            connection.execute("select pg_stat_statements_reset()")
            check(place)
            ((copied,),) = connection.execute(_COPIED).fetchall()
            work = f"{work}, on {LONG:,} rows in PostgreSQL"
            yield Row(work, f"{copied:,} rows copied", f"under {MAX_COPIED:,}", copied < MAX_COPIED)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("wide", "long"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    def rows(folder: Path) -> Iterator[Row]:
        for kind in MAX_SLOWDOWN if arguments.only != "long" else ():
            yield from (wide_table(folder, kind, height, arguments.rounds) for height in HEIGHTS)
        yield from long_table(folder) if arguments.only != "wide" else ()

    met = True
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(Path(folder)):
            print(row, flush=True)
            met &= row.met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
