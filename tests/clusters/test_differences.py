"""The Differential with Spark and Trino beside the usual engines: what agrees, each cause, and its remedy."""

import duckdb
import pytest

from tests.support.cluster_projects import judged, plane_with, rules_by_model
from tests.support.clusters import connection_keys
from tests.support.planes import by_model, job_of
from tests.support.postgres import own_cluster
from tests.support.projects import plane_file, write_files

pytestmark = pytest.mark.services
SOURCES = plane_file()["sources"]
DAYS = "cast(shipped_on as timestamp) - cast(date '2024-01-01' as timestamp)"
# By rule: the engines that differ from DuckDB over it, an expression that shows it, and that with the remedy.
CAUSES = {
    "integer-division": ("trino", "quantity / 2", "1e0 * quantity / 2"),
    "null-order": ("spark", "rank() over (order by note)", "rank() over (order by note nulls last)"),
    "null-in-concat": ("spark trino", "concat(status, note)", "status || note"),
    "first-or-every-match": ("spark trino", "regexp_replace(status, '[a-z]', '')", "regexp_replace(status, '.$', '')"),
    "cast-cuts": ("spark", "cast(amount as integer)", "cast(round(amount) as integer)"),
    "weekday": (
        "spark trino",
        "extract(dow from shipped_on)",
        "(extract(dow from shipped_on) - extract(dow from date '2024-01-01') + 7) % 7",
    ),
    "logarithm-base": ("spark", "log(id + 1)", "log10(id + 1)"),
    "trim-arguments": ("spark", "rtrim(status, 'd')", "trim(trailing 'd' from status)"),
    "position-before-the-first": ("spark trino", "substring(status, 0, 3)", "substring(status, 1, 3)"),
    "null-in-greatest": (
        "trino",
        "greatest(amount, discount)",
        "greatest(coalesce(amount, discount), coalesce(discount, amount))",
    ),
    "coarse-quotient": ("trino", "abs(amount - avg(amount) over ()) / sum(amount) over ()", "1e0 * amount / 7"),
    "rounded-on-the-way": ("spark", "amount / 7 * 1000", "amount * 1000 / 7"),
    "unsized-decimal": ("spark trino", "cast(amount as decimal)", "cast(amount as decimal(38,10))"),
    "date-difference": ("spark trino", "shipped_on - date '2024-01-01'", f"extract(day from {DAYS})"),
    "missing-part": ("trino", "split_part(status, 'x', 2)", "coalesce(split_part(status, 'x', 2), '')"),
}


@pytest.fixture(scope="module")
def plane(cluster, tmp_path_factory):
    own_cluster()
    engines = {"duckdb": {}, "postgres": {}, cluster: connection_keys(cluster)}
    with plane_with(tmp_path_factory.mktemp("plane"), engines, SOURCES, sample={"rows": 200}) as plane:
        yield plane


def of_orders(expression):
    return f"select id, {expression} as x from raw.orders"


def test_each_cause_is_named_and_its_remedy_agrees(cluster, plane):
    own = {rule.replace("-", "_"): sql for rule, (engines, *sql) in CAUSES.items() if cluster in engines}
    models = {name: of_orders(bad) for name, (bad, _) in own.items()}
    models |= {f"{name}_mended": of_orders(good) for name, (_, good) in own.items()}
    report = judged(plane, models, engines=["duckdb", cluster])
    assert [each.state for each in report.gates] == ["passed", "passed", "passed", "failed"], report.gates
    causes = {name: rules[0] for name, rules in rules_by_model(report.gates[3].findings).items()}
    assert causes == {name: name.replace("_", "-") for name in own}


def test_a_quotient_matches_at_six_places_with_a_note(cluster, plane):
    exact = "cast(amount as decimal(18,6))" if cluster == "trino" else "amount"
    models = {"mean": f"select status, avg({exact}) as m, sum({exact}) / 13 as s from raw.orders group by status"}
    for other in ("duckdb", "postgres"):
        differential = judged(plane, models, engines=[other, cluster]).gates[3]
        assert (differential.state, [each.rule for each in differential.notes]) == ("passed", ["rounded-by-engine"])
        assert "`m` to 6 places" in differential.notes[0].message


