"""Where a catalog and the data differ. It tells names and types, and no value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gates.plane.config import PlaneFile
from gates.plane.sampling.apply_types import apply_types
from gates.plane.sampling.scratch import Scratch
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault, Demand
from gates.plane.sources.files import FileSource
from gates.plane.sources.local import connect, parquet_faults
from gates.plane.sources.names import Names
from gates.plane.sources.registry import open_source, schema_of
from gates.plane.sources.types import canonical, duckdb_type
from gates.profiles import PORTABLE
from gates.project.model import Column, Project, Table
from gates.project.names import name_of
from gates.sql.types import family

Kind = Literal[
    "no_source", "missing_table", "undeclared_table", "missing_column", "undeclared_column", "type", "unreadable"
]


@dataclass(frozen=True)
class Drift:
    table: str
    kind: Kind
    message: str
    column: str | None = None
    declared: str | None = None
    found: str | None = None


def find_drift(project: Project, plane: PlaneFile, tell: Callable[[str], None]) -> Iterator[Drift]:
    by_schema: dict[str | None, list[Table]] = {}
    for table in project.tables.values():
        by_schema.setdefault(schema_of(plane, table.relation), []).append(table)
    for table in by_schema.get(None, []):
        yield Drift(table.name, "no_source", f"{table.name} has no source in the plane file.")
    for schema in plane.sources:
        with open_source(plane, schema) as source:
            for table in by_schema.get(schema, []):
                tell(f"Reading {table.name}")
                try:
                    yield from _of_table(source, table)
                except (DataFault, OSError) as fault:
                    yield Drift(table.name, "unreadable", sentence(table.name, fault))
            for name in undeclared(source, project).values():
                yield Drift(name, "undeclared_table", f"{name} is in the data, and not in the catalog.")


def undeclared(source: Source, project: Project) -> dict[str, str]:
    """The source's tables that are neither in the catalog nor built by a model: stored names, and names in SQL."""
    stored = source.tables()
    names, own = Names(stored, source.has_exact_names), Names([source.schema])
    relations = [*(table.relation for table in project.tables.values()), *(m.relation for m in project.models.values())]
    known = {
        at for relation in relations if relation[:-1] and own.find(relation[-2]) for at in names.find(relation[-1])
    }
    typed = source.typed_names(stored)
    return {stored[at]: name_of((source.schema, name)) for at, name in enumerate(typed) if at not in known}


def sentence(table: str, fault: DataFault | OSError) -> str:
    if isinstance(fault, DataFault):
        return f"{table} {fault}."
    return f"{table} cannot be read: {fault.strerror or type(fault).__name__}."


def misfits(source: Source, stored: str, columns: Sequence[Column]) -> Iterator[tuple[Column, DataFault]]:
    """What is amiss with inferred types: a value that does not fit, or a few that make a whole column text.

    Raises `DataFault` if the table cannot be read at all.
    """
    yield from _refused(source, stored, columns)
    if isinstance(source, FileSource):
        yield from source.strays(stored, columns)


def _refused(source: Source, stored: str, columns: Sequence[Column]) -> Iterator[tuple[Column, DataFault]]:
    scratch = Scratch()
    demand = Demand(tuple(columns), source.first_rows, scratch.path)
    extract = source.extract(stored, demand)
    with connect() as connection, parquet_faults():
        for column in columns:
            try:
                apply_types(connection, extract, replace(demand, columns=(column,)), PORTABLE, cap=demand.rows)
            except DataFault as fault:
                yield column, fault


def _of_table(source: Source, table: Table) -> Iterator[Drift]:
    stored = source.find(table.relation[-1])
    if stored is None:
        yield Drift(table.name, "missing_table", f"{table.name} is in the catalog, and not in the data.")
        return
    declared = [column.name for column in table.columns or ()]
    own = source.columns(stored, declared) if isinstance(source, FileSource) else source.columns(stored)
    names = Names([column.name for column in own], source.has_exact_names)
    paired: dict[str, int] = {}
    for column in table.columns or ():
        if found := names.find(column.name):
            paired[column.name] = found[0]
        else:
            message = f"{table.name}.{column.name} is in the catalog, and not in the data."
            yield Drift(table.name, "missing_column", message, column.name, column.type)
    has_more = table.columns is not None and len(set(paired.values())) < len(own)
    for at, name in enumerate(source.typed_names([column.name for column in own]) if has_more else ()):
        if at not in paired.values():
            kind = canonical(own[at].type)
            message = f"{table.name}.{name} ({kind}) is in the data, and not in the catalog."
            yield Drift(table.name, "undeclared_column", message, name, found=kind)

    present = [column for column in table.columns or () if column.name in paired and column.type]
    inferred = present
    if source.is_typed(stored):
        keys = source.keys(stored) if isinstance(source, FileSource) else []
        inferred = [column for column in present if own[paired[column.name]].name.lower() in keys]
        for column in present:
            if column not in inferred and _differ(column.type, kind := canonical(own[paired[column.name]].type)):
                message = f"{table.name}.{column.name} is {column.type} in the catalog, and {kind} in the data."
                yield Drift(table.name, "type", message, column.name, column.type, kind)
    if inferred:
        for column, fault in _refused(source, stored, inferred):
            kind = canonical(own[paired[column.name]].type)
            yield Drift(table.name, "type", sentence(table.name, fault), column.name, column.type, kind)


def _differ(declared: str | None, found: str | None) -> bool:
    exact = duckdb_type(declared), duckdb_type(found)
    families = family(declared), family(found)
    return exact[0] != exact[1] if all(exact) else all(families) and families[0] != families[1]
