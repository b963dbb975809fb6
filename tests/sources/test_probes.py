"""PostgreSQL is asked for the rows that the SQL names, so a long table is not copied for them."""

import gc
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from gates.plane.sampling.sampler import Sampler
from gates.plane.sources import postgres_probes
from gates.plane.sources.base import Source
from gates.plane.sources.postgres import PostgresSource
from tests.support.postgres import database_with, needs_postgres
from tests.support.sampling import draw, job_for, plane_file, results, table

pytestmark = needs_postgres

CAP, FIRST = 50, 400
ORDERS = {
    "id": "bigint",
    "customer_id": "integer",
    "code": "text",
    "day": "date",
    "placed": "timestamptz",
    "amount": "decimal(12,2)",
    "level": "text",
    "token": "uuid",
}
TABLES = [
    table("raw.orders", ORDERS),
    table("raw.seen", ORDERS),
    table("raw.customers", {"id": "integer", "name": "text", "region": "integer"}),
    table("raw.regions", {"id": "integer", "name": "text"}),
    table("raw.twins", {"n": "integer"}),
]
ODD = "it's 100% \\ {odd}\"; drop table orders; --"


@pytest.fixture(scope="module")
def url():
    return database_with(f"""
        create type level as enum ('low', 'rare');
        create table orders as select n::bigint as id, 20001 - n as customer_id,
            case n when 17777 then $${ODD}$$ else 'k' || lpad(n::text, 5, '0') end as code,
            date '1970-01-01' + n as day, timestamptz '2024-01-01 00:00Z' + n * interval '1 minute' as placed,
            (n / 100.0)::numeric(12,2) as amount, (case n when 17777 then 'rare' else 'low' end)::level as level,
            lpad(n::text, 32, '0')::uuid as token
        from generate_series(1, 20000) n;
        alter table orders add primary key (id);
        create view seen as table orders;
        create table customers as select n as id, 'c' || n as name, (n = 2224)::integer as region
        from generate_series(1, 20000) n;
        create table regions as values (0, 'near'), (1, 'far');
        alter table regions rename column1 to id; alter table regions rename column2 to name;
        create table twins as select n / 3 as n from generate_series(3, 20000) n
    """)


@pytest.fixture
def sent(monkeypatch):
    """The query behind each row that is copied."""
    monkeypatch.setattr(Source, "first_rows", FIRST)
    queries, stream = [], PostgresSource._stream

    def counting(self, asked):
        for query in asked:
            for row in stream(self, [query]):
                queries.append(query.as_string())
                yield row

    monkeypatch.setattr(PostgresSource, "_stream", counting)
    return queries


def drawn(tmp_path, url, sql, before=None, **upstream):
    upstream = {f"marts.{name}": each for name, each in upstream.items()}
    job = job_for(TABLES, upstream | {"marts.m": sql}, unchanged=upstream)
    job = replace(job, before=job_for(TABLES, {"marts.m": before}).models if before else ())
    sample = draw(tmp_path, job, {"raw": {"postgres": url}}, sample={"rows": CAP})
    assert not any(each.is_whole for name, each in sample.tables.items() if name != "raw.regions")
    return sorted(results(sample, job)["marts.m"]), sample


@pytest.mark.parametrize(
    "condition",
    [
        "id = 17777",
        "17777 = id and id = '17777'",
        "id in (-1, 17777)",
        "id between 17777 and 17777.5",
        "id = -5 or (customer_id = 2224 and id > 3)",
        "amount > 177.76 and 177.78 > amount",
        "day = date '2018-09-03'",
        "day > '2018-09-02' and day < date '2018-08-04' + interval '1' month",
        "placed = timestamptz '2024-01-13 10:17:00+02:00'",
        "code = '" + ODD.replace("'", "''") + "'",
        "code > 'i' and code < 'j'",
        "level in ('rare', 'no label')",
        "token = '00000000-0000-0000-0000-000000017777'",
    ],
)
def test_a_row_is_found_by_its_key_or_range(tmp_path, url, sent, condition):
    assert drawn(tmp_path, url, f"select id from orders where {condition}")[0] == [(17777,)]
    assert len(sent) == CAP + 2