def test_of_three_engines_the_one_that_stands_apart_is_named(cluster, plane):
    report = judged(plane, {"m": of_orders("concat(status, note)")}, engines=["duckdb", "postgres", cluster])
    (finding,) = report.gates[3].findings
    assert f"the result on {cluster.title()} is not the one on DuckDB and PostgreSQL" in finding.message


def test_a_rare_form_that_the_lists_do_not_know_is_refused_by_the_engine_itself(cluster, plane):
    models = {"rare": of_orders("is_gift = not is_gift"), "closed": f"{of_orders('1')}; -- the end"}
    report = judged(plane, models, engines=["duckdb", cluster])
    assert rules_by_model(report.gates[3].findings) == {"rare": ["syntax-error"]}


def test_the_cluster_is_left_alone_unless_the_project_names_it(plane):
    (model,) = judged(plane, {"m": of_orders("1")}).gates[3].evidence.models
    assert [each.engine for each in model.engines] == ["duckdb", "postgres"]


def test_structs_and_maps_reach_readers_whole_and_compare_by_their_members(cluster, tmp_path):
    members = "{'n': i, 'at': timestamp '2024-01-01 10:00:00.5', 'of': [i / 4, null], 'b': 'é', 'no': null::int}"
    rows = f"select i::int id, if(i > 0, {members}, null) s, map(['b', 'a'], [i, null]) m from range(3) r(i)"
    duckdb.sql(f"copy ({rows}) to '{tmp_path}/t.parquet'")
    tables = [{"name": "raw.t", "columns": {"id": "integer", "s": None, "m": None}}]
    models = {"first": "select id, s, m from raw.t", "second": "select id, s, m from marts.first"}
    for engines in (
        {"duckdb": {}, cluster: connection_keys(cluster)},
        {cluster: connection_keys(cluster), "duckdb": {}},
    ):
        with plane_with(tmp_path, engines, {"raw": {"files": "."}}) as plane:
            report = judged(plane, models, tables=tables, engines=["duckdb", cluster])
        assert report.gates[3].sentence == "The engines agree on 2 models.", report.gates


def test_declared_tests_run_there_and_fail_for_their_rows(cluster, plane):
    tests = [
        {"not_null": "note"},
        {"accepted_values": {"column": "small", "values": [0, 1]}},
        {"accepted_values": {"column": "word", "values": ["it's"]}},
        {"relationships": {"column": "id", "to": "raw.orders", "field": "id"}},
    ]
    sql = "select id, note, id % 2 as small, 'it' || chr(39) || 's' as word from raw.orders"
    report = judged(plane, {"m": {"sql": sql, "key": ["id"], "tests": tests}}, dialect=cluster)
    outcomes = {each.name.removeprefix("marts.m: "): each.outcome for each in report.gates[2].evidence.tests}
    assert outcomes.pop("not_null note") == "failed"
    assert list(outcomes.values()) == ["passed"] * 5


def test_an_error_is_placed_in_the_authors_text(cluster, plane):
    sql = "select raw.orders.id,\n  o.id as other, no_such(status) as x\nfrom raw.orders join raw.payments o on true"
    (finding,) = judged(plane, {"m": sql.replace("status", "o.method")}, dialect=cluster).gates[2].findings
    assert (finding.rule, finding.line, finding.column) == ("unknown-function", 2, 18)
    assert "redline_" not in finding.message


@pytest.mark.parametrize("cluster", ["spark"], scope="module")
def test_what_only_databricks_knows_is_unchecked_and_the_rest_is_run(plane):
    models = {
        "own": "select id, ai_summarize(note) as x from raw.orders",
        "path": "select id, note:a.b as x from raw.orders",
        "below": "select id from marts.own",
        "plain": "select id from raw.orders",
    }
    outcome = plane.run(job_of(models, dialect="databricks"))
    assert (outcome.dry_run.state, outcome.dry_run.findings, outcome.differential.state) == ("passed", (), "not_run")
    assert {each.name for each in outcome.unchecked} == {"marts.own", "marts.path", "marts.below"}
    assert by_model(outcome.dry_run)["plain"].rows_out > 0
    alone = plane.run(job_of({"own": models["own"]}, dialect="databricks")).dry_run
    assert (alone.state, alone.reason) == ("not_run", "unsupported")
    assert plane.run(job_of({"own": models["own"]}, dialect="spark")).dry_run.state == "failed"
    wrong = {"m": "select cast(status as int) as n from raw.orders"}
    assert plane.run(job_of(wrong, dialect="databricks")).dry_run.state == "failed"


