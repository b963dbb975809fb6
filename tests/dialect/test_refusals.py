"""Each refusal has its exact place, and says what to write."""

import re
from pathlib import Path

import pytest

from gates.dialect.check import MAX_FINDINGS, is_well_formed
from gates.dialect.reference import reference
from gates.dialect.rule import GRAMMAR_DIALECTS
from gates.dialect.rules import RULES
from tests.support.dialect import findings, rules
from tests.support.projects import cases

WAREHOUSES = ("snowflake", "bigquery", "redshift", "databricks")
# «…» marks each construct that is refused; after it come words that the advice must hold.
HABITS = [
    ("select «top 5» i, «isnull(s, 'x')» as s from t", "LIMIT", "COALESCE(s, 'x')"),
    ("select i from «[dbo]».«[t]» «with (nolock)»", "double quotes", "double quotes", "Remove"),
    ("select «`a b`», «safe_divide(i + 1, d)» as r from t", "double quotes", "(i + 1) * 1.0 / NULLIF(d, 0)"),
    ("select «dateadd(day, -7, dt)» as x from t", "dt + (-7) * INTERVAL '1 day'"),
    ("select «date_add(dt, «interval 1 day»)» as x from t", "INTERVAL", "INTERVAL '1 day'"),
    ("select «iff(b, 1, 0)» as x from t «qualify» «rand()» > 1", "CASE WHEN b THEN 1 ELSE 0", "subquery", "md5"),
    ("select j«:customer».id::«string» as x from t", "->>", "text"),
    ("select cast(i as «number(10, 2)») as x, cast(s as «varchar(max)») as y from t", "decimal(10, 2)", "no size"),
    ("select «group_concat(s order by s «separator» ',')» as x from t", "string_agg", "string_agg"),
    ("select «listagg(s, ',')» within group (order by s) as x from t", "string_agg(s, ','"),
    ("select i from t order by i «limit 5, 10»", "OFFSET"),
    ("select «date_trunc(ts, month)» as x, extract(«dayofweek» from ts) as y from t", "date_trunc('month'", "dow"),
    ("select i «# a note»\nfrom t where i = «@id» or i=«?» or i = «$1» or s = «%s»", "--", *["value"] * 4),
    ("«{{ config(a=1) }}»\nselect i from t «{% if x %}»where b«{% endif %}»", *["overlay"] * 3),
    ("select i «year» from t", "AS year"),
    ("select «order» from t", '"order"'),
    ("select «at» from t", '"at"'),
    ("select i from «(select i from t)»", "AS s"),
    ("select t.i from t «left join t u» where b", "ON or USING"),
    ("select i from t group by i «where» b", "in this order"),
    ("select i from t where i«!=-»1", "!= -"),
    ("select i«\xa0»from t", "plain space"),
    ("select 'a«\0»b' as x", "Remove"),
    ("select «coalesc(i, 1)» as x from t", "coalesce"),
    ("select «lpad(s, 5)» as x from t", "lpad(s, 5, ' ')"),
    ("select 'größe 😀' as a,\r\n  «nvl(s, '')» as b from t", "COALESCE(s, '')"),
    (
        "select i,«,» «nvl(s, '')» as b, abs(1 +«)» as c from t where «len(s)» > 1",
        "comma",
        "COALESCE",
        "expr",
        "length",
    ),
    ("select i from t where b and «(»i = 1", "Close"),
    ("select i from t where s = «'»open", "Close"),
    ("«create view v as» select «now()» as x", "SELECT", "current_date"),
    ("select timestamp «'now'» as x, «current_timestamp» as y", "current_date", "current_date"),
    ("select * from (select s, «count(*)» from t group by s) as u", "AS"),
    ("with c as (select «1», 2 as b) select c.* from c, (select 3) as u", "AS"),
    ("with t as (select «-i» from t), u as (select * from t) select * from u", "AS"),
    ("with a as (select 1 as x) «b» as (select 2 as y) select * from a", "comma"),
    ("select a[«offset(0)»] as x from t where i «in unnest(a)» or s like «any ('a', 'b')»", "from 1", "ANY", "OR"),
    ("select «convert(varchar(10), dt, 120)» as x from t", "CAST"),
    ("select «i::text» from t «qualify» b", "AS", "subquery"),
    ("select 1 as x from t where exists (select 1 from (select i from t «limit 1») as u where i = 1)", "ORDER BY"),
    ("select i from (select i from t order by i) as u «offset 5»", "ORDER BY"),
    ("select i from t «fetch first 2 rows only»", "ORDER BY"),
    ("select i from t «sample (10)»", "key"),
]


def marks(marked):
    text, opened, spans = "", [], []
    for character in marked:
        if character == "«":
            opened.append(len(text))
        elif character == "»":
            spans.append((opened.pop(), len(text)))
        else:
            text += character
    return text, sorted(spans)


def place(text, offset):
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


@pytest.mark.parametrize("case", HABITS, ids=lambda case: ascii(case[0][:60]))
def test_every_refusal_has_its_place_and_its_remedy(case):
    text, spans = marks(case[0])
    found = findings(text)
    places = [((each.line, each.column), (each.end_line, each.end_column)) for each in found]
    assert places == [(place(text, start), place(text, end)) for start, end in spans]
    for finding, advice in zip(found, case[1:], strict=True):
        assert advice in finding.instead
        assert finding.model == "marts.m"


