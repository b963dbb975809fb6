"""Gives an extract its declared types, once its values are known to fit them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import duckdb

from gates.plane.sampling.fitting import Fit, fit
from gates.plane.sampling.typed_extract import TypedExtract
from gates.plane.sources.extract import LINE, DataFault, Demand, Extract, pick
from gates.plane.sources.local import describe
from gates.plane.sources.names import literal
from gates.plane.sources.types import MAX_DIGITS, duckdb_type
from gates.project.model import Column
from gates.project.names import quote
from gates.sql.types import Family, family, parse_type

_VIRTUAL_COLUMNS = {"file_index", "file_row_number"}


def apply_types(
    connection: duckdb.DuckDBPyConnection, extract: Extract, demand: Demand, dialect: str, cap: int
) -> TypedExtract:
    # So a copy that was cut is known by its length, with found rows or without.
    demand = replace(demand, rows=demand.rows + extract.added)
    stored = describe(connection, extract.scan)
    if _VIRTUAL_COLUMNS & {name.lower() for name in stored}:
        raise DataFault("has a column called file_index or file_row_number, which the Parquet reader keeps for itself")
    stored.pop(LINE, None)
    typed = TypedExtract(extract, _offsets(connection, extract.files), demand.rows)
    columns, all_names = demand.needed, list(stored)
    if extract.names is None:
        names = list(demand.names_in(all_names).values())
    else:
        names = [all_names[at] for at in pick(all_names, [Column(extract.names[each.name]) for each in columns])]
    types = [
        "VARCHAR"
        if name in extract.verbatim
        else duckdb_type(column.type, dialect) or _own_type(connection, typed, name, stored[name], column, demand.rows)
        for name, column in zip(names, columns, strict=True)
    ]
    fits = [
        fit(name, stored[name], kind, parse_type(column.type, dialect))
        for name, kind, column in zip(names, types, columns, strict=True)
    ]
    typed = replace(typed, columns=columns, types=tuple(types), fits=tuple(fits))
    check(connection, typed, typed.first(demand.rows))
    is_parsed = any(fit.misfit and stored[name] == "VARCHAR" for fit, name in zip(fits, names, strict=True))
    return _typed_copy(connection, typed, demand.folder) if is_parsed and cap < typed.rows <= demand.rows else typed


def _typed_copy(connection: duckdb.DuckDBPyConnection, shelf: TypedExtract, folder: Path) -> TypedExtract:
    """So that the searches of a large table of text do not parse it again and again."""
    names = [f"c{position}" for position in range(len(shelf.fits))]
    items = ", ".join(f"{fit.value} AS {name}" for fit, name in zip(shelf.fits, names, strict=True))
    file = folder / "typed.parquet"
    connection.execute(f"COPY (SELECT {items} FROM {shelf.scan}) TO {literal(file)} (ROW_GROUP_SIZE 32768)")
    extract = replace(shelf.extract, files=(file,))
    return replace(shelf, extract=extract, offsets=(0, shelf.rows), fits=tuple(map(Fit, names, names)))


def check(connection: duckdb.DuckDBPyConnection, shelf: TypedExtract, condition: str) -> None:
    """Refuse the first value that does not fit, among the rows that meet the condition."""
    cases = [f"WHEN {fit.misfit} THEN {position}" for position, fit in enumerate(shelf.fits) if fit.misfit]
    if not cases:
        return
    is_text_file = LINE in describe(connection, shelf.scan)
    found = connection.execute(
        f"SELECT CASE {' '.join(cases)} END AS __misfit, file_index, {LINE if is_text_file else 'file_row_number + 1'} "
        f"FROM {shelf.scan} WHERE ({condition}) AND __misfit IS NOT NULL LIMIT 1"
    ).fetchone()
    if found:
        position, file, row = found
        column, origins = shelf.columns[position], shelf.extract.origins
        place = f"{'line' if is_text_file else 'row'} {row}" + (f" of {origins[file]}" if origins else "")
        kind = column.type or shelf.types[position].lower()
        raise DataFault(f"has a value in column {column.name} that does not fit its type, {kind}, at {place}")


def _offsets(connection: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> tuple[int, ...]:
    query = f"SELECT file_name, num_rows FROM parquet_file_metadata([{', '.join(map(literal, files))}])"
    counts = dict(connection.execute(query).fetchall())
    return (0, *accumulate(counts[str(file)] for file in files))


def _own_type(
    connection: duckdb.DuckDBPyConnection, shelf: TypedExtract, name: str, stored: str, column: Column, rows: int
) -> str:
    """For a column whose declaration does not settle its type."""
    own = shelf.extract.types.get(name)
    settled = duckdb_type(own) or duckdb_type(stored) or stored
    if Family.DECIMAL not in (family(column.type), family(own)) or settled.startswith("DECIMAL"):
        return "DOUBLE[]" if own and own.startswith("numeric") and own.endswith("[]") else settled
    # A decimal with no size is as wide as its values need.
    text = f"{quote(name)}::VARCHAR"
    whole, scale = connection.execute(
        rf"SELECT max(length(regexp_extract({text}, '\d+'))), max(length(regexp_extract({text}, '\.(\d*[1-9])', 1))) "
        f"FROM {shelf.scan} WHERE {shelf.first(rows)}"
    ).fetchall()[0]
    scale = min(scale or 0, max(0, MAX_DIGITS - (whole or 0)))
    return f"DECIMAL({18 if (whole or 0) + scale <= 18 else MAX_DIGITS},{scale})"
