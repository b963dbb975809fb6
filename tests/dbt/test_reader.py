import json
import random
from dataclasses import replace

import pytest

from gates.errors import PlainError
from gates.project.dbt.reader import read_dbt, refuse_artifacts
from gates.project.model import Column, DbtSettings, Settings
from gates.project.proposal import Artifacts
from gates.project.tree import Tree
from gates.sql.schema import Schema
from tests.support.dbt import DbtProject

SETTINGS = Settings(dbt=DbtSettings())


def read(dbt, catalog=True):
    project = read_dbt(dbt.artifacts(catalog), dbt.tree(), SETTINGS, "head")
    assert project.unreadable == ()
    return project


@pytest.mark.parametrize("version", [9, 12])
@pytest.mark.parametrize("adapter", ["postgres", "duckdb", "snowflake", "bigquery", "redshift", "databricks"])
def test_models_go_by_their_names_and_resolve(adapter, version):
    project = read(DbtProject(adapter=adapter, database="Warehouse", version=version))
    schema = Schema(project)
    assert project.settings.dialect == adapter
    assert [schema.reads(name) for name in project.models] == [("raw.orders",), ("stg_orders",), ("paid",)]
    assert [column.name for column in schema.columns("paid")] == ["order_id", "amount", "status"]
    assert project.models["paid"].statement.file == "models/paid.sql"


@pytest.mark.parametrize(
    ("adapter", "written", "found"),
    [
        ("postgres", "Mixed", False),
        ("postgres", '"Mixed"', True),
        ("snowflake", "mixed", False),
        ("snowflake", '"Mixed"', True),
        ("snowflake", '"PLAIN"', True),
        ("snowflake", '"plain"', False),
        ("bigquery", "MIXED", True),
        ("duckdb", '"MIXED"', True),
        ("redshift", "mixed", True),
        ("databricks", "`mixed`", True),
    ],
)
def test_each_adapter_has_its_case_rules(adapter, written, found):
    dbt = DbtProject({"m": f"select {written} as a from {{{{ source('raw', 'cased') }}}}"}, adapter)
    dbt.source("cased", {"Mixed": "text", "plain": "text"})
    assert (not Schema(read(dbt)).bound("m").faults) == found


def test_seeds_are_sources_and_unknown_without_a_catalog():
    dbt = DbtProject()
    dbt.model("rates", "", kind="seed", original_file_path="seeds/rates.csv")
    del dbt.files["models/rates.sql"]
    dbt.stored("nodes", "seed.shop.rates", {"code": "text"})
    assert read(dbt).tables["rates"].columns == (Column("code", "text"),)
    assert read(dbt, catalog=False).tables["rates"].columns is None


def test_a_snapshot_has_the_columns_that_dbt_adds():
    dbt = DbtProject({"current": "select id, valid_until from {{ ref('history') }} where dbt_valid_from is not null"})
    config = {"snapshot_meta_column_names": {"dbt_valid_to": "valid_until", "dbt_scd_id": None}}
    dbt.model("history", "select id,\n  nope from {{ source('raw', 'orders') }}", kind="snapshot", config=config)
    project = read(dbt)
    schema = Schema(project)
    assert not schema.bound("current").faults
    (fault,) = schema.bound("history").faults
    finding = project.models["history"].statement.finding(fault.start, fault.end, "", "")
    assert (finding.line, finding.column, finding.construct) == (2, 3, "nope")


def test_an_enforced_contract_is_the_target_and_labels_come_from_either_place():
    dbt = DbtProject()
    columns = {"Total": {"name": "Total", "data_type": "numeric", "meta": {"a": 1}, "config": {"meta": {"pii": True}}}}
    node = dbt.manifest["nodes"]["model.shop.revenue"]
    node |= {"columns": columns, "tags": ["finance"], "config": {"meta": {"critical": True}}}
    model = read(dbt).models["revenue"]
    assert (model.columns, model.meta, model.config["tags"]) == (None, {"critical": True}, ["finance"])
    assert model.column_meta["total"] == {"a": 1, "pii": True}
    node["config"]["contract"] = {"enforced": True}
    assert read(dbt).models["revenue"].columns == (Column("total", "numeric", {"a": 1, "pii": True}),)


def test_a_source_keeps_its_labels_with_or_without_a_catalog():
    dbt = DbtProject()
    dbt.manifest["sources"]["source.shop.raw.orders"]["columns"] = {"ID": {"name": "ID", "meta": {"pii": True}}}
    assert read(dbt).tables["raw.orders"].columns[0].meta == {"pii": True}
    assert read(dbt, catalog=False).tables["raw.orders"].column_meta["id"] == {"pii": True}


def test_versions_and_packages_keep_names_apart():
    dbt = DbtProject()
    for version in (1, 2):
        dbt.model("people", "select 1 as id", file=f"people_v{version}", version=version)
    dbt.model("revenue", "select 1 as id", package="billing", alias="billing_revenue")
    models = read(dbt).models
    assert list(models)[2:] == ["revenue", "people.v1", "people.v2", "billing.revenue"]
    assert models["billing.revenue"].statement.file == "dbt_packages/billing/models/revenue.sql"


def test_an_exposure_stands_on_what_its_metrics_do():
    dbt = DbtProject()
    needs = {"nodes": ["metric.shop.sales", "source.shop.raw.orders"]}
    dbt.manifest["exposures"]["e"] = {"name": "board", "owner": {"email": "a@example.com"}, "depends_on": needs}
    dbt.manifest["metrics"] = {"metric.shop.sales": {"name": "sales", "depends_on": {"nodes": ["semantic_model.s"]}}}
    dbt.manifest["semantic_models"] = {"semantic_model.s": {"name": "s", "depends_on": {"nodes": ["model.shop.paid"]}}}
    exposure = read(dbt).exposures["board"]
    assert (exposure.depends_on, exposure.owner) == (("paid", "raw.orders"), "a@example.com")


