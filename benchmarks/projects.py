"""Generated projects: a native one and dbt artifacts, of any size."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from benchmarks.measure import run

TWO_ENGINES = {"duckdb": {}, "postgres": {"managed": True}}
# Models come in families that read each other, so that an edit reaches as far in a large project as in a small one.
FAMILY = 10
COLUMNS = {"id": "bigint", "account": "integer", "kind": "text", "amount": "decimal(12,2)", "booked_on": "date"}


def write(folder: Path, files: Mapping[str, object]) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))


def git(folder: Path, *words: object) -> str:
    return run(["git", "-c", "user.name=author", "-c", "user.email=author@example.com", *words], folder)


def commit_all(folder: Path) -> None:
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Edit")


def model_sql(number: int, source: str, factor: int = 1) -> str:
    return f"""with kept as (
    select id, account, kind, amount, booked_on
    from {source}
    where amount > -{number} and kind <> 'void {number}'
),

totals as (
    select account, sum(amount) as total, count(*) as entries
    from kept
    group by account
)

select
    k.id,
    k.account,
    case when t.entries > 3 then k.kind else 'rare' end as kind,
    cast(coalesce(k.amount, 0) * {factor} as decimal(12,2)) as amount,
    k.booked_on
from kept as k
left join totals as t on t.account = k.account
"""


def native_project(folder: Path, models: int, family: int = FAMILY) -> None:
    rows = "".join(f"{n},{n % 37},{('sale', 'fee')[n % 2]},{n % 90}.50,2024-01-{n % 28 + 1:02}\n" for n in range(500))
    files: dict[str, Any] = {
        "redline.yml": {"version": 1},
        "plane.yml": {"engines": TWO_ENGINES, "sources": {"raw": {"files": "data"}}},
        "data/entries.csv": ",".join(COLUMNS) + "\n" + rows,
        "catalog/raw.yml": {"tables": [{"name": "raw.entries", "columns": COLUMNS}]},
    }
    for number in range(models):
        pipeline = f"pipelines/p{number // family}"
        files[f"{pipeline}/m{number}.sql"] = model_sql(
            number, f"marts.m{number - 1}" if number % family else "raw.entries"
        )
        manifest = files.setdefault(f"{pipeline}/pipeline.yml", {"assets": []})
        manifest["assets"].append({"name": f"marts.m{number}", "sql": f"m{number}.sql"})
    write(folder, files)
    commit_all(folder)


def dbt_artifacts(folder: Path, models: int, dbt: Path) -> None:
    """`target/manifest.json` and `target/catalog.json`, by real dbt."""
    output = {"type": "duckdb", "path": "bench.duckdb"}
    files: dict[str, Any] = {
        "profiles.yml": {"bench": {"target": "dev", "outputs": {"dev": output}}},
        "dbt_project.yml": {"name": "bench", "profile": "bench"},
        "seeds/entries.csv": ",".join(COLUMNS) + "\n1,1,sale,1.50,2024-01-01\n",
    }
    for number in range(models):
        source = f"m{number - 1}" if number % FAMILY else "entries"
        files[f"models/m{number}.sql"] = "{{ config(materialized='table') }}\n" + model_sql(
            number, f"{{{{ ref('{source}') }}}}"
        )
    write(folder, files)
    run([dbt, "build"], folder)
    run([dbt, "docs", "generate"], folder)


def edit_manifest(manifest: Path, edited: Path, model: str, old: str, new: str) -> None:
    document = json.loads(manifest.read_text())
    (node,) = (
        node for node in document["nodes"].values() if node["name"] == model and node["resource_type"] == "model"
    )
    before, found, after = node["compiled_code"].rpartition(old)
    if not found:
        raise SystemExit(f"The compiled SQL of {model} does not hold `{old}`.")
    node["compiled_code"] = before + new + after
    node["raw_code"] += f"\n-- {new}"
    node["checksum"]["checksum"] = new
    edited.write_text(json.dumps(document))
