"""Data from PostgreSQL is read as its owner reads it. The source database is the judge."""

import secrets
from dataclasses import replace

import psycopg
import pytest

from gates.plane.engines.interface import Bounds, Opening
from gates.plane.engines.postgres.engine import Postgres
from gates.plane.sources.native import Definition, Locale
from gates.report.gate import State
from tests.support.planes import by_model, open_plane
from tests.support.postgres import database_with, needs_postgres, shared_cluster
from tests.support.sampling import job_for, table

pytestmark = needs_postgres

SOURCE = r"""
create schema raw; create schema kinds; create schema addons;
create extension citext schema addons; create extension hstore; create extension ltree;
create type kinds.level as enum ('low', 'mid', 'high', 'canary', e'it''s 100% \\ odd');
create type public.unused as enum ('a', 'b');
create type public.date as enum ('today');
create domain positive as integer check (value > 0); create domain quantity as positive;
create domain levels as kinds.level[]; create domain email as addons.citext check (value ~ '@');
create type address as (street text collate "en-US-x-icu", l kinds.level, n quantity);
create type span as range (subtype = float8);
create collation blurred (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
create table raw.t (
    id integer primary key, l kinds.level, ls kinds.level[], dl levels, mail addons.citext, em email, ip inet,
    net cidr, mac macaddr, days daterange, weeks datemultirange, s span, ss span_multirange, price money,
    prices money[], flags bit(3), more varbit, at point, boxes box[], n quantity, ns quantity[], home address,
    homes address[], tags hstore, path ltree, words tsvector, doc xml, code char(3), "Odd Name" public.date,
    nick text collate blurred, sorted text collate "en-US-x-icu"
);
insert into raw.t values
    (1, 'high', '{low,high}', '{mid}', 'A@example.com', 'B@example.com', '192.0.2.1', '192.0.2.0/24',
     '08:00:2b:01:02:03', '[2024-01-01,2024-02-01)', '{[2024-01-01,2024-01-08)}', '[1.5,2.5)', '{[1,2)}', 1212.3,
     '{1.5,2}', '101', '1', '(1,2)', '{(1,1),(0,0);(3,3),(2,2)}', 2, '{1,2}', '("a b",mid,3)',
     array['("x, \"y\"",low,1)'::address], 'k=>v', 'a.b', 'cat:1', '<a/>', 'a', 'today', 'ANNA', 'apple'),
    (2, 'low', '{}', null, 'a@EXAMPLE.com', null, '198.51.100.1/24', null, null, 'empty', null, null, null, -1,
     null, '010', '', '(5,5)', null, 5, null, '(,,)', null, '', 'c', '', null, 'abc', null, 'anna', 'Banana');
create table raw.parent (id integer primary key, v text); create table raw.child () inherits (raw.parent);
insert into raw.parent values (1, 'a'); insert into raw.child values (1, 'a');
create table raw.deferred (id integer primary key deferrable, v text);
create table raw.pairs (a integer, b integer, v text, primary key (a, b)); insert into raw.pairs values (1, 1, 'x');
create table raw.plain as select 7 as n, 'x' as word;
create extension earthdistance cascade;
create table raw.places as select ll_to_earth(1, 2) as spot, 1 as n;
create table raw.rows as select p, 'raw.plain'::regclass as named from raw.plain p;
create type shade as enum ('dark'); create cast (text as shade) with inout as implicit;
create table raw.shades as select 'dark'::shade as shade, 'dark' as word;
"""
# Each is tried on the table, and on a model that passes the table on.
CONDITIONS = [
    "l = 'hihg'",
    "upper(l) = 'LOW'",
    "l > 'low'",
    "l < 'canary'",
    "'high' = any(ls)",
    "dl[1] > 'low'",
    "mail = 'a@example.COM'",
    "em = 'b@example.com'",
    "ip << '192.0.2.0/24'",
    "masklen(ip) = 24",
    "net >> ip",
    "mac = '08-00-2B-01-02-03'",
    "days @> date '2024-01-05'",
    "isempty(days)",
    "weeks @> date '2024-01-05'",
    "s @> 2.0::float8",
    "ss @> 1.5::float8",
    "price::numeric = 1212.3",
    "price > 0",
    "prices[1] = '1.50'",
    "flags & b'100' = b'100'",
    "length(more) = 0",
    "at <-> point '(1,2)' < 1",
    "area(boxes[2]) = 1",
    "n + 1 = 3",
    "ns[2] = 2",
    "(n - 2)::quantity > 0",
    "(home).l > 'low'",
    "(home).street < 'B'",
    """(homes[1]).street = 'x, "y"'""",
    "tags -> 'k' = 'v'",
    "path <@ 'a'",
    "words @@ 'cat'",
    "doc is document",
    "octet_length(code) = 3",
    """"Odd Name" = 'today'""",
    "nick = 'Anna'",
    "sorted < 'b'",
    "'a'::unused < 'b'",
    "'c'::unused < 'b'",
]
GROUPINGS = [
    "select id, l, count(*) as n from raw.t group by id",
    "select id, l from raw.t group by l",
    "select id, v from raw.parent group by id",
    "select id, v from raw.deferred group by id",
    "select v from raw.pairs group by a, b",
    "select v from raw.pairs group by a",
]


