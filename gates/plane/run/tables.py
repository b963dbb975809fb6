"""Samples and models' results, as the tables that their readers meet.

A model's readers get the first engine's rows on every engine, so that a difference is blamed on the model that
made it and not on them. Each engine keeps the types that it gave those rows itself, as it would in production.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.engines.common_types import split_array
from gates.plane.engines.interface import NUMBERS, Kind, Load, Relation, Result, ResultColumn
from gates.plane.engines.registry import plugins
from gates.plane.failure import ErrorClass, Failure
from gates.plane.job import PlannedModel
from gates.plane.sampling.sample import SampledTable
from gates.plane.sources.native import NativeColumn
from gates.plane.sources.types import duckdb_type
from gates.project.model import Column, Model, Table
from gates.sql.contract_types import is_exact
from gates.sql.types import Family, family, parse_type

_MAX_PRECISION = 38


def named(result: Result, planned: PlannedModel, engine: str = "") -> Result:
    """With the model's own names, in its own order. An engine may fold an alias's case, and cut it."""
    expected = [column.name for column in planned.model.columns or planned.shape.columns or ()]
    given = [column.name for column in result.columns]
    places: dict[str, int] = {}
    sizes = (each.name_bytes for name, each in plugins().items() if each.name_bytes and engine in (name, ""))
    longest = min(sizes, default=None)
    for spelling in (str, str.lower, lambda name: name.lower().encode()[:longest].decode(errors="ignore")):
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
    load = Load(table.relation, table.rows, tuple(table.types), _declared_types(declared, engine))
    if table.native is None or table.native.engine != engine:
        return load
    own_types, key = dict(load.own_types), table.native.primary_key
    for column, common in native_columns(table):
        if column.type:
            own_types[column.name] = column.type.sql
        if column.collation:
            own = own_types.get(column.name) or plugins()[engine].own_type(common)
            own_types[column.name] = f"{own} collate {column.collation.sql}"
    return replace(load, own_types=own_types, primary_key=key * (set(key) <= set(table.rows.column_names)), exact=True)


def native_columns(table: SampledTable) -> list[tuple[NativeColumn, str]]:
    """With their common types. A column that the catalog declares as another kind of thing is as declared."""
    common = dict(zip(table.rows.column_names, table.types, strict=True))
    columns = table.native.columns if table.native else ()
    return [(each, common[each.name]) for each in columns if each.name in common and _is_as(each, common[each.name])]


def _is_as(column: NativeColumn, common_type: str) -> bool:
    if column.type and column.type.peculiar and common_type == "VARCHAR" and not column.stand_in.endswith("]"):
        return True
    if exact := duckdb_type(column.stand_in):
        return exact == common_type
    # A number of no size is as wide as its values need.
    return common_type.startswith("DOUBLE[" if column.stand_in.endswith("]") else "DECIMAL")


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
    """A decimal may come with no size and an array with no depth, so they get what their values need."""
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
    if not (own := plugins()[engine].declared_types):
        return {}
    names = {column.name: str(parse_type(column.type)).partition("(")[0] for column in declared or ()}
    return {name: own[kind] for name, kind in names.items() if kind in own}


def contract_failure(result: Result, model: Model, dialect: str) -> Failure | None:
    """The engine knows the types that could not be worked out from the SQL."""
    found = {column.name: parse_type(column.own_type, dialect) for column in result.columns}
    for column in model.columns or () if model.exact_types else ():
        if is_exact(found.get(column.name), parse_type(column.type, dialect), dialect) is False:
            return Failure(ErrorClass.CONTRACT_TYPE, f"{column.name} is {found[column.name]}, and not {column.type}")
    return None
