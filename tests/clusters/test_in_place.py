"""Spark and Trino as sources, and builds that run on all the data where it lies."""

import json

import pyarrow.parquet as pq
import pytest

from gates.common.serial import to_json
from gates.plane.engines.session import Session
from gates.plane.sources.extract import Demand
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column
from tests.support.cluster_projects import judged, plane_with
from tests.support.clusters import connection_keys, execute, numbered, stored_table
from tests.support.processes import run_rl
from tests.support.projects import write_files

pytestmark = pytest.mark.services
MARKER = "s3cr3t"
CATALOG = [
    {"name": "raw.orders", "columns": {"id": "bigint", "customer": "bigint", "amount": "decimal(9,2)", "note": "text"}},
    {"name": "raw.parcels", "columns": {"id": "bigint"}},
]
STG = "select o.id, o.customer, o.amount, o.note from raw.orders o"
BASE = {
    "stg": {"sql": STG, "key": ["id"]},
    "spend": "select customer, sum(amount) as total, avg(1e0 * amount) as mean from marts.stg group by customer",
    "plain": "select id, amount, note from marts.stg",
    "notes": "select distinct note from marts.stg",
    "longest": "select max(length(note)) as n from marts.notes",
}
EDITS = {
    "values": STG.replace("o.amount", "nullif(o.amount + case when o.id % 3 = 0 then 1 else 0 end, 2.5) as amount"),
    "filter": f"{STG} where o.id % 7 > 0",
    "fan_out": f"{STG} left join raw.parcels p on p.id = o.id",
    "reader": STG.replace("o.amount", "o.note as amount"),
    "late_row": STG.replace("o.customer", "o.customer + 0 * (1 / (o.id - 2777)) as customer"),
}


@pytest.fixture(scope="module")
def source(cluster):
    text = "string" if cluster == "spark" else "varchar"
    columns = "i as id, i % 50 as customer, cast(i % 9 + 0.5 as decimal(9,2)) as amount"
    columns += f", '{MARKER}' || cast(i as {text}) as note"
    stored_table(cluster, "shop", "parcels", f"select i as id from {numbered(cluster, 3000)} union all select 2333")
    return stored_table(cluster, "shop", "orders", f"select {columns} from {numbered(cluster, 3000)}")


@pytest.fixture(scope="module")
def planes(cluster, source, tmp_path_factory):
    """One that builds in place, and one that copies all the rows."""

    def plane(in_place):
        engines = {cluster: connection_keys(cluster) | {"in_place": in_place}}
        limits = {"model_seconds": 120}
        return plane_with(
            tmp_path_factory.mktemp("plane"), engines, {"raw": source}, sample={"rows": 50}, limits=limits
        )

    with plane(True) as there, plane(False) as here:
        yield there, here


def changed(plane, cluster, sql):
    return judged(plane, BASE | {"stg": BASE["stg"] | {"sql": sql}}, BASE, CATALOG, dialect=cluster)


@pytest.mark.parametrize("edit", ["values", "filter", "fan_out"])
def test_in_place_gives_the_counts_and_tests_of_a_copy_and_fetches_no_row(cluster, planes, edit, monkeypatch):
    largest, run = [0], Session.run

    def watched(*arguments):
        result = run(*arguments)
        largest.append(result.rows.num_rows)
        return result

    copied = changed(planes[1], cluster, EDITS[edit])
    monkeypatch.setattr(Session, "run", watched)
    there = changed(planes[0], cluster, EDITS[edit])
    dry_run = there.gates[2]
    assert (dry_run.state, dry_run.evidence.whole) == ("failed" if edit == "fan_out" else "passed", True)
    assert "in place" in dry_run.sentence and max(largest) < 200
    assert there.impact.before_after == copied.impact.before_after
    assert len(there.impact.before_after) >= 3 and there.impact.before_after[0].rows_before == 3000
    assert dry_run.evidence.tests == copied.gates[2].evidence.tests
    assert dry_run.evidence.readers == copied.gates[2].evidence.readers
    assert MARKER not in json.dumps(to_json(there))


