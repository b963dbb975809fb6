"""An expression as a term, as if each group and each window held copies of one row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.duckdb import DuckDB

from gates.examples.formula import COPIES, Cell, Term, gathered, term_of
from gates.profiles.functions import EACH_CALL, TIME_OF_DAY, Volatility, volatility_of

_LONGEST_SQL = 4000
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank)
_WRAPPERS = (exp.IgnoreNulls, exp.RespectNulls, exp.Order, exp.Ordered, exp.Limit, exp.Alias)


class CellNames:
    """One for both versions of a statement, so that what they share has the same text."""

    def __init__(self) -> None:
        self._names: dict[Cell, str] = {}

    def __getitem__(self, cell: Cell) -> str:
        return self._names.setdefault(cell, f"c{len(self._names)}")

    def term(self, cell: Cell) -> Term:
        return Term(self[cell], frozenset([cell]), cell=cell)


def written(node: exp.Expr, inner: Callable[[exp.Expr], Term | None]) -> Term:
    """`inner` gives the term of a part that is not to be copied as it stands, such as a column."""
    parts: list[Term] = []

    def copy(each: Any) -> Any:
        if isinstance(each, list):
            return list(map(copy, each))
        if not isinstance(each, exp.Expr):
            return each
        if each is not node and (term := inner(each)):
            parts.append(term)
            return exp.Var(this=term.sql if term.cell else f"({term.sql})")
        start = len(parts)
        copied = type(each)(**{key: copy(value) for key, value in each.args.items()})
        if isinstance(each, exp.Func):
            parts.append(_volatility(each))
        if isinstance(each, exp.Literal | exp.Func | exp.Binary | exp.Neg) and not any(p.cells for p in parts[start:]):
            parts.append(Term("", constants=(_sql(copied.copy()),)))
        return copied

    sql = _sql(copy(node))
    return replace(gathered(parts), sql=sql if len(sql) < _LONGEST_SQL else "NULL")


def over_copies(node: exp.Expr, term: Callable[[exp.Expr], Term], here: Term, names: CellNames) -> Term | None:
    """What an aggregate or a window function gives. None for any other node. `here` is NULL where there is no row."""
    copies = names.term(COPIES)
    if isinstance(node, _WRAPPERS):
        return term(node.this)
    if isinstance(node, exp.Window):
        return copies if isinstance(node.this, _RANKS) else term(node.this)
    if isinstance(node, exp.Distinct):
        return term(node.expressions[0]) if node.expressions else None
    if isinstance(node, exp.WithinGroup):
        return term(node.expression.expressions[0])
    if isinstance(node, exp.Filter):
        otherwise = "0" if isinstance(node.this, exp.Count) else "NULL"
        return term_of(f"CASE WHEN {{}} THEN {{}} ELSE {otherwise} END", term(node.expression.this), term(node.this))
    if not isinstance(node, exp.AggFunc):
        return None
    value = term(node.this) if isinstance(node.this, exp.Expr) and not node.this.is_star else here
    if isinstance(node, exp.Count):
        return term_of("CASE WHEN ({}) IS NULL THEN 0 ELSE {} END", value, copies)
    if isinstance(node, exp.CountIf):
        return term_of("CASE WHEN {} THEN {} ELSE 0 END", value, copies)
    if isinstance(node, exp.Sum) and not isinstance(node.this, exp.Distinct):
        return term_of("({}) * {}", value, copies)
    others = (term(each) for each in node.iter_expressions() if each is not node.this)
    return replace(gathered((value, *others)), sql=value.sql, cell=value.cell)


def _volatility(call: exp.Func) -> Term:
    named = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
    volatility = Volatility.RANDOM if isinstance(call, exp.Rand) else volatility_of(named)
    by_clock = volatility in TIME_OF_DAY
    return Term("", by_clock=by_clock, by_chance=volatility in EACH_CALL and not by_clock)


def _sql(node: exp.Expr) -> str:
    return node.sql(DuckDB, copy=False, unsupported_level=ErrorLevel.IGNORE)
