"""A model's outputs against the columns that it declares."""

from collections.abc import Iterator

from sqlglot import exp

from gates.project.model import Column, Model
from gates.sql.binder.bound import Bound, Fault, Output
from gates.sql.hints import nearest, typed
from gates.sql.parse import opening
from gates.sql.schema import Schema
from gates.sql.types import NUMBERS, Family, fits, loses_scale

# Each search is over every column that is missing.
_HINTED_OUTPUTS = 50


def target_faults(schema: Schema, model: Model, bound: Bound) -> list[Fault]:
    return [
        *_nameless(schema, bound),
        *_repeated(bound),
        *_unmatched(schema, model, bound),
        *_mistyped(schema, model, bound),
    ]


def target_notes(schema: Schema, model: Model, bound: Bound) -> list[Fault]:
    return [
        _at(
            bound,
            output,
            "lost-scale",
            f"{typed(column.name)} has {output.type.scale} digits after the point, and {column.type} keeps fewer.",
            "Round it, to say that this is meant.",
        )
        for output, column in _pairs(schema, model, bound)
        if output.type and loses_scale(output.type, schema.column_type(column))
    ]


def declared_for(schema: Schema, model: Model) -> dict[str | None, Column]:
    """The target's columns, by each name that fills them."""
    columns = model.columns or ()
    spelled: dict[str | None, Column] = {column.written: column for column in columns if column.written}
    return spelled | {schema.column_name(column): column for column in columns}


def _pairs(schema: Schema, model: Model, bound: Bound) -> list[tuple[Output, Column]]:
    declared = declared_for(schema, model)
    return [(output, declared[output.name]) for output in bound.outputs if output.name in declared]


def _at(bound: Bound, output: Output, rule: str, message: str, instead: str) -> Fault:
    return Fault(*bound.parsed.span(output.node), rule, message, instead, output.name or "")


def _nameless(schema: Schema, bound: Bound) -> Iterator[Fault]:
    """The Dialect gate asks for a name where it sees the expression, which behind a star it does not."""
    for output in bound.outputs if schema.profile.rules_known else ():
        if output.name is None and output.referent is not None:
            yield _at(bound, output, "unnamed-output", "This * takes in a column with no name.", "Give it an alias.")


def _repeated(bound: Bound) -> Iterator[Fault]:
    seen: set[str] = set()
    for output in bound.outputs:
        if output.name in seen:
            instead = "List the columns, and give each a name of its own." if output.referent else "Give it an alias."
            yield _at(bound, output, "repeated-output", f"Two outputs are called {typed(output.name)}.", instead)
        elif output.name is not None:
            seen.add(output.name)


def _unmatched(schema: Schema, model: Model, bound: Bound) -> Iterator[Fault]:
    if model.columns is None:
        return
    declared = declared_for(schema, model)
    filled: dict[str, str | None] = {}
    for output, column in _pairs(schema, model, bound):
        if filled.setdefault(column.name, output.name) != output.name:
            message = f"Two outputs fill the column {typed(column.name)}."
            yield _at(bound, output, "repeated-output", message, "Leave one of them out.")
    missing = [column.name for column in model.columns if column.name not in filled]
    extra = [(each.name, each) for each in bound.outputs if each.name is not None and each.name not in declared]
    for index, (name, output) in enumerate(extra):
        near = nearest(name, missing) if index < _HINTED_OUTPUTS else None
        if _has_fault(bound, output):
            # A misspelt column is one fault, and not an extra and a missing output as well.
            missing = [other for other in missing if other != near]
            continue
        instead = f"Call it {typed(near)}." if near else "Declare it under columns, or leave it out."
        message = f"{model.name} declares no column {typed(name)}."
        yield _at(bound, output, "extra-output", message, instead)
    if missing and not bound.open:
        start, end = _select_list(bound)
        for name in missing:
            message = f"{model.name} declares the column {typed(name)}, and no output has that name."
            yield Fault(start, end, "missing-output", message, "Select it, or take it out of columns.", name)


def _has_fault(bound: Bound, output: Output) -> bool:
    return isinstance(output.node, exp.Column) and not output.node.is_star and bound.referent(output.node) is None


def _select_list(bound: Bound) -> tuple[int, int]:
    if not bound.outputs:
        return opening(bound.parsed.text)
    start, end = bound.parsed.span(bound.outputs[0].node)
    return start, max(end, bound.parsed.span(bound.outputs[-1].node)[1])


def _mistyped(schema: Schema, model: Model, bound: Bound) -> Iterator[Fault]:
    for output, column in _pairs(schema, model, bound):
        target = schema.column_type(column)
        if output.type is None or target is None or fits(output.type, target):
            continue
        families = {output.type.family, target.family}
        narrows = families <= NUMBERS or families == {Family.DATE, Family.TIMESTAMP}
        kind = str(output.type)
        if output.type.family is Family.NUMBER:
            kind = f"a number ({output.type.at_least} or wider)" if narrows else "a number"
        message = f"{typed(column.name)} is {kind}, and {model.name} declares {column.type}"
        instead = f"Cast it to {column.type}, or declare the column's real type."
        yield _at(bound, output, "type-mismatch", message + (", which is narrower." if narrows else "."), instead)