@pytest.fixture(scope="module")
def source():
    return database_with(SOURCE) + "?options=-csearch_path%3Dpublic,addons"


@pytest.fixture(scope="module")
def icu():
    return database_with(
        "create schema raw; create table raw.t (n integer, s text, j jsonb);"
        """insert into raw.t values (1, 'apple', '"a"'), (2, 'Banana', '"B"'), (3, 'Cherry', '"C"')""",
        "locale_provider icu icu_locale 'en-US'",
    )


@pytest.fixture(scope="module")
def plane(tmp_path_factory, source, icu):
    sources = {"raw": {"postgres": source}, "icu": {"postgres": icu, "schema": "raw"}}
    with open_plane(tmp_path_factory.mktemp("plane"), "duckdb", "postgres", sources=sources) as plane:
        yield plane


def job(models, dialect="postgres", unchanged=(), engines=None, columns=None, **more):
    names = ["t", "parent", "deferred", "pairs", "plain", "places", "rows", "shades", "secured", "through"]
    tables = [table(name, columns) for name in (*(f"raw.{name}" for name in names), "icu.t")]
    named = {f"marts.{name}": sql for name, sql in models.items()}
    made = job_for(tables, named, [f"marts.{name}" for name in unchanged], dialect, **more)
    planned = (
        replace(
            each, model=replace(each.model, engines=engines), names_its_columns="*" not in each.model.statement.text
        )
        for each in made.models
    )
    return replace(made, models=tuple(planned))


def on_source(url, sql):
    with psycopg.connect(url) as connection:
        try:
            return len(connection.execute(sql.encode()).fetchall())
        except psycopg.Error:
            return "fails"


def on_plane(outcome):
    blamed = {"conversion_error", "unknown_function", "invalid_query", "invalid_value", "grouping_error"}
    return {
        name: "fails" if run.error_class in blamed else run.error_class or run.rows_out
        for name, run in by_model(outcome.dry_run).items()
    }


def reasons(outcome):
    return sorted((each.name.removeprefix("marts."), each.reason) for each in outcome.unchecked)


@pytest.mark.parametrize("relation", ["raw.t", "marts.passed"])
def test_every_type_behaves_as_on_the_source(plane, source, relation):
    queries = {f"m{n}": f"select 1 as x from {relation} where {each}" for n, each in enumerate(CONDITIONS)}
    outcome = plane.run(job(queries | {"passed": "select * from raw.t; -- all; of it"}, unchanged=["passed"]))
    expected = {name: on_source(source, sql.replace(relation, "raw.t")) for name, sql in queries.items()}
    assert list(expected.values()).count("fails") == 5
    assert on_plane(outcome) == expected
    assert not outcome.unchecked


def test_no_label_is_reported(plane):
    outcome = plane.run(job({"a": "select l::text::integer as x from raw.t", "b": "select l from raw.t where l = 'x'"}))
    assert on_plane(outcome) == {"a": "fails", "b": "fails"}
    assert "canary" not in repr(outcome) and "high" not in repr(outcome)


def test_a_primary_key_counts_in_group_by_as_on_the_source(plane, source):
    queries = {f"m{n}": sql for n, sql in enumerate(GROUPINGS)}
    assert on_plane(plane.run(job(queries))) == {name: on_source(source, sql) for name, sql in queries.items()}


def test_a_catalog_that_calls_an_enum_text_does_not_hide_a_wrong_label(plane):
    models = {
        "typo": "select id from raw.t where l = 'hihg'",
        "other": "select id || 'x' as x from raw.t where id = 'x'",
    }
    assert on_plane(plane.run(job(models, columns={"id": "text", "l": "text"}))) == {"typo": "fails", "other": 0}


