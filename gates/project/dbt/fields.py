"""What a difference in each field of a manifest's entry comes to. A field that is listed nowhere here is unchecked."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from gates.project.dbt.artifacts import Node
from gates.project.dbt.jinja_edits import HOOKS

# Differ between two compiles of the same files.
OF_THE_COMPILE = frozenset(
    {"created_at", "build_path", "compiled_path", "root_path", "compiled", "extra_ctes_injected", "extra_ctes"}
    | {"deferred", "defer_relation", "defer_function"}
)
# Prose, where the files are, and what dbt itself enforces when it parses.
HARMLESS = frozenset(
    {"description", "source_description", "label", "docs", "doc_blocks", "persist_docs", "loader", "arguments"}
    | {"path", "original_file_path", "patch_path", "fqn", "file_key_name", "metadata"}
    | {"access", "group", "deprecation_date", "enabled", "static_analysis"}
)
# Say again what other fields say.
REPEATED = frozenset(
    {"unique_id", "name", "package_name", "checksum", "primary_key", "refs", "sources", "metrics", "functions"}
    | {"unrendered_config", "config_call_dict", "unrendered_config_call_dict", "unrendered_database"}
    | {"unrendered_schema", "database", "schema", "schema_name", "alias", "identifier", "quoting", "node_relation"}
    | {"target_database", "target_schema", "relation_name", "contract", "depends_on"}
)
# The policy's labels.
LABELS = frozenset({"meta", "source_meta", "tags"})
# Settings that decide which rows end up in the table, or what is done to them there.
SHAPING = frozenset(
    {"pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header", "materialized", "full_refresh", "language"}
    | {"incremental_strategy", "unique_key", "incremental_predicates", "predicates", "on_schema_change"}
    | {"merge_update_columns", "merge_exclude_columns", "partition_by", "partitions"}
    | {"event_time", "begin", "batch_size", "lookback"}
    | {"strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes", "dbt_valid_to_current"}
)
_UNREMARKED = OF_THE_COMPILE | HARMLESS | REPEATED | LABELS
# What the gates and impact read, by the kind of entry.
_JUDGED = {
    "model": {"raw_code", "compiled_code", "version", "latest_version", "latest_version_pointer"},
    "snapshot": {"raw_code", "compiled_code", "snapshot_meta_column_names"},
    "seed": {"column_types", "delimiter", "quote_columns"},
    "source": {"source_name"},
    "exposure": {"type", "url", "owner", "maturity"},
    "macro": {"macro_sql"},
    # Where they are run. What a test's settings do shows in its compiled SQL, or is read as its threshold.
    "data test": {"raw_code", "compiled_code", "test_metadata", "column_name", "attached_node"}
    | {"severity", "where", "limit", "fail_calc", "warn_if", "error_if"},
    "run unit test": {"model", "given", "expect", "overrides", "version", "versions"},
}
_COLUMN_PROSE = HARMLESS | LABELS | {"name", "data_type", "quote", "config"}


def differing(kind: str, old: BaseModel, new: BaseModel, same_release: bool) -> list[str]:
    """The fields and settings that differ, and that are neither judged nor harmless."""
    skipped = _UNREMARKED | _JUDGED.get(kind, {"compiled_code"})
    found = []
    for before, after in ((_fields(old), _fields(new)), (_config(old), _config(new))):
        # Each release of dbt has fields of its own.
        keys = before.keys() | after.keys() if same_release else before.keys() & after.keys()
        found += [key for key in keys - skipped if not same(before.get(key), after.get(key), same_release)]
    return sorted(set(found))


def computed_otherwise(old: Node, new: Node) -> bool:
    """Whether a setting that Jinja works out is written differently, so that another run may get another value."""
    before, after = (
        {**node.unrendered_config, " schema": node.unrendered_schema, " database": node.unrendered_database}
        for node in (old, new)
    )
    keys = (before.keys() | after.keys()) - (HARMLESS | LABELS | set(HOOKS)) | {"enabled"}
    pairs = ((repr(before.get(key)), repr(after.get(key))) for key in keys if before.get(key) != after.get(key))
    return any("{{" in text or "{%" in text for pair in pairs for text in pair)


def differs_at_all(old: BaseModel, new: BaseModel) -> bool:
    before, after = _all_of(old), _all_of(new)
    return any(before.get(key) != after.get(key) for key in (before.keys() | after.keys()) - OF_THE_COMPILE)


def same(old: Any, new: Any, same_release: bool = True) -> bool:
    """Prose inside does not count, and nothing is the same as an empty list or map."""
    if old == new:
        return True
    if isinstance(old, BaseModel) and isinstance(new, BaseModel):
        old, new = _all_of(old), _all_of(new)
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        keys = old.keys() | new.keys() if same_release else old.keys() & new.keys()
        return all(
            same(old.get(key), new.get(key), same_release) for key in keys if key not in ("description", "label")
        )
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(same(*pair, same_release) for pair in zip(old, new, strict=True))
    return _is_empty(old) and _is_empty(new)


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, Mapping) else value is None or value in ([], "")


def _all_of(entry: BaseModel) -> dict[str, Any]:
    """As `dict(entry)`, which takes ten times as long."""
    return vars(entry) | (entry.model_extra or {})


def _fields(entry: BaseModel) -> dict[str, Any]:
    fields = _all_of(entry)
    fields.pop("config", None)
    if isinstance(columns := fields.pop("columns", None), dict):
        # Their names and types matter only under a contract, where they are judged.
        details = ((name, key, value) for name, column in columns.items() for key, value in _all_of(column).items())
        kept = {f"{name}.{key}": value for name, key, value in details if key not in _COLUMN_PROSE}
        fields["columns"] = sorted((key, repr(value)) for key, value in kept.items() if not _is_empty(value))
    return fields


def _config(entry: BaseModel) -> Mapping[str, Any]:
    config = getattr(entry, "config", None)
    return config if isinstance(config, Mapping) else {}
