"""Edits of a dbt project that its compiled SQL does not show, and differences between compiles that are no edit."""

import pytest

from gates.judging.static_checks import run_static_checks
from gates.project.proposal import Artifacts, Request
from gates.project.tree import Tree
from tests.dbt.test_review import breaking, examined
from tests.support.dbt import MODELS, DbtProject

PAID = MODELS["paid"]
LATER = " {% if is_incremental() %} and order_id > (select max(order_id) from {{ this }}) {% endif %}"
LIMITED = "{% macro limited() %}{% if target.name == 'dev' %} limit 10 {% endif %}{% endmacro %}"


def with_paid(raw, compiled=PAID, adapter="postgres", **config):
    """`paid` as written, and what it compiled to."""
    dbt = DbtProject(adapter=adapter)
    text = dbt.model("paid", compiled)["compiled_code"]
    dbt.model("paid", raw, compiled_code=text, config={"materialized": "table"} | config)
    return dbt


def reasons(report):
    return [(each.name, each.reason) for each in report.unchecked]


def assert_unseen(report, reason):
    assert reasons(report) == [("paid", reason)]
    assert {(each.model, each.semantic) for each in report.impact.changes} == {("paid", "indeterminate")}
    assert "revenue" in {each.name for change in report.impact.changes for each in change.reach}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PAID + LATER, PAID + LATER.replace("max(order_id)", "max(nope)")),
        (PAID, PAID + LATER),
        (PAID, "{{ config(post_hook='delete from x' if target.name == 'ci' else []) }}" + PAID),
        (PAID, PAID + " {% if target.name == 'prod' %} and false {% endif %}"),
        (PAID, PAID.replace("'paid'", "'{{ env_var(\"STATUS\") }}'")),
        (PAID, PAID + " -- {% do run_query('delete from x') %}"),
        ("{% set days = 3 %}" + PAID + LATER, "{% set days = 4 %}" + PAID + LATER),
    ],
)
def test_jinja_that_compiles_to_the_same_sql_is_indeterminate(before, after):
    assert_unseen(examined(with_paid(before), with_paid(after)), "dbt_jinja")


def test_a_proven_edit_beside_it_does_not_hide_it():
    proven = PAID.replace("status = 'paid'", "'paid' = status")
    assert breaking(examined(with_paid(PAID), with_paid(proven, proven))) == []
    report = examined(with_paid(PAID + LATER), with_paid(proven + LATER.replace(">", "<"), proven))
    assert_unseen(report, "dbt_jinja")


def test_an_edit_in_the_branch_that_was_compiled_is_judged_as_any_other():
    def project(least):
        raw = PAID + f" {{% if target.name == 'prod' %}} and amount > {least} {{% endif %}}"
        return with_paid(raw, f"{PAID} and amount > {least}")

    report = examined(project(5), project(7))
    assert (reasons(report), {each.semantic for each in report.impact.changes}) == ([], {"meaning_changed"})


def test_an_edit_beside_a_branch_that_was_not_compiled_says_so():
    edited = PAID + " and amount > 0"
    assert reasons(examined(with_paid(PAID + LATER), with_paid(edited + LATER, edited))) == [("paid", "dbt_branch")]


@pytest.mark.parametrize(
    "after",
    [
        "{# Paid orders. #}\n" + PAID + LATER,
        (PAID + LATER).replace("{{ ref('stg_orders') }}", '{{ref("stg_orders")}}').replace("{% if", "{%- if"),
        PAID + LATER.replace(" and ", "\n  -- it's new\n  AND "),
        "{{ config(tags=['daily']) }}\n" + PAID + LATER,
    ],
)
def test_comments_layout_and_tags_are_no_change(after):
    report = examined(with_paid(PAID + LATER), with_paid(after))
    assert (report.unchecked, report.impact.changes) == ((), ())


def with_macro(code, raw=PAID + " {{ limited() }}", **config):
    dbt = with_paid(raw, **config)
    macro = {"name": "limited", "package_name": "shop", "original_file_path": "macros/m.sql", "macro_sql": code}
    dbt.manifest["macros"]["macro.shop.limited"], dbt.files["macros/m.sql"] = macro, code
    return dbt


