"""Samples and models' results, as the tables that their readers meet.

A model's readers get the first engine's rows on every engine, so that a difference is blamed on the model that
made it and not on them. Each engine keeps the types that it gave those rows itself, as it would in production.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.engines.duck_types import split_array
from gates.plane.engines.interface import NUMBERS, Kind, Load, Relation, Result, ResultColumn
from gates.plane.job import PlannedModel
from gates.plane.sampling.sample import SampledTable
from gates.plane.sources.types import duckdb_type
from gates.project.model import Column, Table
from gates.sql.types import Family, family, parse_type

_POSTGRES_NAME_BYTES = 63
_MAX_PRECISION = 38
# Declared types that the common spelling does not tell from their kin, and that behave otherwise on PostgreSQL.
_POSTGRES_TYPES = {"jsonb": "jsonb", "jsonb[]": "jsonb[]", "char": "bpchar"}


def named(result: Result, planned: PlannedModel) -> Result:
    """With the model's own names, in its own order. DuckDB keeps an alias's case; PostgreSQL folds and cuts it."""
    expected = [column.name for column in planned.model.columns or planned.shape.columns or ()]
    given = [column.name for column in result.columns]
    places: dict[str, int] = {}
    for spelling in (str, str.lower, lambda name: name.lower().encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")):
        free: dict[str, list[int]] = {}
        for place in sorted(set(range(len(given))) - set(places.values())):
            free.setdefault(spelling(given[place]), []).append(place)
        for name in expected:
            if name not in places and free.get(spelling(name)):
                places[name] = free[spelling(name)].pop(0)
    missing = [name for name in dict.fromkeys(expected) if name not in places]
    left = sorted(set(range(len(given))) - set(places.values()))
    if len(missing) == len(left):  # each engine names a bare expression its own way
        places |= dict(zip(missing, left, strict=True))
        places = {name: places[name] for name in expected}
    else:
        # The model's shape is not known in full, so the engine's order stands.
        known = {place: name for name, place in places.items()}
        places = {}
        for place, name in enumerate(given):
            name = known.get(place, name)
            places[f"{name}_{place + 1}" if name in places else name] = place
    columns = tuple(replace(result.columns[place], name=name) for name, place in places.items())
    return Result(columns, result.rows.select(list(places.values())).rename_columns(list(places)))


def only(result: Result, names: Sequence[str]) -> Result:
    by_name = {column.name: column for column in result.columns}
    return Result(tuple(by_name[name] for name in names), result.rows.select(names))


def sample_load(table: SampledTable, declared: Sequence[Column] | None, engine: str) -> Load:
    return Load(table.relation, table.rows, tuple(table.types), _declared_types(declared, engine))


def empty_load(shape: Table, dialect: str, engine: str) -> Load:
    types = {column.name: duckdb_type(column.type, dialect) or "VARCHAR" for column in shape.columns or ()}
    rows = pa.table({name: pa.array([], pa.string()) for name in types})
    return Load(shape.relation, rows, tuple(types.values()), _declared_types(shape.columns, engine))


def target_types(result: Result, declared: Sequence[Column] | None, dialect: str) -> dict[str, str]:
    """In the common spelling, for the columns whose declaration settles it."""
    kinds = {column.name: column.kind for column in result.columns}
    targets = {}
    for column in declared or ():
        # A decimal of no size holds any number as it is, but an integer in it divides as a decimal.
        widened = kinds.get(column.name) is Kind.INTEGER and family(column.type, dialect) is Family.DECIMAL
        target = duckdb_type(column.type, dialect) or (f"DECIMAL({_MAX_PRECISION},0)" if widened else None)
        if target and column.name in kinds:
            targets[column.name] = target
    return targets


def result_load(
    relation: Relation, result: Result, own: Sequence[ResultColumn], declared: Sequence[Column] | None, engine: str
) -> Load:
    """`own` is what `engine` made of the same model, if it ran it."""
    ours = {column.name: column for column in own}
    arrays, own_types = [], {}
    for column, texts in zip(result.columns, result.rows.columns, strict=True):
        if (mine := ours.get(column.name)) and (fitted := _fitted(texts, column, mine)) is not None:
            texts, own_types[column.name] = fitted, mine.own_type
        arrays.append(texts)
    common = tuple(map(_common_type, result.columns, result.rows.columns))
    rows = pa.Table.from_arrays(arrays, result.rows.column_names)
    return Load(relation, rows, common, own_types | _declared_types(declared, engine))


def _fitted(texts: pa.ChunkedArray, theirs: ResultColumn, mine: ResultColumn) -> pa.ChunkedArray | None:
    """The values as text that `mine` holds without loss, if there is such."""
    if mine.own_type == theirs.own_type or texts.null_count == len(texts):
        return texts
    if mine.is_array != theirs.is_array:
        return None
    if mine.kind is Kind.INTEGER and theirs.kind in NUMBERS - {Kind.INTEGER}:
        whole = pc.replace_substring_regex(texts, r"\.0+$", "")
        return whole if pc.all(pc.match_substring_regex(whole, r"^-?\d+$")).as_py() else None
    return texts


def _common_type(column: ResultColumn, texts: pa.ChunkedArray) -> str:
    """PostgreSQL's `numeric` has no size and its arrays have no depth, so they get what their values need."""
    if column.is_array:
        element, depth = split_array(column.common_type)
        depths = (len(text) - len(text.lstrip("[")) for text in texts.drop_null().to_pylist())
        return ("DOUBLE" if element == "NUMERIC" else element) + "[]" * max(depth, *depths, 1)
    if column.common_type != "NUMERIC":
        return column.common_type
    parts = [text.lstrip("-").partition(".") for text in texts.drop_null().unique().to_pylist()]
    scale = max((len(fraction) for _, _, fraction in parts), default=0)
    fits = all(whole.isdigit() and len(whole) + scale <= _MAX_PRECISION for whole, _, _ in parts)
    return f"DECIMAL({_MAX_PRECISION},{scale})" if fits else "DOUBLE"


def _declared_types(declared: Sequence[Column] | None, engine: str) -> dict[str, str]:
    if engine != "postgres":
        return {}
    names = {column.name: str(parse_type(column.type)).partition("(")[0] for column in declared or ()}
    return {name: _POSTGRES_TYPES[kind] for name, kind in names.items() if kind in _POSTGRES_TYPES}
