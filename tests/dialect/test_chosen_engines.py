"""`engines` in redline.yml, and the dialects of clusters and warehouses, as far as they need no cluster."""

from itertools import combinations

import pytest

from gates.dialect.allowed.entries import entries
from gates.judging.chain import judge
from gates.profiles import engine_names, portable_for, profile_of
from gates.project.proposal import Request
from gates.sql.parse import parse
from tests.support.dialect import findings, rules
from tests.support.impact import assessed
from tests.support.planes import open_plane
from tests.support.postgres import needs_postgres
from tests.support.projects import shop_project, shop_tree
from tests.support.sql_engines import as_query, runs

SPARK, TRINO = portable_for(["duckdb", "spark"]), portable_for(["duckdb", "trino"])
PAIRS = [pair for pair in combinations(engine_names(), 2) if portable_for(pair) != "portable"]


@pytest.mark.parametrize(
    ("settings", "dialect"),
    [
        ({"engines": ["postgres", "duckdb"]}, "portable"),
        ({"engines": ["spark", "duckdb", "spark"]}, "portable (duckdb, spark)"),
        ({"engines": ["trino"]}, "trino"),
        ({"dialect": "spark", "engines": ["spark"]}, "spark"),
        ({"dialect": "bigquery"}, "bigquery"),
    ],
)
def test_the_dialect_follows_from_the_engines(settings, dialect):
    project = shop_project(**settings)
    assert (project.settings.dialect, project.unreadable) == (dialect, ())


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"engines": ["flink"]}, "Unknown engine"), ({"dialect": "duckdb", "engines": ["spark"]}, "goes with portable")],
)
def test_engines_that_cannot_be_are_refused(settings, said):
    assert said in shop_project(**settings).unreadable[0].message


@pytest.mark.parametrize(
    ("dialect", "expression", "said", "instead"),
    [
        (SPARK, "cast(i as text)", "Spark refuses it", "Write string."),
        (SPARK, "cast(i as varchar)", "needs a size", "Write string."),
        (TRINO, "cast(i as text)", "Trino refuses it", "Write varchar."),
        (portable_for(["spark", "trino"]), "cast(i as text)", "is not in", "Write varchar(1000)."),
        (SPARK, "cast(i as double precision)", "Spark refuses it", "Write double."),
        (SPARK, "strpos(s, 'a')", "Spark refuses it", "Write position('a' IN s)."),
        (TRINO, "left(s, 2)", "Trino refuses it", "Write substr(s, 1, 2)."),
        (TRINO, "ifnull(i, 0)", "Trino refuses it", "COALESCE(i, 0)"),
        (TRINO, "i::bigint", "Trino refuses it", "CAST"),
        (SPARK, "s ~ 'a'", "Spark refuses it", "LIKE"),
        (SPARK, '"s"', "Spark reads it as text", "without quotes"),
        (SPARK, "now()", "The clock differs", "current_date"),
    ],
)
def test_what_one_engine_lacks_is_refused_with_what_to_write(dialect, expression, said, instead):
    (finding,) = findings(as_query(expression), dialect)
    assert said in finding.message and finding.instead and instead in finding.instead, finding


@pytest.mark.parametrize(
    "sql",
    ["ifnull(i, 0)", "cast(i as string)", "try_cast(s as double)", "select s, count(*) as n from t group by all"],
)
def test_what_both_take_is_allowed_though_postgres_lacks_it(sql):
    assert (rules(as_query(sql), SPARK), bool(rules(as_query(sql)))) == ([], True)


def test_words_in_strings_and_comments_are_no_syntax():
    assert (
        rules("select 'a::b ilike \"c\"' as x -- distinct \\ on\nfrom t /* array[1] */", portable_for(engine_names()))
        == []
    )