def test_a_macros_other_branch_counts_for_the_models_that_call_it():
    assert_unseen(examined(with_macro(LIMITED), with_macro(LIMITED.replace("10", "20"))), "dbt_jinja")
    assert examined(with_macro(LIMITED), with_macro(LIMITED.replace("10", "10 {# enough #}"))).unchecked == ()


def test_a_macro_that_no_model_calls_is_unchecked():
    report = examined(with_macro(LIMITED, PAID), with_macro(LIMITED.replace("10", "20"), PAID))
    assert ([each.file for each in report.unchecked], report.impact.changes) == (["macros/m.sql"], ())


def test_a_variable_of_another_branch_counts():
    sides = [with_paid(PAID + LATER.replace("max(order_id)", "max(order_id) - {{ var('slack') }}")) for _ in range(2)]
    for side, slack in zip(sides, (1, 2), strict=True):
        side.files["dbt_project.yml"] = f"name: shop\nvars: {{slack: {slack}}}"
    assert_unseen(examined(*sides), "dbt_jinja")


def test_hooks_are_indeterminate():
    hook = {"post-hook": [{"sql": "delete from {{ this }} {{ limited() }}"}]}
    assert_unseen(examined(with_paid(PAID), with_paid(PAID, **hook)), "dbt_hook")
    sides = (with_macro(code, PAID, **hook) for code in (LIMITED, LIMITED.replace("10", "20")))
    assert_unseen(examined(*sides), "dbt_hook")


def test_so_is_a_setting_that_shapes_the_rows():
    sides = (with_paid(PAID, materialized="incremental", unique_key=key) for key in ("order_id", "status"))
    assert_unseen(examined(*sides), "dbt_setting")
    assert examined(with_paid(PAID), with_paid(PAID, materialized="view")).unchecked == ()


def test_so_is_a_call_of_a_function_that_changed():
    sides = []
    for body in ("x * 2", "x * 3"):
        dbt = with_paid(PAID + " and doubled(amount) > 1", PAID + " and doubled(amount) > 1")
        function = {"resource_type": "function", "name": "doubled", "package_name": "shop", "raw_code": body}
        dbt.manifest["functions"] = {"function.shop.doubled": function | {"original_file_path": "functions/d.sql"}}
        dbt.files["functions/d.sql"] = body
        dbt.manifest["nodes"]["model.shop.paid"]["depends_on"] = {"nodes": ["function.shop.doubled"]}
        sides.append(dbt)
    report = examined(*sides)
    assert reasons(report) == [(None, "dbt_function"), ("paid", "dbt_function")]
    assert (report.gates[0].state, {each.semantic for each in report.impact.changes}) == ("passed", {"indeterminate"})


def test_yaml_that_was_not_compiled_and_unknown_project_keys_are_unchecked():
    base, head = DbtProject(), DbtProject()
    head.files |= {"models/new.yml": "models: [{name: paid}]", "dbt_project.yml": "name: shop\nquoting: {schema: no}"}
    found = [(each.file, each.reason) for each in examined(base, head).unchecked]
    assert found == [("dbt_project.yml", "dbt_setting"), ("models/new.yml", "not_compiled")]


WITHOUT_ID = {"stg_orders": MODELS["stg_orders"].replace("id as order_id, ", "")}


@pytest.mark.parametrize(
    ("config", "breaks"),
    [
        ({"materialized": "incremental", "unique_key": "order_id"}, True),
        ({"materialized": "incremental", "unique_key": ["status", "order_id"]}, True),
        ({"materialized": "incremental", "unique_key": "order_id || '-' || status"}, True),
        ({"materialized": "table", "partition_by": {"field": "order_id"}}, True),
        ({"materialized": "table", "indexes": [{"columns": ["order_id"]}]}, True),
        ({"materialized": "table", "unique_key": "order_id"}, False),
        ({"materialized": "incremental", "unique_key": "date_diff(day, status, status)"}, False),
    ],
)
def test_a_column_that_a_setting_names_cannot_go(config, breaks):
    sides = DbtProject(), DbtProject(WITHOUT_ID)
    for side in sides:
        side.model("paid", PAID, config=config)
    found = [(each.rule, each.model, each.construct) for each in examined(*sides).impact.breaks]
    assert found == [("broken-setting", "paid", "order_id")] * breaks


