"""A generated dbt project of 101 models with tests, in five subject areas that share their customers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import RL, run
from benchmarks.projects import commit_all, git, write

AREAS = ("orders", "refunds", "invoices", "payments", "shipments")
EDITED = "models/staging/stg_orders.sql"
_ROWS, _CUSTOMERS = 50_000, 5_000
_GRAINS = ("customer_id", "country", "segment", "status", "booked_month")
# By dbt's own DuckDB, which may not read a newer one's files.
_FILL = f"""
import duckdb, sys
db = duckdb.connect("warehouse.duckdb")
db.execute('''create schema raw; create table raw.customers as select range as id, 'Customer ' || range as name,
    ['DE', 'FR', 'IT', 'NL'][range % 4 + 1] as country, ['small', 'large'][range % 7 // 6 + 1] as segment
    from range({_CUSTOMERS})''')
for area in sys.argv[1:]:
    db.execute(f'''create table raw.{{area}} as select range as id, (hash(range) % {_CUSTOMERS})::bigint as customer_id,
        ['open', 'done', 'void'][range % 3 + 1] as status, (hash(range, 1) % 90000)::integer as cents,
        date '2024-01-01' + (range % 700)::integer as booked_on from range({_ROWS})''')
"""


def staging_sql(area: str, fee: int = 0) -> str:
    return f"""select id, customer_id, lower(status) as status, cast((cents + {fee}) * 0.01 as decimal(12,2)) as amount,
    booked_on, cast(date_trunc('month', booked_on) as date) as booked_month
from {{{{ source('raw', '{area}') }}}}
"""


def built_project(folder: Path, dbt_bin: Path) -> None:
    """Built by dbt, adopted by `rl init` and committed, with its artifacts in `target-main`."""
    output = {"type": "duckdb", "path": "warehouse.duckdb", "threads": 2}
    layers = {"+materialized": "table", "staging": {"+materialized": "view"}}
    files: dict[str, Any] = {
        ".gitignore": "target*/\nlogs/\n*.duckdb\n.user.yml\n",
        "profiles.yml": {"bench": {"target": "dev", "outputs": {"dev": output}}},
        "dbt_project.yml": {"name": "bench", "profile": "bench", "models": {"bench": layers}},
        "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": n} for n in (*AREAS, "customers")]}]},
    }
    customers = "select id as customer_id, name, country, segment from {{ source('raw', 'customers') }}\n"
    models = [("staging/stg_customers", customers, "customer_id"), *(each for a in AREAS for each in _area(a))]
    for path, sql, key in models:
        files[f"models/{path}.sql"] = sql
        files[f"models/{path}.yml"] = {"models": [{"name": path.partition("/")[2], "columns": _tested(path, key)}]}
    write(folder, files)
    run([dbt_bin / "python", "-c", _FILL, *AREAS], folder)
    run([dbt_bin / "dbt", "build"], folder)
    run([dbt_bin / "dbt", "docs", "generate"], folder)
    git(folder, "init", "-q", "-b", "main")
    run([RL, "init"], folder)
    commit_all(folder)
    run([dbt_bin / "dbt", "compile"], folder)
    write(folder, {f"target-main/{each.name}": each.read_text() for each in (folder / "target").glob("*.json")})


def _area(area: str) -> Iterator[tuple[str, str, str]]:
    """Each model's path, SQL and key: one for staging, four that keep its rows, and fifteen marts."""

    def ref(name: str) -> str:
        return f"{{{{ ref('{name}') }}}}"

    yield f"staging/stg_{area}", staging_sql(area), "id"
    joined = f"select s.*, c.country, c.segment from {ref(f'stg_{area}')} as s"
    yield f"intermediate/{area}", f"{joined} left join {ref('stg_customers')} as c using (customer_id)\n", "id"
    ranked = "row_number() over (partition by customer_id order by booked_on, id) as place"
    for kind, sql in {
        "done": f"select * from {ref(area)} where status = 'done'",
        "large": f"select * from {ref(area)} where amount > 500",
        "ranked": f"select *, {ranked} from {ref(area)}",
    }.items():
        yield f"intermediate/{kind}_{area}", f"{sql}\n", "id"
        for grain in _GRAINS:
            totals = f"select {grain}, count(*) as entries, sum(amount) as amount, max(booked_on) as latest"
            yield f"marts/{kind}_{area}_by_{grain}", f"{totals}\nfrom {ref(f'{kind}_{area}')}\ngroup by 1\n", grain


def _tested(path: str, key: str) -> list[dict[str, Any]]:
    columns: list[dict[str, Any]] = [{"name": key, "data_tests": ["unique", "not_null"]}]
    if path != "staging/stg_customers":
        columns.append({"name": "amount", "data_tests": ["not_null"]})
    if key == "id":
        known = {"arguments": {"to": "ref('stg_customers')", "field": "customer_id"}}
        statuses = {"arguments": {"values": ["open", "done", "void"]}}
        columns.append({"name": "customer_id", "data_tests": [{"relationships": known}]})
        columns.append({"name": "status", "data_tests": [{"accepted_values": statuses}]})
    return columns
