"""`python -m benchmarks.in_place [spark] [trino]`: the plane's memory in a build in place, at ten times the rows.

It needs `make services`, and starts the cluster on this machine. The cluster's own memory is not counted.
"""

import json
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.measure import RL, Row, peak_megabytes, run, timed
from benchmarks.projects import commit_all, write
from tests.support.clusters import connection_keys, numbered, stored_table

ROWS = (300_000, 3_000_000)
MAX_GROWTH = 1.1
_STAGED = "select id, customer, amount from raw.orders"
_MODELS = {"staged": _STAGED, "spend": "select customer, sum(amount) as total from marts.staged group by customer"}


def measure(cluster: str, rows: int, folder: Path) -> tuple[float, float]:
    """The megabytes and seconds of one `rl check` of an edit with a key, a reader and two tests."""
    made = f"select i as id, i % 1000 as customer, i % 97 as amount from {numbered(cluster, rows)}"
    source = stored_table(cluster, "benchmark", "orders", made)
    engine = connection_keys(cluster) | {"in_place": True}
    assets = [{"name": f"marts.{name}", "sql": f"{name}.sql"} for name in _MODELS]
    columns = dict.fromkeys(("id", "customer", "amount"), "bigint")
    files = {
        "redline.yml": {"version": 1, "dialect": cluster},
        "plane.yml": {"engines": {cluster: engine}, "sources": {"raw": source}, "limits": {"model_seconds": 600}},
        "catalog/raw.yml": {"tables": [{"name": "raw.orders", "columns": columns}]},
        "pipelines/p/pipeline.yml": {"assets": [assets[0] | {"key": ["id"]}, assets[1]]},
    }
    write(folder, files | {f"pipelines/p/{name}.sql": sql for name, sql in _MODELS.items()})
    commit_all(folder)
    write(folder, {"pipelines/p/staged.sql": _STAGED.replace("amount", "greatest(amount, 1) as amount")})

    def check() -> None:
        counts = json.loads(run([RL, "check", "--base", "HEAD", "-o", "json"], folder))["impact"]["before_after"][0]
        if (counts["whole"], counts["rows_before"], counts["rows_changed"]) != (True, rows, -(-rows // 97)):
            sys.exit(f"These are not the counts of all the data: {counts}")

    seconds: list[float] = []
    servers = psutil.Process().children(recursive=True)
    return peak_megabytes(lambda: seconds.append(timed(check)), servers), seconds[0]


def main() -> int:
    results = []
    for cluster in sys.argv[1:] or ("spark", "trino"):
        with tempfile.TemporaryDirectory() as scratch:
            small, large = (measure(cluster, rows, Path(scratch, str(rows))) for rows in ROWS)
        figures = f"{small[0]:.0f} MB in {small[1]:.0f} s, and {large[0]:.0f} MB in {large[1]:.0f} s"
        work = f"In place on {cluster}, {ROWS[0]:,} and {ROWS[1]:,} rows"
        results.append(Row(work, figures, f"at most {MAX_GROWTH}× the memory", large[0] <= MAX_GROWTH * small[0]))
    print(*results, sep="\n")
    return int(not all(row.met for row in results))


if __name__ == "__main__":
    sys.exit(main())
