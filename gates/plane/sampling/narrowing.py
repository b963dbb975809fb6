"""Reads a SELECT's conditions as what they ask of the tables' own columns. Each of them refuses NULL."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from gates.plane.sampling.constants import constant
from gates.plane.sources.probe import Comparison, Key, Kind, Operator, kind_of
from gates.sql.types import SqlType

_RANGES: dict[type[exp.Expr], tuple[Operator, Operator]] = {
    exp.EQ: ("in", "in"),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
_NEVER_RAISING = (exp.Connector, exp.Not, exp.Paren, exp.Is, exp.Exists, exp.Count, exp.Min, exp.Max)
_MOST_CONDITIONS = 16
_WHOLE = ("tinyint", "smallint", "integer", "bigint")


@dataclass(eq=False)
class Use:
    """One way in which a judged model comes to read a table. Rows that fail what is noted here make no difference."""

    table: str
    conditions: list[tuple[Comparison, ...]] = field(default_factory=list)
    # The uses in which a row needs a partner, with our keys and theirs.
    joins: "dict[Use, list[tuple[Key, Key]]]" = field(default_factory=dict)
    # An engine may compute something of the other rows before it drops them, and fail on it.
    may_raise: bool = False


@dataclass(frozen=True)
class Computing:
    """A query that computes on the rows that its own conditions leave. An engine need not pass any other down."""

    uses: frozenset[Use]
    noted: int

    @classmethod
    def on(cls, uses: Collection[Use]) -> "Computing":
        return cls(frozenset(uses), sum(len(use.conditions) + sum(map(len, use.joins.values())) for use in uses))

    def meets_other_rows(self) -> bool:
        """Whether a query around it has narrowed its rows further."""
        return self.on(self.uses) != self or not all(self.uses.issuperset(use.joins) for use in self.uses)


@dataclass(frozen=True)
class Cell:
    """A table's column, on its way to a result with its values unchanged."""

    use: Use
    name: str
    type: SqlType

    @property
    def key(self) -> Key:
        kind = kind_of(self.type)
        assert kind
        return Key(self.name, kind)


# Those behind an expression: one for each arm of a UNION, and none unless it is just a column.
Cells = Callable[[exp.Expr], Sequence[Cell]]


def keeps(before: SqlType, after: SqlType | None) -> bool:
    """Whether converting changes no value, and cannot fail."""
    if after is None or after.name is None:
        return False
    if before.name in _WHOLE and after.name in _WHOLE:
        return _WHOLE.index(before.name) <= _WHOLE.index(after.name)
    is_open_text = kind_of(before) is kind_of(after) is Kind.TEXT and "(" not in after.name
    # Written with no size, these still have one.
    return is_open_text or (before.name == after.name and after.name not in ("decimal", "char"))


def conditions_of(node: exp.Expr, cells: Cells, dialect: str) -> dict[Use, list[tuple[Comparison, ...]]]:
    """What follows for each use from its being true."""
    node, found = node.unnest(), dict[Use, list[tuple[Comparison, ...]]]()
    if isinstance(node, exp.Or):
        found, *others = (conditions_of(part, cells, dialect) for part in node.flatten())
        for other in others:
            found = {use: _either(each, other[use]) for use, each in found.items() if use in other}
    elif isinstance(node, exp.And):
        for part in node.flatten():
            for use, each in conditions_of(part, cells, dialect).items():
                found.setdefault(use, []).extend(each)
    else:
        for column, operator, others_written in _comparisons(node):
            for cell in cells(column):
                values = [constant(each, cell.type, dialect) for each in others_written]
                if values and None not in values:
                    comparison = Comparison(cell.key, operator, tuple(each for each in values if each is not None))
                    found.setdefault(cell.use, []).append((comparison,))
    return found


def _either(ours: list[tuple[Comparison, ...]], theirs: list[tuple[Comparison, ...]]) -> list[tuple[Comparison, ...]]:
    return [(*one, *other) for one in ours for other in theirs][:_MOST_CONDITIONS]


def _comparisons(node: exp.Expr) -> Iterator[tuple[exp.Expr, Operator, Sequence[exp.Expr]]]:
    if type(node) in _RANGES:
        forwards, backwards = _RANGES[type(node)]
        yield node.this, forwards, [node.expression]
        yield node.expression, backwards, [node.this]
    elif isinstance(node, exp.In):
        yield node.this, "in", node.expressions
    elif isinstance(node, exp.Between) and not node.args.get("symmetric"):
        yield node.this, ">=", [node.args["low"]]
        yield node.this, "<=", [node.args["high"]]


def computes(node: exp.Expr, cells: Cells) -> bool:
    """Whether this very node works something out of a row, and so could fail on it."""
    is_operation = isinstance(node, exp.Func | exp.Binary | exp.Unary | exp.Bracket | exp.Interval | exp.AtTimeZone)
    is_safe = isinstance(node, _NEVER_RAISING) or type(node) in _RANGES
    return is_operation and not is_safe and bool(node.find(exp.Column)) and not cells(node)


def may_raise(node: exp.Expr, cells: Cells) -> bool:
    """Whether a condition does more than compare the tables' own values. Its subqueries answer for themselves."""
    if isinstance(node, exp.Query) or cells(node) or not node.find(exp.Column):
        return False
    if isinstance(node, exp.Connector):
        return any(may_raise(part, cells) for part in node.flatten())
    is_test = isinstance(node, exp.Predicate | exp.Not | exp.Paren)
    return not is_test or any(may_raise(part, cells) for part in node.iter_expressions())
