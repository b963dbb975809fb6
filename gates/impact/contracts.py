"""Whether a model's types are exactly those of its dbt contract. dbt allows no widening there."""

from collections.abc import Iterable, Iterator

from gates.catalog.target import declared_for
from gates.project.model import Column, Model
from gates.report.impact import Change
from gates.report.reach import objects_in
from gates.report.unchecked import Unchecked
from gates.sql.binder.bound import Bound, Fault, Output
from gates.sql.contract_types import is_exact
from gates.sql.hints import typed
from gates.sql.schema import Schema
from gates.sql.types import fits

RULE = "contract-type"


def contract_faults(schema: Schema, model: Model, bound: Bound) -> Iterator[Fault]:
    """Only those that the Catalog gate lets through, since the value would fit."""
    for output, column in _under_contract(schema, model, bound):
        found, wanted = output.type, schema.column_type(column)
        if found and wanted and fits(found, wanted) and is_exact(found, wanted, schema.settings.dialect) is False:
            message = f"{typed(column.name)} is {found}, and the contract of {model.name} wants {column.type}."
            instead = f"Cast it to {column.type}, or change the contract."
            yield Fault(*bound.parsed.span(output.node), RULE, message, instead, column.name)


def unproven_contracts(changes: Iterable[Change], schema: Schema) -> Iterator[Unchecked]:
    """Columns whose type the change may move, where that type could not be worked out."""
    touched: dict[str, set[str | None]] = {}
    for change in (each for each in changes if each.breaking):
        touched.setdefault(change.model, set()).add(change.column)
        for each in objects_in(change.reach):
            if each.kind == "column" and each.mechanism != "rowset_filter":
                touched.setdefault(each.name, set()).add(each.column)
    for name, columns in touched.items():
        model = schema.project.models.get(name)
        if not (model and model.statement and model.exact_types):
            continue
        unproven = [
            column.name
            for output, column in _under_contract(schema, model, schema.as_built(name))
            if column.name in columns
            and is_exact(output.type, schema.column_type(column), schema.settings.dialect) is None
        ]
        if unproven:
            sentence = (
                f"It is not known whether {', '.join(unproven)} will have the contract's type. A cast settles it."
            )
            yield Unchecked(model.statement.file, name, "dbt_contract", sentence)


def _under_contract(schema: Schema, model: Model, bound: Bound) -> list[tuple[Output, Column]]:
    declared = declared_for(schema, model) if model.exact_types else {}
    return [(output, declared[output.name]) for output in bound.outputs if output.name in declared]
