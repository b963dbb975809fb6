"""Reads that go through a string or a variable, such as `identifier('raw.orders')`, which no binder can follow."""

import re
from dataclasses import dataclass

from sqlglot import exp

from gates.sql.parse import Parsed

# Each takes a table's name, or a query, as a value.
_ANYWHERE = frozenset(
    {"identifier", "query_table", "json_execute_serialized_sql", "to_query", "result_scan", "ts_stat", "connectby"}
    | {"crosstab", "crosstab2", "crosstab3", "crosstab4"}
    | {f"{what}_to_xml{more}" for what in ("query", "table") for more in ("", "schema", "_and_xmlschema")}
)
# Elsewhere these are ordinary names.
_IN_FROM = frozenset({"table", "query", "histogram", "histogram_values", "summary", "table_changes"})
# The string that these are given names no table.
_UNNAMED = frozenset({"result_scan"})
WORDS = _ANYWHERE | _IN_FROM
_STEMS = [word for word in sorted(WORDS) if not any(word != other and word.startswith(other) for other in WORDS)]
_CALL = re.compile(rf"""\b(?:{"|".join(sorted(WORDS))})["`]?\s*(?:\(|/\*|--|//)""", re.IGNORECASE)


@dataclass(frozen=True)
class IndirectRead:
    node: exp.Expr
    # Whether any table that it reads is spelled out in the statement's text. If not, it may read anything.
    spelled_out: bool


def may_read_indirectly(text: str) -> bool:
    """Without parsing."""
    if not text.isascii():
        return bool(_CALL.search(text))
    # Trying the pattern at every character takes ten times as long.
    lowered = text.lower()
    places = (found.start() for stem in _STEMS if stem in lowered for found in re.finditer(stem, lowered))
    return any(_CALL.match(text, place) for place in places)


def indirect_reads(parsed: Parsed) -> tuple[IndirectRead, ...]:
    if parsed.tree is None or not may_read_indirectly(parsed.text):
        return ()
    calls = parsed.tree.find_all(exp.Func, exp.TableFromRows, exp.DynamicIdentifier, bfs=False)
    return tuple(filter(None, map(_read_by, calls)))


def _read_by(call: exp.Expr) -> IndirectRead | None:
    in_from = isinstance(call.parent, exp.Table | exp.Lateral | exp.TableFromRows)
    if isinstance(call, exp.Anonymous):
        name, argument = call.name.lower(), next(iter(call.expressions), None)
    elif isinstance(call, exp.TableFromRows):
        name, argument, in_from = "table", call.this, True
    else:
        name, argument = "identifier" if isinstance(call, exp.DynamicIdentifier) else call.key, call.this
    if argument is None or name not in (WORDS if in_from else _ANYWHERE):
        return None
    if name == "table" and _gives_rows(argument):
        return None
    # In an expression it stands for a column, of a table that is named in FROM.
    names_a_column = name == "identifier" and not isinstance(call.parent, exp.Table | exp.TableFromRows)
    return IndirectRead(call, names_a_column or (name not in _UNNAMED and _is_spelled_out(argument)))


def _gives_rows(argument: exp.Expr) -> bool:
    """`table(flatten(…))` only wraps a call, which is judged by itself."""
    call = argument.expression if isinstance(argument, exp.Dot) else argument
    return isinstance(call, exp.Func) and not isinstance(call, exp.Binary | exp.Concat | exp.Cast)


def _is_spelled_out(argument: exp.Expr) -> bool:
    if isinstance(argument, exp.Array):
        return all(map(_is_spelled_out, argument.expressions))
    if argument.is_string or isinstance(argument, exp.RawString | exp.Heredoc):
        return "\\" not in argument.name and not may_read_indirectly(argument.name)
    return False
