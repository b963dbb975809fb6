"""The sandbox's end of a session: it holds the one engine that lives in this process."""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from gates.plane.engines.interface import Engine, Lacks, Load, Opening, Relation, Result
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition

T = TypeVar("T")

_STAGING = ("redline_staging", "result")
_open: list[Engine] = []


def open_engine(implementation: str, opening: Opening) -> str:
    """Put an empty database in the place of the last one. Returns the engine's version."""
    import pyarrow as pa

    # Arrow's own allocator reserves a gigabyte of the address space that the sandbox is allowed.
    pa.set_memory_pool(pa.system_memory_pool())
    close_engine()
    module, _, name = implementation.partition(":")
    _open.append(getattr(importlib.import_module(module), name)(opening))
    return _open[0].version


def close_engine() -> None:
    if _open:
        _open.pop().close()


def define(definitions: Sequence[Definition]) -> Lacks:
    with _engine() as engine:
        return engine.define(definitions)


def load(table: Load) -> None:
    with _engine() as engine:
        try:
            engine.load(table)
        except Failure as failure:
            if failure.error_class is not ErrorClass.LOAD_FAILED or table.exact or not table.own_types:
                raise
            # Another engine's values need not fit this one's types.
            engine.load(replace(table, own_types={}))


def drop(relations: Sequence[Relation]) -> None:
    with _engine() as engine:
        for relation in relations:
            engine.drop(relation)


def run(sql: str, search_path: Sequence[str]) -> Result:
    if "\0" in sql:  # an engine written in C would stop reading there
        raise Failure(ErrorClass.SYNTAX, "The text holds a NUL character.", sql.index("\0"))
    with _engine() as engine:
        return engine.run(sql, search_path)


def convert(table: Load, common_types: Mapping[str, str]) -> Result:
    """Cast some columns, as an INSERT into a table of those types would."""
    load(replace(table, relation=_STAGING))
    with _engine() as engine:
        columns = (
            f"cast({engine.quoted(name)} as {engine.own_type(common_types[name])}) as {engine.quoted(name)}"
            if name in common_types
            else engine.quoted(name)
            for name in table.rows.column_names
        )
        try:
            return engine.run(f"select {', '.join(columns)} from {engine.quoted(*_STAGING)}", ())
        finally:
            engine.drop(_STAGING)


def ask(function: Callable[..., T], *arguments: object) -> T:
    with _engine() as engine:
        return function(engine, *arguments)


@contextmanager
def _engine() -> Iterator[Engine]:
    if not _open:  # this process took the place of one that died
        raise Failure(ErrorClass.ENGINE_LOST)
    try:
        yield _open[0]
    except MemoryError:
        raise Failure(ErrorClass.MEMORY_LIMIT) from None
