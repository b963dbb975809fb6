import pytest

from gates.plane.sampling.named_columns import named_columns
from tests.support.planes import job_of

EVERY = None
SOURCE = "with s as (select * from raw.payments)"


@pytest.mark.parametrize(
    ("sql", "wanted"),
    [
        ("select id from raw.payments where method = 'card'", ["id", "method"]),
        ("select count(*) as n from raw.payments", ["id"]),
        ("select * from (select method from raw.payments) as p(m)", ["method"]),
        ("with p as (select method from raw.payments) select * from p", ["method"]),
        ("select * from raw.payments", EVERY),
        ("select method from (select * from raw.payments) p", ["method"]),
        (f"{SOURCE}, r as (select * from s), f as (select method from r) select * from f", ["method"]),
        (f"{SOURCE} select * from s", EVERY),
        (f"{SOURCE} select s.* from s", EVERY),
        (f"{SOURCE} select s::text as t from s", EVERY),
        (f"{SOURCE} select b from s as p(a, b)", EVERY),
        (f"{SOURCE} select method from (select distinct * from s) d", EVERY),
        (f"{SOURCE} select method from (select * from s union select * from s) u", EVERY),
        (f"{SOURCE} select method from (select * from s order by 2 limit 1) o", EVERY),
        ("with s(a, b) as (select * from raw.payments) select b from s", EVERY),
        ("select * from raw.payments, (select 1 as one) o", EVERY),
        ("select (select count(p.*) from (select 1 as one) o) as n from raw.payments p", EVERY),
        ("select p::text as t from raw.payments p", EVERY),
        ("select b from raw.payments p(a, b)", EVERY),
        ("select 1 as one from raw.payments natural join (select 1 as id) o", EVERY),
    ],
)
def test_only_the_columns_that_a_query_can_read_are_taken(sql, wanted):
    job = job_of({"m": sql})
    (table,) = (table for table in job.tables if table.name == "raw.payments")
    names = [column.name for column in table.columns]
    assert [names[at] for at in named_columns(job, table.name, table.columns)] == (wanted or names)