@pytest.mark.parametrize("key", ["unique_key", "updated_at", "check_cols"])
def test_nor_can_one_that_a_snapshot_names(key):
    sides = DbtProject(), DbtProject(WITHOUT_ID)
    for side in sides:
        side.model("history", PAID, "snapshot", config={"strategy": "check", key: ["order_id"]})
    assert [(each.rule, each.model) for each in examined(*sides).impact.breaks] == [("broken-setting", "history")]


def test_nor_one_that_a_semantic_model_names():
    sides = DbtProject(), DbtProject(WITHOUT_ID)
    for side in sides:
        model = {
            "name": "sales",
            "depends_on": {"nodes": ["model.shop.paid"]},
            "measures": [{"name": "n", "expr": "1"}],
        }
        side.manifest["semantic_models"] = {"s": model | {"entities": [{"name": "order", "expr": "order_id"}]}}
    assert [each.rule for each in examined(*sides).impact.breaks] == ["broken-semantic-model"]


def test_a_setting_cannot_name_a_column_that_never_was():
    sides = (with_paid(PAID, materialized="incremental", unique_key=key) for key in ("order_id", "order_di"))
    assert [each.construct for each in examined(*sides).impact.breaks] == ["order_di"]


@pytest.mark.parametrize(
    ("adapter", "expression", "outcome"),
    [
        ("duckdb", "cast(id as integer)", "break"),
        ("postgres", "cast(id as integer)", "break"),
        ("duckdb", "cast(id + 1 as bigint)", "fine"),
        ("snowflake", "cast(id as integer)", "unchecked"),
    ],
)
def test_a_contract_takes_no_narrower_type(adapter, expression, outcome):
    edited = {"stg_orders": MODELS["stg_orders"].replace("id as", f"{expression} as")}
    sides = DbtProject(adapter=adapter), DbtProject(edited, adapter)
    for side in sides:
        columns = {"order_id": {"name": "order_id", "data_type": "bigint"}}
        side.model(
            "ids", "select order_id from {{ ref('paid') }}", config={"contract": {"enforced": True}}, columns=columns
        )
    report = examined(*sides)
    assert [each.rule for each in report.impact.breaks] == ["contract-type"] * (outcome == "break")
    assert reasons(report) == [("ids", "dbt_contract")] * (outcome == "unchecked")


@pytest.mark.parametrize("how", ["alias", "schema", "ephemeral"])
def test_a_table_that_moves_or_goes_is_breaking(how):
    sides = DbtProject(), DbtProject()
    for side in sides:
        side.manifest["exposures"]["e"] = {"name": "board", "depends_on": {"nodes": ["model.shop.revenue"]}}
    node = sides[1].manifest["nodes"]["model.shop.revenue"]
    node["unrendered_config"] = {"materialized": how} if how == "ephemeral" else {how: "other"}
    node["config"] |= node["unrendered_config"]
    node["relation_name"] = sides[1].relation(*(("prod", "other") if how == "alias" else ("other", "revenue")))
    (change,) = examined(*sides).impact.changes
    assert (change.model, change.breaking, [each.name for each in change.reach]) == ("revenue", True, ["board"])


def versioned(latest, code="select 1 as n"):
    dbt = DbtProject({"reader": 'select n from "warehouse"."prod"."counts"'})
    for version, sql in ((1, code), (2, "select 2 as n")):
        config = {"materialized": "table", "latest_version_pointer": {"enabled": True}}
        dbt.model("counts", sql, file=f"counts_v{version}", version=version, latest_version=latest, config=config)
    return dbt


def test_reach_goes_through_the_view_of_the_latest_version():
    (change,) = examined(versioned(1), versioned(1, "select 3 as n")).impact.changes
    assert {each.name for each in change.reach} == {"counts", "reader"}
    (change,) = examined(versioned(1), versioned(2)).impact.changes
    assert (change.model, change.breaking, {each.name for each in change.reach}) == ("counts", True, {"reader"})


