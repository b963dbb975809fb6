"""Seeds and incremental models, whose rows the compiled SQL alone does not settle."""

import pytest
import yaml

from gates.judging.chain import judge
from gates.plane.plane import Plane
from gates.project.proposal import Request
from tests.dbt.test_review import examined
from tests.support.dbt import DbtProject
from tests.support.projects import plane_file

RATES = "status,rate,since\npaid,10,2024-01-01\nopen,9,2024-02-01\n"
RATED = "select o.order_id, r.rate from {{ ref('stg_orders') }} as o join {{ ref('rates') }} as r using (status)"
OWN = '"warehouse"."prod"."ledger"'


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    path = tmp_path_factory.mktemp("plane") / "plane.yml"
    path.write_text(yaml.safe_dump(plane_file("duckdb")))
    with Plane(path) as plane:
        yield plane


def judged(plane, base, head):
    artifacts = {"base_artifacts": base.artifacts(), "head_artifacts": head.artifacts()}
    return judge(Request(head.tree(), base.tree(), **artifacts), plane)


def seeded(text=RATES, models=None, **config):
    dbt = DbtProject({"rated": RATED} | (models or {}), "duckdb")
    keys = {"config": config, "checksum": {"name": "sha256", "checksum": text}}
    dbt.manifest["nodes"]["seed.shop.rates"] = dbt._node("seed", "rates", "prod", "seeds/rates.csv", keys)
    dbt.files["seeds/rates.csv"] = text
    return dbt


def changes(report):
    return [(each.column, each.kind, each.rows) for each in report.impact.changes if each.model == "rates"]


def test_a_value_is_a_change_of_its_column_with_reach():
    report = examined(seeded(), seeded(RATES.replace("10", "100")))
    assert (changes(report), report.unchecked) == ([("rate", "logic_changed", False)], ())
    assert ("rated", "rate") in [(each.name, each.column) for each in report.impact.changes[0].reach]


def test_a_row_is_a_change_of_every_column():
    found = changes(examined(seeded(), seeded(RATES + "late,1,2024-03-01\n")))
    assert found == [(name, "logic_changed", True) for name in ("status", "rate", "since")]


def test_order_quotes_and_line_ends_are_no_change():
    again = '\ufeffstatus,rate,since\r\n"open",9,2024-02-01\r\npaid,10,2024-01-01'
    assert examined(seeded(), seeded(again)).impact.changes == ()


@pytest.mark.parametrize("head", [seeded(RATES.replace("10", "10.5")), seeded(column_types={"rate": "text"})])
def test_a_type_follows_the_values_and_column_types(head):
    assert changes(examined(seeded(), head)) == [("rate", "type_changed", False)]


@pytest.mark.parametrize(
    ("text", "types", "broken"),
    [
        (RATES.replace("rate", "factor"), {}, ("unknown-column", "models/rated.sql", 1)),
        (RATES.replace("9", "9,1"), {}, ("broken-seed", "seeds/rates.csv", 3)),
        (RATES.replace("9", "9000000000"), {}, ("broken-seed", "seeds/rates.csv", 3)),
        (RATES.replace("9", " "), {}, ("broken-seed", "seeds/rates.csv", 3)),
        (RATES.replace("\n", "\r\n", 2), {}, ("broken-seed", "seeds/rates.csv", 3)),
        (RATES, {"status": "integer"}, ("broken-seed", "seeds/rates.csv", 2)),
        (RATES.replace("02-01", "02-31"), {"since": "date"}, ("broken-seed", "seeds/rates.csv", 3)),
        (RATES, {"rate": "decimal(3,2)"}, ("broken-seed", "seeds/rates.csv", 2)),
    ],
)
def test_a_seed_that_dbt_cannot_load_or_read_blocks(text, types, broken):
    report = examined(seeded(), seeded(text, column_types=types))
    assert [(each.rule, each.file, each.line) for each in report.impact.breaks] == [broken]


def test_with_no_files_the_checksum_tells_of_an_edit():
    report = examined(seeded(), seeded(RATES.replace("10", "100")), trees=False)
    assert [(each.name, each.reason) for each in report.unchecked] == [("rates", "dbt_seed")]
    assert "rated" in {each.name for change in report.impact.changes for each in change.reach}


def test_the_dry_run_reads_the_changes_own_file_and_needs_no_source_for_it(plane):
    model = {"high": "select rate from {{ ref('rates') }} where rate > 9"}
    for text, rows in ((RATES, 1), (RATES.replace("9", "99"), 2)):
        dry_run = judged(plane, seeded(), seeded(text, model)).gates[2]
        assert (dry_run.state, dry_run.evidence.models[0].rows_out) == ("passed", rows)