@needs_postgres
@pytest.mark.parametrize("key", entries("usual"))
def test_usual_syntax_is_refused_exactly_for_the_engines_that_lack_it(key):
    entry = entries("usual")[key]
    sql = as_query(entry.example)
    assert runs("portable", sql) and rules(sql) == []
    for other in ("spark", "trino"):
        told = [each.instead for each in findings(sql, portable_for(["duckdb", other]))]
        assert (entry.instead in told) == (other not in entry.dialects)


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_syntax_that_two_engines_share_is_read_as_their_own_parsers_read_it(pair):
    for entry in (*entries("constructs").values(), *entries("operators").values()):
        if not findings(sql := as_query(entry.example), portable_for(pair)):
            assert set(pair) <= set(entry.dialects), sql
            ours, theirs = (parse(sql, each).tree for each in (portable_for(pair), min(pair, key="spark".__eq__)))
            assert [type(node) for node in ours.walk()] == [type(node) for node in theirs.walk()], sql


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_no_proof_rests_on_where_nulls_sort_unless_the_engines_and_the_parser_agree(pair):
    semantics = profile_of(portable_for(pair)).semantics
    assert (semantics.nulls_descending, semantics.nulls_ascending) == (None, None if "spark" in pair else "last")


def test_a_plane_without_the_cluster_leaves_its_sql_unchecked_and_says_so(tmp_path):
    def check(**settings):
        return judge(Request(shop_tree({"m": "select id from raw.orders"}, **settings), shop_tree(**settings)), plane)

    with open_plane(tmp_path, "duckdb") as plane:
        own, shared = check(dialect="spark"), check(engines=["duckdb", "spark"])
    assert (own.gates[2].state, own.gates[2].reason, own.verdict.exit_code) == ("not_run", "unsupported", 2)
    assert [(each.reason, each.name) for each in shared.unchecked] == [("engine_missing", "marts.m")]


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "redshift", "spark", "trino", None])
def test_tests_and_semantic_models_are_written_in_the_dialect(dialect):
    tests = [{"accepted_values": {"column": "status", "values": ["it's", "paid"]}}, {"not_null": "status"}]
    model = {"m": {"sql": "select id, status from raw.orders", "key": ["id"], "tests": tests}}
    semantic = {"name": "orders", "table": "marts.m", "dimensions": {"state": "status"}, "measures": {"n": "count(*)"}}
    settings = {"dialect": dialect} if dialect else {"engines": list(engine_names())}
    head = shop_tree(model, {"semantic/orders.yml": semantic}, **settings)
    report = judge(Request(head, shop_tree(**settings)), None)
    assert [(each.state, each.findings) for each in report.gates[:2]] == [("passed", ())] * 2
    assert len(report.items) >= 2


def _of_orders(expression):
    return f"select id, {expression} as x from raw.orders"


LATE = "'2024-01-01 23:59:59.999999'"
INSIDE = "select id, {} as x from (select *, {} as k from raw.orders) as o"
# Each pair gives other results on the engine that it names.
NOT_THE_SAME = [
    ("trino", _of_orders(f"timestamp {LATE}"), _of_orders(f"cast({LATE} as timestamp)")),
    ("spark", _of_orders("amount / 7"), INSIDE.format("amount / k", "7")),
    ("spark", _of_orders("amount / 7"), "select id, amount / k as x from raw.orders cross join (select 7 as k) as p"),
    ("spark", _of_orders("amount / -7"), _of_orders("amount / -(7)")),
    ("spark", _of_orders("amount / 7"), _of_orders("amount / +7")),
    ("spark", "select id from raw.orders\nwhere id > 1", "select id from raw.orders -- C:\\\nwhere id > 1"),
    ("trino", "select id from raw.orders", "select id from raw.orders /* a /* b */ where id > 1 -- */"),
    *(
        (engine, *(f"select -id as id from raw.orders order by {key} + 0 limit 1" for key in ("id", "orders.id")))
        for engine in ("spark", "trino")
    ),
    *(
        (engine, _of_orders("try(100 % quantity)"), INSIDE.format("try(k)", "100 % quantity"))
        for engine in ("trino", "duckdb")
    ),
]


@pytest.mark.parametrize(("engine", "before", "after"), NOT_THE_SAME)
def test_no_proof_rests_on_a_rule_that_the_engine_lacks(engine, before, after):
    for engines in ([engine], ["duckdb", engine]):
        changes = assessed({"m": before}, {"m": after}, engines=engines).impact.changes
        assert any(each.breaking for each in changes), engines


@pytest.mark.parametrize("engines", [["spark"], ["trino"], ["duckdb", "spark", "trino"]], ids="-".join)
def test_a_plain_refactor_is_still_proven(engines):
    before, after = _of_orders("amount / 7 + 1"), INSIDE.format("k + 1", "amount / 7")
    assert not any(each.breaking for each in assessed({"m": before}, {"m": after}, engines=engines).impact.changes)