def test_the_databases_collation_holds_for_one_run(plane, icu):
    conditions = ["s < 'b'", "j #>> '{}' < 'b'", "'a' < 'B'", """s collate "C" < 'b'"""]
    queries = {f"m{n}": f"select n from icu.t where {each}" for n, each in enumerate(conditions)}
    outcome = plane.run(job(queries))
    assert on_plane(outcome) == {name: on_source(icu, sql.replace("icu.", "raw.")) for name, sql in queries.items()}
    assert not outcome.unchecked
    assert on_plane(plane.run(job({"m": "select n from raw.plain where 'a' < 'B'"}))) == {"m": 0}


def test_a_missing_locale_is_unchecked_where_text_is_sorted(plane, monkeypatch):
    monkeypatch.setattr("gates.plane.sources.postgres_types._locale", lambda _: Locale("xx_XX.UTF-8", "xx_XX.UTF-8"))
    models = {
        "sorts": "select word from raw.plain where word < 'b'",
        "counts": "select word from raw.plain where n > 0",
        "below": "select max(word) as w from marts.counts",
    }
    outcome = plane.run(job(models))
    assert outcome.dry_run.state is State.PASSED
    assert reasons(outcome) == [("below", "source_collation"), ("sorts", "source_collation")]


def test_a_type_that_the_engine_cannot_have_is_unchecked_and_not_the_authors_fault(plane, source):
    models = {
        "needs": "select n from raw.places where cube_dim(spot) = 3",
        "reader": "select n from marts.needs",
        "selects": "select spot from raw.places",
        "avoids": "select n from raw.places",
        "member": "select (p).n from raw.rows",
        "names": "select named::oid as x from raw.rows",
        "casts": "select 1 as x from raw.shades where shade = word",
    }
    assert all(on_source(source, models[name]) == 1 for name in ("needs", "member", "names"))
    outcome = plane.run(job(models))
    unlike = dict.fromkeys(["needs", "member", "names", "casts"], "unlike_source")
    assert on_plane(outcome) == unlike | {"reader": "input_unavailable", "selects": 1, "avoids": 1}
    assert outcome.dry_run.state is State.COULD_NOT_RUN
    assert reasons(outcome) == sorted((name, "source_type") for name in models if name != "avoids")


def test_the_setup_file_can_supply_an_extension_that_is_not_trusted(tmp_path, source):
    (tmp_path / "setup.sql").write_text("create extension earthdistance cascade")
    keys = {"engines": {"postgres": {"setup": "setup.sql"}}, "sources": {"raw": {"postgres": source}}}
    with open_plane(tmp_path, **keys) as plane:
        outcome = plane.run(job({"m": "select n from raw.places where cube_dim(spot) = 3"}))
    assert (on_plane(outcome), outcome.unchecked) == ({"m": 1}, ())


def test_portable_sql_is_not_blamed_for_what_duckdb_lacks(plane):
    models = {
        "order": "select id from raw.t where l > 'low'",
        "network": "select id from raw.t where ip << '192.0.2.0/24'",
        "total": "select sum(price) as x from raw.t",
        "agrees": "select l from raw.t",
        "domain": "select n + 1 as x from raw.t",
    }
    outcome = plane.run(job(models, "portable"))
    assert on_plane(outcome) == {"order": 1, "network": 1, "total": 1, "agrees": 2, "domain": 2}
    assert outcome.differential.state is State.PASSED and "left 3 uncompared" in outcome.differential.sentence
    assert reasons(outcome) == sorted((name, "source_type") for name in models if name != "domain")
    assert plane.run(job({"m": "select id from raw.t where l = 'hihg'"}, "portable")).dry_run.state is State.FAILED


@pytest.mark.parametrize(
    "sql", ["select l, id / 2 as half from raw.t", "select n / 2 as half from icu.t where s < 'b'"]
)
def test_a_difference_of_the_sqls_own_still_fails(plane, sql):
    assert plane.run(job({"m": sql}, "portable")).differential.state is State.FAILED


def test_duckdbs_order_of_text_is_unchecked_only_where_it_shows(plane):
    models = {"shows": "select s from icu.t where s < 'b'", "agrees": "select s from icu.t order by s"}
    outcome = plane.run(job(models, "portable"))
    assert on_plane(outcome) == {"shows": 1, "agrees": 3}
    assert (outcome.differential.state, reasons(outcome)) == (State.PASSED, [("shows", "source_collation")])


