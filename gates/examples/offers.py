"""An example in forms that can be taken away: a query to paste, and a dbt unit test."""

import re
from collections.abc import Collection, Mapping, Sequence

import yaml
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.examples.bench import Bench
from gates.examples.inputs import InputTable, Tables
from gates.plane.engines.interface import Engine, Result
from gates.project.model import Project
from gates.report.examples import Example, Rows
from gates.sql.binder.bound import Bound, Field
from gates.sql.names import dotted

_NOT_FOR_FIXTURES = re.compile(r"\[|struct|map|blob")


def sql_to_paste(bound: Bound, tables: Tables, inputs: Mapping[str, InputTable], bench: Bench) -> str:
    """A query that holds the rows itself, so that it is safe to run anywhere. Empty unless it gives the same result."""
    bench.put(tables)
    expected = bench.run(bound.parsed.text)
    named = {(each.source.table, each.column) for each in bound.referents.values() if isinstance(each, Field)}
    names = {name: f"made_up_{re.sub(r'[^a-z0-9]+', '_', name.lower())}"[-60:] for name in bound.tables}
    query = f"select * from (\n{_reading(bound, names)}\n) as result"
    for with_every_column in (False, True):
        parts = []
        for name, alias in names.items():
            columns = [each for each in inputs[name].columns if with_every_column or (name, each) in named]
            parts.append(
                _as_cte(alias, inputs[name], columns or list(inputs[name].columns)[:1], tables[name], bench.engine)
            )
        sql = "with " + ",\n".join(parts) + f"\n{query}" if parts else query
        if _texts(bench.run(sql)) == _texts(expected):
            return sql
    return ""


def _reading(bound: Bound, names: Mapping[str, str]) -> str:
    """The statement's text, with these names in the places of its tables."""
    parsed, edits = bound.parsed, []
    for source in (each for query in bound.queries for each in query.sources):
        if source.table and isinstance(source.node, exp.Table):
            parts = dotted(source.node)
            alias = "" if source.node.alias else f" as {parsed.written(parts[-1])}"
            edits.append((parsed.span(parts[0])[0], parsed.span(parts[-1])[1], names[source.table] + alias))
    text = parsed.text[: max(token.end + 1 for token in parsed.tokens if token.token_type != TokenType.SEMICOLON)]
    for start, end, name in sorted(set(edits), reverse=True):
        text = text[:start] + name + text[end:]
    return text.strip()


def _as_cte(
    alias: str, table: InputTable, columns: Sequence[str], rows: Sequence[Mapping[str, str | None]], engine: Engine
) -> str:
    def values(row: Mapping[str, str | None], typed: bool) -> str:
        texts = (
            "null" if (value := row.get(name)) is None else "'" + value.replace("'", "''") + "'" for name in columns
        )
        types = (engine.own_type(table.columns[name].common_type).lower() for name in columns)
        return ", ".join(f"cast({text} as {kind})" if typed else text for text, kind in zip(texts, types, strict=True))

    listed = ",\n         ".join(f"({values(row, typed=not place)})" for place, row in enumerate(rows))
    body = f"values {listed}" if rows else f"select {values({}, typed=True)} where false"
    return f"{alias}({', '.join(map(engine.quoted, columns))}) as (\n  {body}\n)"


def _texts(outcome: object) -> object:
    if not isinstance(outcome, Result):
        return str(outcome)
    return sorted(map(repr, zip(*(column.to_pylist() for column in outcome.rows.columns), strict=True)))


def dbt_unit_test(example: Example, project: Project, inputs: Collection[str]) -> str:
    """It expects the new result. Empty where dbt would want other inputs, as with an ephemeral model between."""
    model = project.models[example.model]
    types = (kind for rows in (*example.tables.values(), example.after) for kind in rows.types)
    if (
        set(model.depends_on or inputs) != set(inputs)
        or model.kind == "semantic_model"
        or any(map(_NOT_FOR_FIXTURES.search, types))
    ):
        return ""
    name, version = _versioned(example.model)
    test = {
        "name": f"{name}_example",
        "model": name,
        **({"versions": {"include": [version]}} if version else {}),
        "given": [
            {"input": _reference(each, project), "rows": _records(example.tables.get(each, Rows()))} for each in inputs
        ],
        "expect": {"rows": _records(example.after)},
    }
    return yaml.safe_dump(
        {"unit_tests": [test]}, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )


def _versioned(name: str) -> tuple[str, str]:
    """dbt's own name for a model, and its version if it has one."""
    found = re.fullmatch(r"(?:.*?\.)??([^.]*)(?:\.v(\d[\d.]*))?", name)
    return (found[1], found[2] or "") if found else (name, "")


def _reference(name: str, project: Project) -> str:
    if (table := project.tables.get(name)) and table.seed is None and "." in name:
        return "source({!r}, {!r})".format(*name.split(".", 1))
    model, version = _versioned(name)
    return f"ref({model!r}, v={version!r})" if version else f"ref({model!r})"


def _records(rows: Rows) -> list[dict[str, object]]:
    """A number stays text unless it is whole, so that no digit is lost on the way."""
    is_whole = ["int" in kind and "interval" not in kind for kind in rows.types]
    typed = (
        [int(value) if value and whole else value for value, whole in zip(row, is_whole, strict=True)]
        for row in rows.rows
    )
    return [dict(zip(rows.columns, row, strict=True)) for row in typed]
