"""Each field of each entry that real dbt writes, changed in turn: none is passed over unless it is listed here."""

import json

import pytest

from gates.judging.static_checks import run_static_checks
from gates.project.proposal import Artifacts, Request
from gates.project.tree import Tree
from tests.dbt.test_real_dbt import DBT, FILES, dbt
from tests.support.projects import write_files

pytestmark = pytest.mark.skipif(DBT is None, reason="No dbt: `make test` installs dbt-core and dbt-duckdb.")

MORE = {
    "dbt_project.yml": FILES["dbt_project.yml"] + "on-run-end: ['select 1']\n",
    "tests/positive.sql": "select * from {{ ref('orders') }} where cents < 0\n",
    "analyses/look.sql": "select * from {{ ref('orders') }}\n",
    "models/visits.sql": "{{ config(materialized='incremental') }}\nselect id from {{ source('web', 'hits') }}\n",
    "models/more.yml": """
sources: [{name: web, tables: [{name: hits, columns: [{name: id}]}]}]
unit_tests:
  - {name: none_in, model: visits, given: [{input: "source('web', 'hits')", rows: []}], expect: {rows: []}}
""",
}
# Prose, where files are, what dbt enforces as it parses, and what differs between any two compiles.
HARMLESS = {
    *("description", "source_description", "label", "docs", "doc_blocks", "persist_docs", "loader", "maturity"),
    *("path", "original_file_path", "patch_path", "fqn", "file_key_name", "build_path", "compiled_path", "root_path"),
    *("access", "group", "deprecation_date", "enabled", "static_analysis", "created_at", "compiled"),
}
# dbt works these out from other fields, so no edit changes one alone.
DERIVED = {
    *("unique_id", "name", "package_name", "checksum", "primary_key", "refs", "sources", "metrics", "functions"),
    *("unrendered_config", "config_call_dict", "unrendered_config_call_dict", "unrendered_database"),
    *("unrendered_schema", "database", "schema", "alias", "identifier", "quoting", "target_database", "target_schema"),
    *("depends_on", "extra_ctes", "extra_ctes_injected", "contract"),
}
# Only of these kinds: labels that no rule can ask for, and what follows the target.
UNREAD = {
    "model": {"latest_version", "latest_version_pointer"},
    "snapshot": {"snapshot_meta_column_names"},
    "source": {"tags"},
    "seed": {"tags"},
    "exposure": {"tags"},
    # What these do shows in the query that is run.
    "test": {"tags", "meta", "relation_name", "where", "column_name"},
    "unit_test": {"tags", "meta", "model", "version", "versions"},
}
# These are compared as they are written.
UNREAD_OF_OTHERS = {"tags", "meta", "compiled_code", "relation_name"}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    write_files(folder, FILES | MORE)
    dbt(folder, "compile", "--exclude", "test_type:unit")
    written = json.loads((folder / "target/manifest.json").read_text())
    # dbt's own macros are most of the file, and only slow each of the many readings down.
    return written | {
        "macros": {key: each for key, each in written["macros"].items() if each["package_name"] == "shop"}
    }


def other_than(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, str) and value.endswith('"'):
        return f'{value[:-1]}x"'
    if isinstance(value, dict) and "name" in value:
        return value | {"name": "extra"}
    if isinstance(value, dict):
        return value | {"extra": {"name": "extra", "constraints": [{"type": "not_null"}]}}
    return [*value, "extra"] if isinstance(value, list) else f"{value or ''}x"


def is_noticed(before, after):
    request = Request(Tree(), Tree(), base_artifacts=before, head_artifacts=Artifacts(json.dumps(after).encode()))
    report, _, faults = run_static_checks(request, gates=False)
    assert faults == ()
    return bool(report.items or report.unchecked or report.impact.unreadable)


@pytest.mark.parametrize("section", ["nodes", "sources", "exposures", "unit_tests"])
def test_a_field_that_differs_is_judged_or_unchecked(manifest, section):
    before, passed_over, tried = Artifacts(json.dumps(manifest).encode()), set(), set()
    assert not is_noticed(before, manifest)
    for entry in manifest[section].values():
        kind = entry["resource_type"]
        for holder in (entry, entry["config"]):
            for key in [*holder, "a_field_of_the_future"]:
                if key == "config" or (kind, holder is entry, key) in tried:
                    continue
                tried.add((kind, holder is entry, key))
                kept = dict(holder)
                holder[key] = other_than(holder.get(key))
                if not is_noticed(before, manifest) and key not in HARMLESS | DERIVED | UNREAD.get(
                    kind, UNREAD_OF_OTHERS
                ):
                    passed_over.add((kind, key))
                holder.clear()
                holder.update(kept)
    assert len(tried) > 15
    assert passed_over == set()


def test_so_is_a_section_of_the_future(manifest):
    assert is_noticed(Artifacts(json.dumps(manifest).encode()), manifest | {"pipelines": {"a": {"sql": "drop"}}})