def test_a_read_that_only_dbt_knows_of_is_unresolved():
    sides = [DbtProject(models, "snowflake") for models in ({}, WITHOUT_ID)]
    for side in sides:
        side.model("shy", "select 1 as n from identifier('x')", depends_on={"nodes": ["model.shop.stg_orders"]})
    impact = examined(*sides).impact
    assert [each.name for each in impact.unresolved] == ["shy"]
    assert all(each.reach_unknown and "shy" in {one.name for one in each.reach} for each in impact.changes)


def test_a_model_with_a_jinja_suffix_must_be_compiled_too():
    head = DbtProject()
    head.manifest["nodes"]["model.shop.paid"]["original_file_path"] = "models/paid.sql.j2"
    head.files["models/paid.sql.j2"] = head.files.pop("models/paid.sql") + " and false"
    assert [each.file for each in examined(DbtProject(), head).gates[0].findings] == ["models/paid.sql.j2"]


def test_an_empty_file_and_another_projects_model_are_no_fault():
    sides = DbtProject(), DbtProject({"joined": 'select n from "warehouse"."prod"."foreign"'})
    for side in sides:
        side.model("foreign", "", package="finance", compiled_code=None)
    sides[1].model("todo", "", compiled_code=None)
    report = examined(*sides)
    assert ([item.name for item in report.items], report.unchecked) == (["joined"], ())
    assert report.gates[1].state == "passed"


def stamped(started, text, expression='run_started_at.strftime("%Y%m%d %H")'):
    dbt = with_paid(
        f"select '{{{{ {expression} }}}}' as status, 1 as amount", f"select '{text}' as status, 1 as amount"
    )
    # After a partial parse, `run_started_at` is that of an earlier run.
    dbt.manifest["metadata"] |= {"generated_at": started, "run_started_at": "2029-06-01T00:00:00+00:00"}
    return dbt


def test_the_time_of_the_compile_is_no_change_in_any_format():
    first, second = "2030-01-01T05:00:00.000001+00:00", "2030-01-09T17:00:00.000001+00:00"
    assert examined(stamped(first, "20300101 05"), stamped(second, "20300109 17")).items == ()
    assert examined(stamped(first, "20300101 05"), stamped(second, "20300110 17")).items != ()
    plain = [
        stamped(time, f"{time[:10]} {time[11:14]}00:00.000000+00:00", "run_started_at") for time in (first, second)
    ]
    assert examined(*plain).items == ()
    shifted = "(run_started_at - modules.datetime.timedelta(1)).strftime('%Y-%m-%d')"
    assert examined(stamped(first, "2029-12-31", shifted), stamped(second, "2030-01-08", shifted)).items == ()


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_second_source_on_a_table_changes_no_reader_and_its_labels_count(name):
    head = DbtProject()
    twin = head.manifest["sources"]["source.shop.raw.orders"] | {"source_name": name, "meta": {"pii": True}}
    head.manifest["sources"][f"source.shop.{name}.orders"] = twin
    report = examined(DbtProject(), head)
    assert {(model, kind) for model, _, kind in breaking(report)} == {(f"{name}.orders", "added")}
    assert [each.name for each in report.impact.relabelled] == ["raw.orders"]


def test_a_missing_base_manifest_is_the_only_finding():
    head = DbtProject({"tagged": "select distinct on (status) status from {{ ref('paid') }} order by status"})
    report, _, _ = run_static_checks(
        Request(head.tree(), DbtProject().tree(), head_artifacts=head.artifacts()), gates=True
    )
    assert [each.message for each in report.gates[0].findings] == [
        "dbt's artifacts for the target branch's tip have not arrived."
    ]


@pytest.mark.parametrize("spoil", [lambda text: text[:-40], lambda text: text.replace(b"v12", b"v99")])
def test_a_head_manifest_that_cannot_be_read_decides_nothing(spoil):
    good = DbtProject().artifacts()
    request = Request(Tree(), Tree(), head_artifacts=Artifacts(spoil(good.manifest)), base_artifacts=good)
    report, _, _ = run_static_checks(request, gates=False)
    assert (report.policy.decision, [each.file for each in report.impact.unreadable]) == (None, ["manifest.json"])


