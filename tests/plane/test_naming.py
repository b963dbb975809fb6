import pytest

from gates.plane.sampling.named_columns import named_columns
from tests.support.planes import job_of

EVERY = None


@pytest.mark.parametrize(
    ("sql", "wanted"),
    [
        ("select id from raw.payments where method = 'card'", ["id", "method"]),
        ("select count(*) as n from raw.payments", ["id"]),
        ("select * from (select method from raw.payments) as p(m)", ["method"]),
        ("with p as (select method from raw.payments) select * from p", ["method"]),
        ("select * from raw.payments", EVERY),
        ("select method from (select * from raw.payments) p", EVERY),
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