@pytest.mark.parametrize("name", cases("dialect"))
def test_the_sample_cases(name):
    text, spans = marks(cases("dialect")[name]["sql"])
    found = [(each.line, each.column) for each in findings(text)]
    assert len(found) == len(spans)
    assert all(place(text, start) <= at <= place(text, end) for at, (start, end) in zip(found, spans, strict=True))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_examples_of_a_rule(rule):
    for dialect in rule.dialects or (*GRAMMAR_DIALECTS, *WAREHOUSES):
        assert rules(rule.good, dialect) == []
    assert rules(rule.bad, rule.examples_in) == [rule.name]
    if rule.dialects is None and rule.name != "syntax":
        for dialect in ("duckdb", "postgres", *WAREHOUSES):
            assert rule.name in rules(rule.bad, dialect), dialect


def test_the_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/dialect.md").read_text() == reference()


@pytest.mark.parametrize(
    "sql",
    [
        "select x from (select count(*), 1 as x from t) as u",
        "select * from (select count(*) from t) as u(n)",
        "with c(n) as (select count(*) from t) select * from c",
        "select i from t union all select count(*) from t",
        "select distinct(i) from t",
        "select i from t where not exists (select 1 from t limit 1) limit 0",
        "select '{{1,2},{3,4}}' as a, '@b :c ? $1' as d",
        "select i from pg_payments",
        "select interval, interval + 1 as next, lock, insert from t",
        "select s from t group by s having exists (select 1 from t as u where u.i = max(t.i))",
    ],
)
def test_what_only_looks_wrong_is_allowed(sql):
    assert findings(sql) == ()


@pytest.mark.parametrize(
    ("dialect", "sql", "rule"),
    [
        ("duckdb", 'select * from "data/orders.csv"', "no-files"),
        ("duckdb", "select * from orders.parquet", "no-files"),
        ("duckdb", "select * from main.\"READ_CSV\"('a')", "no-files"),
        ("duckdb", "select 'HOME'.getenv() as x", "no-system"),
        ("duckdb", "from query('select 1')", "no-system"),
        ("duckdb", "select exists (select * from t)", "named-outputs"),
        ("duckdb", "from duckdb_tables", "no-system"),
        ("duckdb", "from (describe t)", "syntax"),
        ("postgres", "select ('a'::text).pg_read_file as x", "no-files"),
        ("postgres", "select pg_catalog.current_setting('port') as x", "no-system"),
        ("postgres", 'select U&"pg\\005fsleep"(1) as x', "allowed-functions"),
        ("postgres", "select 't'::regclass as x", "allowed-types"),
        ("postgres", "table pg_shadow", "no-system"),
        ("postgres", "select 1 as x {# , pg_sleep(1) #}", "no-templates"),
        ("postgres", "select i from t for key share", "read-only"),
        ("snowflake", "select $1 as a from @stage/file.csv", "no-files"),
        ("snowflake", "select a from snowflake.account_usage.users", "no-system"),
        ("snowflake", "select system$wait(1) as a", "no-system"),
        ("snowflake", "select $region as a", "no-parameters"),
        ("snowflake", "select a from t for update", "read-only"),
        ("bigquery", "select a from `p.d.INFORMATION_SCHEMA.TABLES`", "no-system"),
        ("bigquery", "select a from external_query('c', 'select 1')", "no-files"),
        ("bigquery", "select a from t where b = @b", "no-parameters"),
        ("bigquery", "merge into t using u on true when matched then delete", "read-only"),
        ("databricks", "select a from parquet.`/data/a`", "no-files"),
        ("databricks", "select a from system.access.audit", "no-system"),
        ("redshift", "select a from stl_query", "no-system"),
        ("redshift", "select a from t where", "syntax"),
    ],
)
def test_the_rules_of_every_dialect_hold_whatever_is_declared(dialect, sql, rule):
    declared = [word.lower() for word in re.findall(r"[\w$]+", sql)]
    assert rule in rules(sql, dialect, declared)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "select iff(b, j:k::string, null) as a, current_timestamp() as n from d.s.t qualify b limit 5"),
        ("snowflake", "select $1 as a from (values (1))"),
        ("bigquery", "select * except (a), safe_cast(b as int64) as c from `my-project.d.t`, unnest(x) as y"),
        ("redshift", "select top 5 getdate() as a, b::text from d.s.t"),
        ("databricks", "select a, b from `c`.`s`.`t` lateral view explode(x) e as b"),
    ],
)
def test_a_warehouse_keeps_its_own_sql(dialect, sql):
    assert findings(sql, dialect) == ()


def test_declared_functions():
    sql = "select mask(s) as a, util.slug(s, 1) as b, my_agg(i) over () as c from t"
    assert rules(sql) == ["allowed-functions"] * 3
    assert rules(sql, functions=["mask", "util.slug", "my_agg"]) == []
    assert rules("select random() as r, now() as n", functions=["random", "now"]) == ["no-random", "no-clock"]


def test_refusals_past_the_cap_are_counted_as_one():
    found = findings("select " + ", ".join(["nvl(i, 1) as x"] * 600) + " from t")
    assert (len(found), found[-1].rule) == (MAX_FINDINGS + 1, "limits")


def test_a_well_formed_query_need_not_be_allowed():
    assert is_well_formed("select ifnull(i, 0) from t", "portable")
    assert not is_well_formed("select i,, s from t", "portable")
    assert not is_well_formed("select i {# x #} from t", "postgres")
