"""Where the names of columns become values: UNPIVOT's labels, the keys of a row as JSON, a struct's fields."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from gates.profiles import profile_of
from gates.sql.binder.bound import Bound, Guess, Referent, Spread
from gates.sql.names import unparenthesized

# Calls that take a name from each column that they are given.
NAMING_CALLS = ("STRUCT", "UNION_VALUE", "ARRAYS_ZIP", "XML", "ALIAS")


@dataclass(frozen=True)
class ShownName:
    of: Referent
    # Whether the order of its columns shows too, as it does in a whole row.
    in_order: bool = False


def keeps_case(dialect: str) -> bool:
    """Whether some engine of the dialect stores an unquoted name as it was typed."""
    return profile_of(dialect).keeps_case


def shown_names(bound: Bound) -> Iterator[ShownName]:
    for node in bound.parsed.tree.walk() if bound.parsed.tree else ():
        referent = bound.referent(node)
        if rows := _rows_in(referent):
            if not _stands_for_columns(node):
                yield from (ShownName(row, in_order=True) for row in rows)
            elif isinstance(node, exp.Columns) and not node.this.is_star:  # a pattern, which minds case
                yield from map(ShownName, rows)
        elif isinstance(node, exp.Pivot) and node.args.get("unpivot"):
            labelled = node.args.get("fields") or node.expressions
            yield from _names_in(bound, [part for each in labelled for part in each.walk()])
        elif isinstance(node, exp.Select) and node.args.get("kind") == "STRUCT" and (query := bound.query_of(node)):
            yield ShownName(Spread(tuple(query.outputs), tuple(query.rest)), in_order=True)
        elif _names_its_arguments(bound, node):
            yield from _names_in(bound, [unparenthesized(part) for part in node.iter_expressions()])
    for query in bound.queries:
        if query.kind == "opaque":  # SUMMARIZE and DESCRIBE list their input's columns
            yield ShownName(Spread(tuple(each for source in query.sources for each in source.fields)), in_order=True)


def _rows_in(referent: Referent | None) -> list[Spread]:
    candidates = referent.candidates if isinstance(referent, Guess) else (referent,)
    return [each for each in candidates if isinstance(each, Spread)]


def _stands_for_columns(node: exp.Expr) -> bool:
    """A star of a select list or a position among its columns, and `COLUMNS(…)` that repeats an expression."""
    if isinstance(node, exp.Columns):
        return not node.args.get("unpack")
    if isinstance(node.parent, exp.Columns) or isinstance(node, exp.Literal):
        return True
    return node.is_star and isinstance(node.parent, exp.Select)


def _names_its_arguments(bound: Bound, node: exp.Expr) -> bool:
    if isinstance(node, exp.Tuple):
        return not profile_of(bound.parsed.dialect).semantics.nameless_rows
    if not isinstance(node, exp.Func):
        return False
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).upper().startswith(NAMING_CALLS)


def _names_in(bound: Bound, nodes: list[exp.Expr]) -> Iterator[ShownName]:
    return (ShownName(referent) for referent in map(bound.referent, nodes) if referent is not None)