def test_the_search_finds_the_one_row_on_which_a_cast_or_a_division_fails(cluster, tmp_path):
    rows = "select i::int as id, if(i = 40001, 'x', i::varchar) as v, i - 30001 as d from range(50000) r(i)"
    duckdb.sql(f"copy ({rows}) to '{tmp_path}/t.parquet'")
    tables = [{"name": "raw.t", "columns": {"id": "integer", "v": "text", "d": "bigint"}}]
    models = {"cast": "select cast(v as integer) as n from raw.t", "split": "select id / d as n from raw.t"}
    keys = {"sample": {"rows": 100}, "whole": {"rows": 0}}
    with plane_with(tmp_path, {cluster: connection_keys(cluster)}, {"raw": {"files": "."}}, **keys) as plane:
        findings = judged(plane, models, tables=tables, dialect=cluster).gates[2].findings
    assert rules_by_model(findings) == {"cast": ["conversion-error"], "split": ["division-by-zero"]}


def test_what_only_a_real_table_has_is_unchecked(cluster, plane):
    hidden = "_metadata.file_path" if cluster == "spark" else '"$path"'
    models = {"hidden": of_orders(hidden), "earlier": "select id from raw.orders for version as of 7"}
    outcome = plane.run(job_of(models | {"plain": of_orders("1")}, dialect=cluster))
    assert outcome.dry_run.state == "passed"
    assert {(each.name, each.reason) for each in outcome.unchecked} == {(f"marts.{m}", "beyond_engine") for m in models}


def test_two_tables_of_one_name_and_a_cte_of_that_name_stay_apart(cluster, tmp_path):
    for schema, value in (("a", 1), ("b", 20)):
        write_files(tmp_path, {f"{schema}/t.csv": f"n\n{value}\n"})
    tables = [{"name": f"{schema}.t", "columns": {"n": "integer"}} for schema in "ab"]
    models = {
        "both": "select a.t.n + b.t.n as n from a.t cross join b.t",
        "nested": "select n from a.t where not exists (select 1 from b.t where b.t.n = a.t.n and t.n > 0)",
        "aliased": "select t.n from a.t where exists (select 1 from b.t as t where t.n > a.t.n)",
        "shadowed": "with t as (select t.n + 300 as n from t) select t.n + u.n as n from t cross join b.t as u",
    }
    engines, sources = {"duckdb": {}, cluster: connection_keys(cluster)}, {each: {"files": each} for each in "ab"}
    with plane_with(tmp_path, engines, sources) as plane:
        report = judged(plane, models, tables=tables, engines=["duckdb", cluster], search_path=["a"])
    assert report.gates[3].sentence == "The engines agree on 4 models.", report.gates
    assert [each.rows_out for each in report.gates[2].evidence.models] == [1] * 4


def test_sparks_conf_and_setup_are_those_of_production(tmp_path):
    (tmp_path / "setup.sql").write_text("-- a; b\ncreate temporary function net(x int) returns int return x;")
    keys = connection_keys("spark") | {"conf": {"spark.sql.ansi.enabled": False}, "setup": "setup.sql"}
    models = {"lenient": of_orders("cast(status as int)"), "own": of_orders("net(quantity)")}
    with plane_with(tmp_path, {"duckdb": {}, "spark": keys}, SOURCES) as plane:
        assert judged(plane, models, dialect="spark", functions=["net"]).gates[2].state == "passed"
        small = {"m": of_orders("cast(0.00000001 as decimal(12,10))")}
        assert judged(plane, small, engines=["duckdb", "spark"]).gates[3].state == "passed"


def test_valid_forms_of_its_own_run_and_an_error_in_a_subquery_is_the_sqls(cluster, plane):
    sample = "tablesample (100 percent) repeatable (1)" if cluster == "spark" else "tablesample bernoulli (100)"
    models = {
        "sampled": f"select orders.id from raw.orders {sample} where orders.id > 0",
        "named": "select status as Relation, id from raw.orders",
        "inner": "select (select cast(max(status) as integer) from raw.orders) as x",
    }
    models |= {"sketch": "select approx_set(id) as h from raw.orders"} if cluster == "trino" else {}
    dry_run = judged(plane, models, dialect=cluster).gates[2]
    assert rules_by_model(dry_run.findings) == {"inner": ["conversion-error"]}