@pytest.mark.parametrize(
    "written",
    ["{{ 'nope' if var('full', false) else 'WORD' }}", "{% set c = {'a': 'paid', 'b': 'WORD'} %}{{ c[target.name] }}"],
)
def test_a_choice_inside_a_tag_is_not_hidden_by_an_edit_beside_it(written):
    edited = PAID + " and true"
    sides = with_paid(PAID + written.replace("WORD", "x")), with_paid(edited + written.replace("WORD", "y"), edited)
    assert reasons(examined(*sides)) == [("paid", "dbt_jinja")]


def test_a_setting_that_another_run_works_out_differently_is_indeterminate():
    head = DbtProject()
    head.manifest["nodes"]["model.shop.paid"]["unrendered_config"] = {"enabled": "{{ target.name == 'prod' }}"}
    assert_unseen(examined(DbtProject(), head), "dbt_jinja")


def test_a_hook_is_held_against_an_edit_of_its_model():
    def sides(hook, models):
        found = DbtProject(), DbtProject(models)
        for side in found:
            side.manifest["nodes"]["model.shop.stg_orders"]["config"]["post-hook"] = [{"sql": hook}]
        return examined(*found)

    assert [each.construct for each in sides("update {{ this }} set order_id = 0", WITHOUT_ID).impact.breaks] == [
        "order_id"
    ]
    assert reasons(sides("delete from x where id in (select 1 from {{ this }})", WITHOUT_ID)) == [
        ("stg_orders", "dbt_hook")
    ]
    assert sides("grant select on {{ this }} to order_id", WITHOUT_ID).unchecked == ()


def test_an_edit_to_a_disabled_model_is_unchecked():
    sides = DbtProject(), DbtProject()
    for side, code in zip(sides, ("select 1", "select nope"), strict=True):
        node = {"package_name": "shop", "original_file_path": "models/off.sql", "raw_code": code}
        side.manifest["disabled"]["model.shop.off"], side.files["models/off.sql"] = [node], code
    assert [(each.file, each.reason) for each in examined(*sides).unchecked] == [("models/off.sql", "dbt_disabled")]


@pytest.mark.parametrize(("setting", "misfits"), [(None, True), ("fail", True), ("sync_all_columns", False)])
def test_a_column_that_goes_must_suit_an_incremental_models_table(setting, misfits):
    sides = DbtProject(), DbtProject(WITHOUT_ID)
    for side in sides:
        side.model("paid", PAID, config={"materialized": "incremental", "on_schema_change": setting})
    assert reasons(examined(*sides)) == [("paid", "dbt_existing_table")] * misfits


def test_a_macro_that_renames_every_table_is_not_taken_for_another_dbt_target():
    head, code = DbtProject(schema="other"), "{% macro generate_schema_name(a, b) %}other{% endmacro %}"
    macro = {"name": "generate_schema_name", "package_name": "shop", "original_file_path": "macros/m.sql"}
    head.manifest["macros"]["macro.shop.g"], head.files["macros/m.sql"] = macro | {"macro_sql": code}, code
    assert {model for model, _, _ in breaking(examined(DbtProject(), head))} == set(MODELS)


@pytest.mark.parametrize(
    ("raw", "elsewhere"),
    [
        (PAID + LATER, f"{PAID} and order_id > 0"),
        (PAID + "{% if target.name == 'ci' %} limit 9{% endif %}", f"{PAID} limit 9"),
    ],
)
def test_unedited_code_that_compiles_differently_in_each_run_is_no_change(raw, elsewhere):
    report = examined(with_paid(raw), with_paid(raw, elsewhere))
    assert (report.items, report.unchecked) == ((), ())


def test_line_ends_and_the_order_of_keys_are_no_change():
    base, head = DbtProject(), DbtProject()
    base.files["models/schema.yml"] = "version: 2\nmodels: [{name: paid, description: a}]"
    head.files["models/schema.yml"] = "models: [{description: a, name: paid}]"
    head.files["models/paid.sql"] = PAID + "\r\n\r\n"
    assert examined(base, head).unchecked == ()
