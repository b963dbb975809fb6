"""Compiled SQL runs as it stands, three-part names and all."""

import pytest
import yaml

from gates.judging.chain import judge
from gates.plane.plane import Plane
from gates.project.proposal import Request
from tests.support.dbt import DbtProject
from tests.support.postgres import needs_postgres
from tests.support.projects import plane_file

INCREMENTAL = (
    "select order_id from {{ ref('stg_orders') }}"
    " where order_id > (select coalesce(max(order_id), 0) from {{ ref('growing') }})"
)


def dry_run(folder, adapter, engine):
    dbt = DbtProject({"growing": INCREMENTAL}, adapter)
    (folder / "plane.yml").write_text(yaml.safe_dump(plane_file(engine)))
    with Plane(folder / "plane.yml") as plane:
        return judge(Request(dbt.tree(), head_artifacts=dbt.artifacts()), plane).gates[2]


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("postgres", marks=needs_postgres)])
def test_an_engines_own_adapter_gets_a_dry_run(tmp_path, engine):
    gate = dry_run(tmp_path, engine, engine)
    assert gate.state == "passed", gate.findings
    rows = {each.model: each.rows_out for each in gate.evidence.models}
    assert rows["stg_orders"] == rows["growing"] > rows["paid"] > rows["revenue"] == 1


def test_a_warehouse_gets_none(tmp_path):
    assert dry_run(tmp_path, "snowflake", "duckdb").reason == "unsupported"
