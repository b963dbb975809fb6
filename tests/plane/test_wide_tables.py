"""PostgreSQL's limits on width are named, and hold only for the columns that are read."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gates.report.gate import State
from tests.support.planes import findings_of, job_of, open_plane
from tests.support.postgres import needs_postgres

pytestmark = needs_postgres

NAMES = [f"c{n}" for n in range(1700)]
CATALOG = {"catalog/wide.yml": {"tables": [{"name": "wide.t", "columns": dict.fromkeys(NAMES, "bigint")}]}}
TOO_WIDE = {
    "table": ("select * from wide.t", "at most 1,600 columns"),
    "result": (f"select {', '.join(f'1 as {name}' for name in NAMES[:1601])}", "at most 1,600 columns"),
    "list": (f"select {', '.join(f'1 as {name}' for name in NAMES[:1665])}", "a select list 1,664"),
    "row": (f"select {', '.join(NAMES[:1100])} from wide.t", "8,160 bytes"),
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    pq.write_table(pa.table({name: [1] for name in NAMES}), folder / "t.parquet")
    with open_plane(folder, "postgres", "duckdb", sources={"wide": {"files": "."}}) as opened:
        yield opened


@pytest.mark.parametrize("case", TOO_WIDE)
def test_the_limit_and_the_way_out_are_named(plane, case):
    sql, limit = TOO_WIDE[case]
    engines = ["duckdb", "postgres"] if case == "table" else ["postgres"]
    outcome = plane.run(job_of({"m": {"sql": sql, "engines": engines}}, files=CATALOG))
    gate = outcome.differential or outcome.dry_run
    (finding,) = findings_of(gate, "m")
    assert (gate.state, finding.rule) == (State.COULD_NOT_RUN, "too-wide")
    assert limit in finding.message and "Name the columns" in finding.instead


def test_a_few_of_its_columns_can_be_read(plane):
    outcome = plane.run(job_of({"m": "select c1, c1699 from wide.t"}, files=CATALOG))
    assert (outcome.dry_run.state, outcome.differential.state) == (State.PASSED, State.PASSED)