def test_in_place_a_reader_that_breaks_and_a_row_that_fails_are_blamed(cluster, planes):
    for edit, model in (("reader", "marts.spend"), ("late_row", "marts.stg")):
        report = changed(planes[0], cluster, EDITS[edit])
        assert (report.gates[2].state, {each.model for each in report.gates[2].findings}) == ("failed", {model})
        assert MARKER not in json.dumps(to_json(report))


def test_an_input_from_elsewhere_keeps_the_build_on_the_plane(cluster, source, tmp_path):
    (tmp_path / "rates.csv").write_text("id\n1\n")
    engines = {cluster: connection_keys(cluster) | {"in_place": True}}
    model = {"m": {"sql": "select o.id from raw.orders o join own.rates r on r.id = o.id", "key": ["id"]}}
    with plane_with(tmp_path, engines, {"raw": source, "own": {"files": "."}}) as plane:
        tables = [*CATALOG, {"name": "own.rates", "columns": {"id": "integer"}}]
        dry_run = judged(plane, model, tables=tables, dialect=cluster).gates[2]
    assert (dry_run.state, "in place" in dry_run.sentence) == ("passed", False)


def test_a_large_table_is_sampled_from_all_over_by_the_cluster(cluster, tmp_path):
    keys = stored_table(cluster, "large", "a", f"select i as id, i % 3 as kind from {numbered(cluster, 200_000)}")
    stored_table(cluster, "large", "b", f"select cast(i as integer) as id from {numbered(cluster, 200_000)}")
    with source_for("raw", SourceSettings.model_validate(keys), tmp_path) as opened:
        taken = {}
        for table in opened.tables():
            (file,) = opened.extract(table, Demand((Column("id"),), 20_000, tmp_path)).files
            taken[table] = set(pq.read_table(file)["id"].to_pylist())
        assert [opened.count("a", (), most, float("inf")) for most in (7, 2**56)] == [7, 200_000]
    assert len(taken["a"]) == 20_000 and max(taken["a"]) > 150_000
    assert len(taken["a"] & taken["b"]) > 18_000


def test_rl_init_and_the_doctor_read_the_source_and_its_types(cluster, tmp_path):
    nested = "array(1) as a, named_struct('k', 1) as s, map('k', 1.5) as m, x'00' as b"
    if cluster == "trino":
        nested = "array[1] as a, cast(row(1) as row(k integer)) as s, map(array['k'], array[1.5]) as m, x'00' as b"
    keys = stored_table(cluster, "typed", "t", f"select timestamp '2024-01-01 10:00:00.123' as seen, {nested}")
    plane = {"engines": {cluster: connection_keys(cluster)}, "sources": {"raw": keys}}
    write_files(tmp_path, {"plane.yml": plane, "sql/m.sql": "select seen, s.k, b, a, m from raw.t"})
    assert run_rl("init", "--dialect", cluster, "--sql", "sql", cwd=tmp_path).returncode == 0
    assert "seen: timestamp\n" in (tmp_path / "catalog/raw.yml").read_text()
    checked = run_rl("check", "--all", cwd=tmp_path)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    said = run_rl("doctor", cwd=tmp_path).stdout
    assert f"{cluster} {execute(cluster, 'select version()')[0][0].split()[0]}" in said and "has 1 table" in said


def test_in_place_a_change_in_a_floats_last_digits_still_reaches_the_tests_below(cluster, planes):
    def models(seconds):
        reader = {"sql": "select seconds from marts.events", "tests": [{"unique": "seconds"}]}
        return {"events": f"select 1704067200e0 + {seconds} as seconds from raw.orders", "below": reader}

    report = judged(planes[0], models("greatest(id, 1)"), models("id"), CATALOG, dialect=cluster)
    assert [each.rule for each in report.gates[2].findings] == ["test-failed"]
    assert report.impact.before_after[0].rows_removed == 1