def test_generic_tests_name_the_columns_that_they_need():
    dbt = DbtProject()
    dbt.files["models/schema.yml"] = (
        "models:\n- name: stg_orders\n  columns:\n  - name: order_id\n- name: paid\n  columns:\n  - name: order_id\n"
        "    tests:\n    - relationships:\n        field: amount\n"
    )
    dbt.test("relationships", "paid", ["model.shop.stg_orders"], column_name="order_id", field="amount")
    dbt.test("unique", "paid", column_name="order_id || status")
    assert [(test.model, test.column, test.line) for test in read(dbt).tests] == [
        ("paid", "order_id", 7),
        ("stg_orders", "amount", 10),
    ]


def edited(change):
    manifest = DbtProject().manifest
    change(manifest)
    return Artifacts(json.dumps(manifest).encode())


WHOLE = DbtProject().artifacts()


@pytest.mark.parametrize(
    ("artifacts", "cause", "command"),
    [
        (Artifacts(WHOLE.manifest[:-40]), "cut short", "dbt compile"),
        (Artifacts(b""), "cut short", "dbt compile"),
        (Artifacts(b"<html>"), "not JSON", "dbt compile"),
        (Artifacts(b"[" * 100_000), "not JSON", "dbt compile"),
        (Artifacts(b"{}"), "not dbt's manifest", "dbt compile"),
        (Artifacts(WHOLE.catalog), "dbt's catalog, where its manifest is wanted", "dbt compile"),
        (DbtProject(version=8).artifacts(), "unknown version, v8", "dbt compile"),
        (DbtProject(version=99).artifacts(), "unknown version, v99", "dbt compile"),
        (edited(lambda it: it["nodes"]["model.shop.paid"].pop("compiled_code")), "no compiled SQL for 1 of 3", "dbt c"),
        (
            edited(lambda it: it["nodes"]["model.shop.paid"].update(name=[])),
            "nodes.model.shop.paid.name",
            "dbt compile",
        ),
        (edited(lambda it: it["metadata"].pop("adapter_type")), "adapter", "dbt compile"),
        (replace(WHOLE, catalog=WHOLE.catalog[:-9]), "catalog is cut short", "dbt docs generate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_artifacts_name_the_cause_and_the_command(artifacts, cause, command):
    project = read_dbt(artifacts, None, SETTINGS, "base")
    (fault,) = project.unreadable
    assert (project.models, fault.model) == ({}, None)
    assert cause in fault.message and fault.message.startswith("For the target branch") and command in fault.instead
    with pytest.raises(PlainError, match=f"{cause}.*{command}"):
        refuse_artifacts(artifacts, None, SETTINGS)


@pytest.mark.parametrize(
    ("path", "content", "how"),
    [
        ("models/paid.sql", "select 2 as n", "differs"),
        ("models/paid.sql", None, "not among the files"),
        ("models/new.sql", "select 1 as n", "not in the manifest"),
        ("macros/cents.sql", "{% macro cents() %}10{% endmacro %}", "differs"),
        ("macros/new.sql", "{% macro new() %}{% endmacro %}", "not in the manifest"),
        ("dbt_project.yml", "name: other", "another project"),
        ("dbt_project.yml", None, "missing"),
    ],
)
def test_artifacts_of_another_commit_are_refused(path, content, how):
    dbt = DbtProject()
    dbt.files["macros/cents.sql"] = "-- Shared.\n" + (macro := "{% macro cents() %}100{% endmacro %}")
    dbt.manifest["macros"]["m"] = {"package_name": "shop", "original_file_path": "macros/cents.sql", "macro_sql": macro}
    read(dbt)
    dbt.files = {name: text for name, text in (dbt.files | {path: content}).items() if text is not None}
    with pytest.raises(PlainError, match=f"another commit: {path} .*{how}.*dbt compile"):
        refuse_artifacts(dbt.artifacts(), dbt.tree(), SETTINGS)


def test_line_ends_folders_and_skipped_files_are_no_difference():
    dbt = DbtProject({"m": "select 1\n  as n"})
    dbt.files |= {"models/off.sql": "select 1", "models/old/a.sql": "x", ".dbtignore": "# Kept.\nmodels/old/\n"}
    dbt.manifest["disabled"]["off"] = [{"package_name": "shop", "original_file_path": "models\\off.sql"}]
    tree = Tree({f"etl/{path}": text.replace("\n", "\r\n").encode() for path, text in dbt.files.items()})
    project = read_dbt(dbt.artifacts(), tree, Settings(dbt=DbtSettings("etl/")), "head")
    assert project.models["m"].statement.file == "etl/models/m.sql"


def test_no_value_in_a_manifest_can_crash_the_reader():
    def holders(value):
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield value, key
            yield from holders(inner)

    chance, outcomes = random.Random(1), set()
    for _ in range(400):
        dbt = DbtProject(schema="ci")
        dbt.model("history", "select 1 as id", kind="snapshot", config={"snapshot_meta_column_names": {}})
        dbt.test("relationships", "paid", column_name="id", field="id")
        dbt.manifest["exposures"]["e"] = {"name": "e", "owner": {"name": "a"}, "config": {"meta": {}}}
        holder, key = chance.choice(list(holders(dbt.manifest)))
        holder[key] = chance.choice([None, "", "..", '"', 1, [], [None], {}, {"a": []}])
        outcomes.add(bool(read_dbt(dbt.artifacts(), dbt.tree(), SETTINGS, "base", WHOLE).unreadable))
    assert outcomes == {True, False}
