"""Which functions a dialect has.

An entry is a name and the numbers of arguments that it takes: `round/1,2`, or `concat/1+` for one or more. Its kind
says where it stands: `ordered` is an aggregate that needs WITHIN GROUP, `rows` gives rows in a select list, and
`table` gives them in FROM, as does `record`, whose alias lists its columns.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from gates.dialect.allowed import duckdb_functions, portable_functions, postgres_functions
from gates.dialect.outline import Call

_ADDED = {"portable": {}, "duckdb": duckdb_functions.FUNCTIONS, "postgres": postgres_functions.FUNCTIONS}


@dataclass(frozen=True)
class Arity:
    counts: tuple[int, ...]
    or_more: bool

    def takes(self, count: int) -> bool:
        return count in self.counts or (self.or_more and count > self.counts[-1])

    def __str__(self) -> str:
        *others, last = [*map(str, self.counts), *["more"] * self.or_more]
        listed = f"{', '.join(others)} or {last}" if others else last
        return {"0": "no arguments", "1": "1 argument"}.get(listed, f"{listed} arguments")


@cache
def functions_of(dialect: str) -> Mapping[str, Mapping[str, Arity]]:
    """By name, then by kind."""
    found: dict[str, dict[str, Arity]] = {}
    for listing in (portable_functions.FUNCTIONS, _ADDED[dialect]):
        for kind, entries in listing.items():
            for entry in entries.split():
                name, _, counts = entry.partition("/")
                arity = Arity(tuple(map(int, counts.rstrip("+").split(","))), counts.endswith("+"))
                found.setdefault(name, {})[kind] = arity
    return found


# Calls that the grammar checks, or that are no functions to the engines.
_SYNTAX = frozenset({"extract", "position", "overlay", "grouping"})
SYNTAX_CALLS = {"portable": _SYNTAX, "postgres": _SYNTAX, "duckdb": _SYNTAX | {"columns", "grouping_id", "unpack"}}
# Values written without brackets.
BARE_CALLS = frozenset({"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"})
_BUILT_IN_SCHEMAS = {"portable": "", "duckdb": "main.", "postgres": "pg_catalog."}


def kinds_of(name: str, dialect: str) -> Mapping[str, Arity]:
    """Empty if the dialect has no such function."""
    name = name.lower() if dialect == "duckdb" else name
    return functions_of(dialect).get(name.removeprefix(_BUILT_IN_SCHEMAS[dialect]), {})


def kind_of(call: Call, dialect: str) -> str | None:
    """The kind that the function has as it is called here, or None if it has no such kind."""
    kinds = kinds_of(call.name, dialect)
    wanted: tuple[str, ...] = ("scalar", "aggregate", "rows")
    if call.clause == "table":
        wanted = ("table", "record", "rows", "scalar") if dialect == "postgres" else ("table",)
    elif "within_group" in call.extras:
        wanted = ("ordered",)
    elif "over" in call.extras:
        wanted = ("window", "aggregate")
    return next((kind for kind in wanted if kind in kinds), None)
