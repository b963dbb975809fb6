"""`python -m tests.fuzz.snapshot CORPUS -max_total_time=600`: a snapshot is read or plainly refused. Needs atheris."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gates.impact"]):
    from gates.impact.metabase import parrant  # noqa: F401 (the reader imports it late, and it must be instrumented)
    from gates.impact.metabase.reach import dashboards

from gates.common.serial import to_json
from gates.errors import PlainError
from gates.project.proposal import Metabase
from gates.sql.schema import Schema
from tests.support.projects import shop_project

SCHEMA = Schema(shop_project({"sales": "select id, amount from raw.orders"}))
SALES = ["shop", "marts", "sales"]
SEEDS = (
    {
        "format": "redline-metabase",
        "version": 1,
        "taken_at": "2025-01-31T10:00:00+02:00",
        "tables": [SALES, ["", "dev", "sales"]],
        "cards": [
            {"id": 1, "name": "a", "reads": [{"table": SALES, "column": "ID"}], "cards": [2], "problem": None},
            {"id": 2, "name": "b", "sql": ["with s as (select * from marts.sales) select sum(id) from s, orders o"]},
        ],
        "dashboards": [{"id": 1, "name": "d", "url": "https://x", "cards": [1], "meta": {"a": [1.5, {"b": True}]}}],
    },
    {
        "schema_version": 2,
        "provenance": {"generated_at": "2025-01-31T10:00:00Z"},
        "relations": {"k": {"database": "shop", "schema": "marts", "table": "sales"}},
        "cards": [
            {"card_id": 1, "name": "a", "precision": "column", "columns": [{"relation": "k", "column": "id"}]},
            {"card_id": 2, "name": "b", "precision": "table", "table_relations": ["a.b"], "upstream_card_ids": [1]},
        ],
        "dashboards": [{"dashboard_id": 1, "name": "d", "card_ids": [2]}],
    },
)


def read(data):
    with suppress(PlainError):
        found = dashboards(Metabase(data), SCHEMA)
        for dashboard in found.found:
            assert all(SCHEMA.has(table) for table, _ in dashboard.reads)
            json.dumps(to_json(dashboard.exposure), ensure_ascii=False).encode()
        for card in found.unread:
            assert card.unresolved.name.encode() and card.unresolved.message


if __name__ == "__main__":
    for index, seed in enumerate(SEEDS):
        Path(sys.argv[1], f"seed{index}").write_text(json.dumps(seed, separators=(",", ":")))
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
