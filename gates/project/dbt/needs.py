"""The columns that dbt's tests, settings and semantic models name, and cannot do without."""

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from gates.project.dbt import naming
from gates.project.dbt.artifacts import Consumer, Node
from gates.project.dbt.templates import template_of
from gates.sql.parse import parse

# Arguments of dbt's own and dbt_utils' generic tests that name columns of the model under test.
_COLUMN_ARGUMENTS = ("column_name", "combination_of_columns", "group_by_columns")
_OF_ANY_TABLE = ("partition_by", "partitioned_by", "cluster_by", "sort", "dist")
_OF_OTHER_TABLES = frozenset({"select", "join", "using", "into", "exists", "grant", "revoke", "add", "rename"})
_NO_COLUMNS = frozenset({"all", "even", "auto"})


def columns_tested(test: Node) -> Iterator[tuple[str, str]]:
    """Unique ids, each with a column that a generic test needs of it."""
    needs = test.depends_on.nodes
    # A test on a source is attached to nothing, and depends on it last.
    tested = test.attached_node or (needs[-1] if needs else None)
    if test.test_metadata is None or tested is None:
        return
    arguments = {"column_name": test.column_name, **test.test_metadata.kwargs}
    for value in map(arguments.get, _COLUMN_ARGUMENTS):
        yield from ((tested, each) for each in listed(value) if isinstance(each, str))
    if test.test_metadata.name.startswith("relationships") and isinstance(field := arguments.get("field"), str):
        yield next((key for key in needs if key != tested), tested), field


def columns_configured(node: Node) -> Iterator[tuple[str, str]]:
    """Each setting with a column or an expression that it names. dbt ignores those that do not suit the model."""
    config, keys = node.config, list(_OF_ANY_TABLE)
    spine = (node.model_extra or {}).get("time_spine")
    if isinstance(spine, dict) and isinstance(column := spine.get("standard_granularity_column"), str):
        yield "time_spine", column
    yield from (("post_hook", f"({word})") for word in _words_of_own_hooks(node))
    if config.get("materialized") in ("view", "ephemeral"):
        return
    if node.resource_type == "snapshot":
        keys += ["unique_key", "updated_at", *(["check_cols"] if config.get("strategy") == "check" else [])]
    elif config.get("materialized") == "incremental":
        strategy = config.get("incremental_strategy")
        keys += [] if strategy in ("append", "insert_overwrite") else ["unique_key", "merge_update_columns"]
        keys += ["event_time"] if strategy == "microbatch" else []
    for key in keys:
        values = (each.get("field") if isinstance(each, dict) else each for each in listed(config.get(key)))
        yield from ((key, each) for each in values if isinstance(each, str) and each.lower() not in _NO_COLUMNS)
    for index in listed(config.get("indexes")):
        named = listed(index.get("columns")) if isinstance(index, dict) else []
        yield from (("indexes", each) for each in named if isinstance(each, str))


def _words_of_own_hooks(node: Node) -> list[str]:
    """Those of hooks that read the model's own table and no other, so that any of its columns among them is meant."""
    words = []
    for hook in listed(node.config.get("post-hook")):
        template = template_of(str(hook.get("sql") if isinstance(hook, dict) else hook))
        own = [word for word in re.sub("'[^']*'", "", template.code).split() if word.isidentifier()]
        if template.words == {"this"} and _OF_OTHER_TABLES.isdisjoint(own):
            words += own
    return list(dict.fromkeys(words))


def columns_modelled(semantic_model: Consumer) -> Iterator[str]:
    """The column or expression of each entity, dimension and measure."""
    fields = semantic_model.model_extra or {}
    for each in (each for key in ("entities", "dimensions", "measures") for each in listed(fields.get(key))):
        if isinstance(each, dict) and isinstance(written := each.get("expr") or each.get("name"), str):
            yield written


def columns_measured(metric: Consumer) -> Iterator[tuple[str, str]]:
    """The semantic model and expression of a metric that aggregates by itself, with no measure between."""
    parameters = (metric.model_extra or {}).get("type_params")
    aggregation = parameters.get("metric_aggregation_params") if isinstance(parameters, dict) else None
    if isinstance(parameters, dict) and isinstance(aggregation, dict):
        yield str(aggregation.get("semantic_model")), str(parameters.get("expr") or metric.name)


def columns_in(written: str, dialect: str) -> list[tuple[str, bool]]:
    """Each name, and whether it is surely a column: `day` in an expression may be a date part."""
    if naming.is_column(written):
        return [(written, written.lower() not in ("true", "false", "null"))]
    parsed = parse(f"select {written}", dialect)
    columns = parsed.tree.find_all(exp.Column, bfs=False) if parsed.tree else ()
    spans = (parsed.span(each) for each in columns if not each.table and each.parent_select is parsed.tree)
    return [(parsed.text[start:end], False) for start, end in spans]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