def test_duckdb_alone_never_passes_in_silence(plane):
    models = {
        "typo": "select id from raw.t where l = 'hihg'",
        "total": "select sum(price) as x from raw.t",
        "network": "select id from raw.t where ip << '192.0.2.0/24'",
        "sorts": "select s from icu.t where s < 'b'",
        "wrong": "select cast(word as integer) as x from raw.plain",
    }
    outcome = plane.run(job(models, "portable", engines=("duckdb",)))
    assert on_plane(outcome) == {"typo": 0, "total": 1, "network": "unlike_source", "sorts": 3, "wrong": "fails"}
    assert [name for name, _ in reasons(outcome)] == ["network", "sorts", "total", "typo"]


def test_row_security_is_told_of_and_a_hidden_table_is_not_named(tmp_path):
    login = f"reader_{secrets.token_hex(4)}"
    url = database_with(
        f"create role {login} login; create role {login}_owner; create schema raw;"
        "create table raw.secured as select generate_series(1, 4) as n; create table raw.plain as select 1 as n;"
        "alter table raw.secured enable row level security; create policy few on raw.secured using (n = 1);"
        f"create view raw.through as select n from raw.secured; alter view raw.through owner to {login}_owner;"
        f"grant usage on schema raw to public; grant select on all tables in schema raw to public"
    )
    models = {name: f"select n from raw.{name}" for name in ("secured", "through", "plain")}
    with open_plane(tmp_path, "duckdb", sources={"raw": {"postgres": f"{url}?user={login}"}}) as plane:
        outcome = plane.run(job(models, "portable"))
        models = {"up": "select n from raw.secured", "m": "select n from marts.up"}
        hidden = plane.run(job(models, "portable", ["up"], hidden=frozenset({"raw.secured"})))
    assert on_plane(outcome) == {"secured": 1, "through": 1, "plain": 1}
    assert reasons(outcome) == [("raw.secured", "row_security"), ("raw.through", "row_security")]
    assert reasons(hidden) == [("m", "row_security")] and "secured" not in repr(hidden)


def test_a_domains_check_that_calls_its_owners_code_is_not_copied(tmp_path):
    url = database_with(
        "create schema raw; create function even(n integer) returns boolean immutable return n % 2 = 0;"
        "create domain pair as integer check (even(value)); create table raw.t as select 2::pair as n"
    )
    models = {"reads": "select n + 1 as x from raw.t", "casts": "select cast(n + 1 as pair) as x from raw.t"}
    with open_plane(tmp_path, "postgres", sources={"raw": {"postgres": url}}) as plane:
        outcome = plane.run(job(models))
    assert (on_plane(outcome), reasons(outcome)) == ({"reads": 1, "casts": 1}, [("casts", "source_type")])


def test_two_sources_cannot_share_a_name_for_different_types():
    engine = Postgres(Opening(Bounds(10, 2**28, 10, 2**20), address=shared_cluster().url()))
    one, other = (Definition("type", "public", "e", f"create type public.e as enum ('{label}')") for label in "ab")
    try:
        assert engine.define([one, other, one]).definitions == {other}
    finally:
        engine.close()


def test_an_engine_login_that_is_no_superuser_takes_over_the_same(tmp_path, source, icu):
    login = f"maker_{secrets.token_hex(4)}"
    server = database_with(f"create role {login} login createdb createrole")
    sources = {"raw": {"postgres": source}, "icu": {"postgres": icu, "schema": "raw"}}
    models = {
        "types": "select id from raw.t where mail = 'a@example.com' and l > 'low'",
        "order": "select n from icu.t where s < 'b'",
    }
    with open_plane(tmp_path, engines={"postgres": {"dsn": f"{server}?user={login}"}}, sources=sources) as plane:
        outcome = plane.run(job(models))
    assert on_plane(outcome) == {"types": 1, "order": 1}
    # The database's locale is the other source's.
    assert reasons(outcome) == [("types", "source_collation")]


def test_a_view_that_was_not_read_to_its_end_is_unchecked(tmp_path, monkeypatch):
    monkeypatch.setattr("gates.plane.sources.base.Source.first_rows", 100)
    monkeypatch.setattr("gates.plane.sources.postgres_spread.VIEW_ROWS", 500)
    url = database_with("create view t as select generate_series(1, 501) as n")
    with open_plane(tmp_path, "duckdb", sources={"raw": {"postgres": url}}, sample={"rows": 50}) as plane:
        outcome = plane.run(job({"m": "select n from raw.t"}, "portable"))
    assert reasons(outcome) == [("raw.t", "rows_unread")]
