import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from gates.errors import PlainError
from gates.plane.sampling.blocks import Piece
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.sampler import Sampler
from gates.plane.sampling.scratch import PREFIX, Scratch
from gates.plane.sampling.steps import apply_types
from gates.plane.sources.extract import Demand, Extract
from tests.support.sampling import draw, job_for, job_reading, plane_file, results, table, write_parquet

CAP = 400
TABLES = (
    table("raw.customers", {"id": "bigint", "tier": "text", "tags": "text[]"}),
    table("raw.orders", {"id": "bigint", "customer_id": "bigint", "status": "text", "note": "text"}),
    table("raw.items", {"order_id": "bigint", "line": "bigint", "price": "bigint"}),
    table("raw.tiers", {"tier": "text"}),
)
GOLD = "select id from customers where tier = 'gold'"
LOST = "select * from orders where status = 'lost'"
# Each has rows on the whole data, and none on a plain sample.
NEEDLES = {
    "filter": LOST,
    "join": "select o.id from orders o join customers c on c.id = o.customer_id where c.tier = 'gold'",
    "comma": "select i.price from items i, orders o, customers c "
    "where i.order_id = o.id and o.customer_id = c.id and c.tier = 'gold'",
    "using": "select tier from tiers join customers using (tier) where id % 2 = 1 and tier = 'gold'",
    "outer": f"select o.id from ({GOLD}) g left join orders o on o.customer_id = g.id where o.id is not null",
    "cte": f"with g as ({GOLD}), o as (select * from orders) select o.id from o join g on g.id = o.customer_id",
    "renamed": f"select b from ({GOLD}) g(a) join (select customer_id + 1, id from orders) o(a, b) on o.a = g.a + 1",
    "exists": "select 1 as one from orders o "
    "where exists (select 1 from customers c where c.id = o.customer_id and tier = 'gold')",
    "in_in": f"select price from items where order_id in (select id from orders where customer_id in ({GOLD}))",
    "any": f"select id from orders where customer_id = any ({GOLD})",
    "not_exists": f"select id from ({LOST}) o "
    "where not exists (select 1 from items where order_id = o.id and line > 9)",
    "scalar": f"select price from items i join ({LOST}) o on o.id = i.order_id "
    "where price > (select avg(price) from items j where j.order_id = i.order_id)",
    "having": "select order_id from items group by 1 having sum(price) > 1000 and count(*) = 3",
    "grouped": f"select n from (select order_id, count(*) as n from items group by order_id) i join ({LOST}) o "
    "on o.id = i.order_id where n = 3",
    "window": "select * from (select order_id, row_number() over (partition by order_id order by line) as n "
    f"from items) i where n = 3 and order_id in (select id from ({LOST}) o)",
    "union": f"select * from (select id from ({LOST}) o union all {GOLD}) u join items on order_id = u.id",
    "intersect": f"{GOLD} intersect select customer_id from orders",
    "lateral": f"select p from ({LOST}) o, lateral (select price as p from items where order_id = o.id) i",
    "unnest": "select id from customers, unnest(tags) as t(tag) where tag = 'rare'",
    "recursive": f"with recursive r(id, n) as (select id, 1 from ({GOLD}) g "
    "union all select id, n + 1 from r where n < 3) select r.n from r join orders on customer_id = r.id",
    "branch": "select n from (select sum(case when note = 'odd' then 1 end) as n from orders) s where n > 0",
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_parquet(
        folder / "customers.parquet",
        "select range as id, if(range % 5003 = 1777, 'gold', 'plain') as tier, "
        "[if(range = 7001, 'rare', 'usual')] as tags from range(20000)",
    )
    for part, start in enumerate((0, 30000)):
        write_parquet(
            folder / f"orders/{part}.parquet",
            "select range as id, range * 7919 % 20000 as customer_id, "
            "if(range % 9001 = 4567, 'lost', 'paid') as status, "
            "case range when 41234 then null when 23457 then 'odd' else '' end as note "
            f"from range({start}, {start + 30000})",
        )
    write_parquet(
        folder / "items.parquet",
        "select range % 60000 as order_id, range // 60000 as line, "
        "if(range % 60000 = 31337, 400, 1 + range // 60000) as price from range(180000)",
    )
    write_parquet(folder / "tiers.parquet", "select unnest(['gold', 'plain']) as tier")
    return folder


@pytest.fixture(scope="module")
def sampler(data):
    with closing(Sampler(plane_file(data, sample={"rows": CAP}))) as sampler:
        yield sampler


def models(queries):
    return {f"marts.m_{name}": sql for name, sql in queries.items()}


def test_a_plain_sample_says_so_and_finds_none_of_the_needles(data):
    job = job_for(TABLES, models(NEEDLES))
    sample = draw(data, job, sample={"rows": CAP, "seconds": 0})
    assert sample.plain
    assert [name for name, rows in results(sample, job).items() if rows] == []


@pytest.mark.parametrize("name", NEEDLES)
def test_the_sql_leads_the_sample(sampler, name):
    job = job_for(TABLES, {"marts.m": NEEDLES[name]})
    sample = sampler.draw(job)
    assert results(sample, job)["marts.m"]
    assert not sample.plain


def test_many_models_share_one_bounded_sample_that_is_the_same_cached_or_cold(data, sampler):
    job = job_for(TABLES, models({name: sql for name, sql in NEEDLES.items() if name != "window"}))
    sample = sampler.draw(job)
    assert [name for name, rows in results(sample, job).items() if not rows] == []
    assert CAP * 0.9 < max(each.rows.num_rows for each in sample.tables.values()) <= CAP
    assert sample.tables["raw.tiers"].rows.num_rows == 2
    assert sample == sampler.draw(job) == draw(data, job, sample={"rows": CAP})


def test_ordinary_rows_nulls_and_the_newest_rows_stay_in_it(sampler):
    orders = sampler.draw(job_for(TABLES, {"marts.m": LOST})).tables["raw.orders"].rows.to_pydict()
    assert orders["status"].count("paid") > CAP * 0.9
    assert None in orders["note"]
    assert {0, 59999} <= set(orders["id"])
    assert len(set(orders["id"])) == CAP


def test_upstream_models_are_searched_through(sampler):
    queries = {
        "marts.c": "select tier as level, id as customer from customers",
        "marts.o": "select * from orders",
        "marts.m": "select id from o join c on customer = customer_id where level = 'gold'",
    }
    job = job_for(TABLES, queries, unchanged=("marts.c", "marts.o"))
    assert results(sampler.draw(job), job)["marts.m"]


def test_a_condition_that_cannot_run_here_does_not_stop_the_others(sampler):
    for condition, functions in (("our_rule(id)", ("our_rule",)), ("pg_only(id)", ()), ("note::int > 0", ())):
        job = job_for(TABLES, {"marts.m": f"{LOST} and {condition}"}, dialect="postgres", functions=functions)
        assert "lost" in sampler.draw(job).tables["raw.orders"].rows["status"].to_pylist()


def test_a_search_that_would_run_away_spends_its_work_and_leaves_a_plain_sample(data):
    endless = "select 1 as one from items a, items b, items c where concat(a.price, b.price, c.price) = 'x'"
    job = job_for(TABLES, {"marts.m": endless})
    with closing(Sampler(plane_file(data, sample={"rows": CAP, "work": 5_000_000}))) as sampler:
        sample = sampler.draw(job)
    assert sample.plain
    assert sample.tables["raw.items"].rows.num_rows == CAP


def test_the_search_can_only_read_and_only_the_shelves(tmp_path):
    shelved, other = tmp_path / "t.parquet", tmp_path / "other.parquet"
    for path in (shelved, other):
        write_parquet(path, "select 1 as id")
    content = shelved.read_bytes()
    shelf = apply_types(Extract((shelved,)), Demand(TABLES[0].columns[:1], 10, tmp_path), "portable", 10)
    write = f"with x as (copy (select 2) to '{shelved}' (use_tmp_file false)) select * from x"
    quoted = write.replace("'", "''")
    with closing(Prober({"t0": shelf}, tmp_path / "spill")) as prober:
        prober.look_at(10)
        assert prober.keep(Piece("select * from t0"))[1] == 1
        for sql in (
            f"select * from '{other}'",
            f"select * from read_text('{other}')",
            write,
            f"select * from query('{quoted}')",
            f"select 1; {write}",
        ):
            assert prober.keep(Piece(sql)) is None
    assert shelved.read_bytes() == content


def test_an_unchanged_model_is_sampled_if_the_plane_holds_it_as_it_is_now(tmp_path):
    write_parquet(tmp_path / "t.parquet", "select 1 as a")
    write_parquet(tmp_path / "marts/held.parquet", "select 2 as a")
    sources = {"raw": {"files": "."}, "marts": {"files": "marts"}}

    def sampled(held, *unchanged):
        queries = {"marts.up": "select a from t", "marts.held": held, "marts.m": "select a from held"}
        return set(draw(tmp_path, job_for([table("raw.t", {"a": "integer"})], queries, unchanged), sources).tables)

    assert sampled("select a from up", "marts.up", "marts.held") == {"marts.held"}
    assert sampled("select a from up", "marts.up") == {"raw.t"}
    assert sampled("select a from up", "marts.held") == {"raw.t"}
    assert sampled("select a, a as b from up", "marts.up", "marts.held") == {"raw.t"}


def test_a_warm_plane_sees_a_changed_file_and_keeps_its_copies_private(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    job = job_reading(table("raw.t", {"a": "integer"}))
    with closing(Sampler(plane_file(tmp_path))) as sampler:
        for value in (1, 2):
            (tmp_path / "t.csv").write_text(f"a\n{value}\n")
            assert sampler.draw(job).tables["raw.t"].rows.to_pydict() == {"a": [value]}
        (tmp_path / "t.csv").write_text("a\nx\n")
        with pytest.raises(PlainError, match="line 2"):
            sampler.draw(job)
        (scratch,) = tmp_path.glob(f"{PREFIX}*")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
    assert not scratch.exists()


def test_copies_that_a_crash_left_are_removed_and_those_in_use_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    in_use, left = Scratch(), Path(tempfile.mkdtemp(prefix=PREFIX))
    Scratch()
    assert in_use.path.exists()
    assert not left.exists()
