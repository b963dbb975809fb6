"""Made-up rows that show a difference. They come from the SQL's constants and the declared types, never from data."""

from dataclasses import dataclass, field
from typing import Literal

# `searching`: the server has yet to look. `stopped`: it could not finish.
SearchState = Literal["not_asked", "searching", "done", "stopped"]


@dataclass(frozen=True)
class Rows:
    """A value is text or None. In an input, a column that is left out is NULL."""

    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str | None, ...], ...] = ()
    types: tuple[str, ...] = ()
    # In the place of a result, where an engine raises an error.
    error_class: str | None = None


@dataclass(frozen=True)
class Example:
    """The old SQL and the new give different results on these rows."""

    model: str
    tables: dict[str, Rows]
    before: Rows
    after: Rows
    engine: str = ""
    # Empty where rows only come or go.
    differing_columns: tuple[str, ...] = ()
    # Each version as one query that holds the rows, and needs no table.
    sql_before: str = ""
    sql_after: str = ""
    dbt_unit_test: str = ""


@dataclass(frozen=True)
class EngineExample:
    """The engines give different results for one statement on these rows."""

    model: str
    tables: dict[str, Rows]
    # By engine.
    results: dict[str, Rows] = field(default_factory=dict)
    differing_columns: tuple[str, ...] = ()
    sql: str = ""


@dataclass(frozen=True)
class NoExample:
    """Why a model that is not proven the same has no example."""

    model: str
    reason: Literal["none_found", "no_engine", "types_unknown", "not_runnable", "by_chance", "out_of_budget"]
    sentence: str