@pytest.mark.parametrize(
    ("sql", "wanted", "tables"),
    [
        ("with o as (select id as k, code from orders) select k from o where k = 17777", [(17777,)], 1),
        ("select k from marts.staged where k = 2224", [(2224,)], 1),
        ("select id from seen where id = 17777", [(17777,)], 1),
        ("select n, c from (select n, count(*) as c from twins group by n) t where n = 5926", [(5926, 3)], 1),
        ("select n from twins where n = 1 union all select n from twins where n <= 1", [(1,)] * 6, 1),
        (
            "select c.name from orders o left join customers c on c.id = o.customer_id where o.id = 17777",
            [("c2224",)],
            2,
        ),
        ("select id from orders where customer_id in (select id from customers where name = 'c2224')", [(17777,)], 2),
        (
            "select o.id from regions r join customers c on c.region = r.id join orders o on o.customer_id = c.id "
            "where r.name = 'far'",
            [(17777,)],
            2,
        ),
        ("select id from orders where id = -1", [], 1),
    ],
)
def test_it_is_followed_through_queries_and_joins(tmp_path, url, sent, sql, wanted, tables):
    staged = "select cast(customer_id as bigint) as k, upper(code) as code from orders"
    assert drawn(tmp_path, url, sql, **{"staged": staged} if "staged" in sql else {})[0] == wanted
    assert len(sent) <= (tables + ("seen" in sql)) * (CAP + 10)


def test_the_old_sql_gets_its_row_too_and_the_sample_is_the_same_each_time(tmp_path, url, sent):
    sql = "select id from orders where id = {}"
    _, sample = drawn(tmp_path, url, sql.format(17777), before=sql.format(16666))
    assert {16666, 17777} <= set(sample.tables["raw.orders"].rows["id"].to_pylist())
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("analyze")
    _, again = drawn(tmp_path, url, sql.format(17777), before=sql.format(16666))
    assert again.tables["raw.orders"].rows == sample.tables["raw.orders"].rows


@pytest.mark.parametrize(
    "sql",
    [
        "select id from orders where id = 17777 and lower(code) <> 'x'",
        "select id from orders where id = 17777 union select max(id) * 0 + 17777 from orders",
        "select id from (select id from orders group by id having max(1 / amount) > 0) o where id = 17777",
    ],
)
def test_the_copy_keeps_its_length_where_other_rows_matter(tmp_path, url, sent, sql):
    assert drawn(tmp_path, url, sql)[0] == [(17777,)]
    assert len(sent) == FIRST + 1


def test_what_cannot_be_asked_is_read_further_and_never_sent(tmp_path, url, sent):
    assert drawn(tmp_path, url, "select id from orders where id + 1 = 17778")[0] == [(17777,)]
    assert len(sent) > 20_000 and not any("17778" in query for query in set(sent))


def test_a_wide_range_does_not_keep_the_plane_from_reading_further(tmp_path, url, sent):
    assert drawn(tmp_path, url, "select id from orders where id > 5 and id + 1 = 17778")[0] == [(17777,)]


def test_a_table_too_large_to_scan_is_asked_only_through_an_index(tmp_path, url, sent, monkeypatch):
    monkeypatch.setattr(postgres_probes, "SCANNED_BYTES", 0)
    assert drawn(tmp_path, url, "select id from orders where id > 17000 and customer_id = 2224")[0] == [(17777,)]
    assert len(sent) == CAP + 2
    assert drawn(tmp_path, url, "select id from orders where customer_id = 2224")[0] == [(17777,)]
    assert len(sent) > 20_000


def test_keys_are_not_sent_to_another_database(tmp_path, url, sent):
    other = database_with("create table picks as select 17777::bigint as id, 1 as n")
    sql = "select o.id from orders o join far.picks p on p.id = o.id where p.n = 1"
    job = job_for([*TABLES, table("far.picks", {"id": "bigint", "n": "integer"})], {"marts.m": sql})
    sample = draw(tmp_path, job, {"raw": {"postgres": url}, "far": {"postgres": other}}, sample={"rows": CAP})
    assert 17777 in sample.tables["raw.orders"].rows["id"].to_pylist()
    assert not any("17777" in query or ("picks" in query and "orders" in query) for query in set(sent))


def test_a_probe_that_is_refused_leaves_the_snapshot_usable(tmp_path, sent):
    options = "encoding 'LATIN1' locale 'C'"
    url = database_with("create table t as select n, 'x' as s from generate_series(1, 3000) n", options)
    job = job_for(
        [table("raw.t", {"n": "integer", "s": "text"})], {"marts.m": "select n from t where s = '日' or n = 2777"}
    )
    assert results(draw(tmp_path, job, {"raw": {"postgres": url}}, sample={"rows": CAP}), job) == {"marts.m": [(2777,)]}


def test_the_copies_go_with_the_draw_and_wait_for_no_garbage_collection(tmp_path, url, sent):
    job = job_for(TABLES, {"marts.m": "select id from orders where id = 17777"})
    with closing(Sampler(plane_file(tmp_path, {"raw": {"postgres": url}}, sample={"rows": CAP}))) as sampler:
        gc.disable()
        try:
            assert sampler.draw(job).tables
            assert list(sampler._scratch.path.rglob("*.parquet")) == []
        finally:
            gc.enable()