def test_the_models_below_an_edited_seed_are_run_on_it(plane):
    models = {"doubled": "select rate * 2 as n from {{ ref('rated') }}"}
    report = judged(plane, seeded(models=models), seeded(RATES.replace("10", "ten"), models))
    assert ([each.model for each in report.gates[2].findings], report.verdict.exit_code) == (["doubled"], 1)
    assert [item.name for item in report.items] == ["rates"]


def test_one_that_never_passed_the_gates_is_unchecked_and_no_block(plane):
    models = {"odd": "select unheard_of(rate) as n from {{ ref('rated') }}"}
    report = judged(plane, seeded(models=models), seeded(RATES.replace("10", "11"), models))
    assert (report.verdict.exit_code, [each.reason for each in report.unchecked]) == (0, ["reader_failed_before"])


@pytest.mark.parametrize("content", ["", RATES.encode("utf-16")])
def test_a_file_that_is_no_csv_blocks(content):
    head = seeded()
    head.files["seeds/rates.csv"] = content
    assert "broken-seed" in [each.rule for each in examined(seeded(), head).impact.breaks]


def incremental(select, later="order_id", raw=None):
    dbt = DbtProject(adapter="duckdb")
    start = f"select {select} from {dbt.relation('prod', 'stg_orders')}\n"
    written = raw or "{% if is_incremental() %}where LATER > (select max(order_id) from {{ this }}){% endif %}"
    compiled = f"{start}where {later} > (select max(order_id) from {OWN})"
    config = {"materialized": "incremental"}
    dbt.model("ledger", start + written.replace("LATER", later), compiled_code=compiled, config=config)
    return dbt


@pytest.mark.parametrize("raw", [None, "{{ only_new_rows() }}"])
def test_an_incremental_models_rows_flow_on_its_first_build(plane, raw):
    base = DbtProject(adapter="duckdb")
    report = judged(plane, base, incremental("order_id", raw=raw))
    assert (report.gates[2].evidence.models[0].rows_out, report.unchecked) == (300, ())
    failing = judged(plane, base, incremental("order_id, cast(status as integer) as n", raw=raw)).gates[2]
    assert [each.rule for each in failing.findings] == ["conversion-error"]


def test_and_on_a_later_one(plane):
    # It fails only where its own table has rows, and the filter lets others through.
    later = f"case when order_id > (select max(order_id) from {OWN}) then cast(status as integer) end"
    dry_run = judged(plane, DbtProject(adapter="duckdb"), incremental("order_id", later)).gates[2]
    assert [each.rule for each in dry_run.findings] == ["conversion-error"]


@pytest.mark.parametrize(
    "written",
    [
        "{% if is_incremental() %}where order_id > {{ latest() }}{% endif %}",
        "{% set later = is_incremental() %}{% if later %}where order_id > 900 + 99{% endif %}",
        "where {% if is_incremental() %} order_id > 900 + 99 {% else %} order_id > {{ var('a', 0) }} {% endif %}",
        "{{ only_new() }}",
    ],
)
def test_rows_flow_too_where_the_filter_does_not_read_its_own_table(plane, written):
    head = DbtProject(adapter="duckdb")
    start = f"select cast(status as integer) as n from {head.relation('prod', 'stg_orders')}\n"
    compiled = f"{start}where order_id > 900 + 99"
    head.model("ledger", start + written, compiled_code=compiled, config={"materialized": "incremental"})
    code = "{% macro only_new() %}{% if is_incremental() %}where order_id > 900 + 99{% endif %}{% endmacro %}"
    macro = {"name": "only_new", "package_name": "shop", "original_file_path": "macros/m.sql", "macro_sql": code}
    head.manifest["macros"]["macro.shop.only_new"], head.files["macros/m.sql"] = macro, code
    assert [each.rule for each in judged(plane, DbtProject(adapter="duckdb"), head).gates[2].findings] == [
        "conversion-error"
    ]


@pytest.mark.parametrize(("declared", "rules"), [("integer", ["contract-type"]), ("bigint", [])])
def test_the_engine_settles_a_contracts_type(plane, declared, rules):
    head, columns = DbtProject(adapter="duckdb"), {"n": {"name": "n", "data_type": declared}}
    head.model("m", "select year(date '2024-01-01') as n", config={"contract": {"enforced": True}}, columns=columns)
    report = judged(plane, DbtProject(adapter="duckdb"), head)
    assert ([each.rule for each in report.gates[2].findings], report.unchecked) == (rules, ())
