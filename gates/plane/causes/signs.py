"""How each cause of a difference shows in a bound query."""

import re
from collections.abc import Callable

from sqlglot import exp

from gates.sql.binder.bound import Bound, Field
from gates.sql.names import unparenthesized
from gates.sql.types import Family

_FRACTIONAL = (Family.DECIMAL, Family.FLOAT, Family.INTERVAL)


def family_of(node: exp.Expr | None, bound: Bound) -> Family | None:
    kind = bound.type_of(node) if node else None
    return kind.family if kind else None


def always(node: exp.Expr, bound: Bound) -> bool:
    return True


def divides_integers(node: exp.Expr, bound: Bound) -> bool:
    def may_be_whole(operand: exp.Expr) -> bool:
        if (family := family_of(operand, bound)) not in (None, Family.NUMBER):
            return family not in _FRACTIONAL
        operand = unparenthesized(operand)
        column = bound.referent(operand)
        if isinstance(column, Field) and column.source.kind == "query" and column.output and column.output.expression:
            return may_be_whole(column.output.expression)
        if isinstance(operand, exp.Window):
            return may_be_whole(operand.this)
        arithmetic = isinstance(operand, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Abs)
        return all(map(may_be_whole, operand.iter_expressions())) if arithmetic else not isinstance(operand, exp.Avg)

    return may_be_whole(node.this) and may_be_whole(node.expression)


def leaves_nulls_unplaced(node: exp.Expr, bound: Bound) -> bool:
    return bool(node.args.get("desc")) and _nulls_may_move(node, bound)


def leaves_nulls_unplaced_ascending(node: exp.Expr, bound: Bound) -> bool:
    return not node.args.get("desc") and _nulls_may_move(node, bound)


def _nulls_may_move(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(unparenthesized(node.this), exp.Count):
        return False
    owner = node.parent.parent if node.parent else None
    # The order of a whole result is no difference.
    matters = not isinstance(owner, exp.Query) or any(owner.args.get(key) for key in ("limit", "offset", "distinct"))
    return matters and not re.search(r"\bnulls\s+\w+$", bound.parsed.written(node), re.IGNORECASE)


def picks_among_ties(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Distinct):
        return bool(node.args.get("on"))
    return not isinstance(node, exp.WindowSpec) or str(node.args.get("kind")).lower() == "rows"


def has_no_order(node: exp.Expr, bound: Bound) -> bool:
    windowed = isinstance(node.parent, exp.Window) and node.parent.args.get("order")
    return not windowed and node.find(exp.Order) is None


def casts_to(*types: str, sized: bool) -> Callable[[exp.Expr, Bound], bool]:
    def applies(node: exp.Expr, bound: Bound) -> bool:
        target = node.args["to"]
        return getattr(target.this, "name", "") in types and bool(target.expressions) == sized

    return applies


def becomes_text(*families: Family) -> Callable[[exp.Expr, Bound], bool]:
    def applies(node: exp.Expr, bound: Bound) -> bool:
        if isinstance(node, exp.Cast):
            return family_of(node, bound) is Family.TEXT and family_of(node.this, bound) in families
        return isinstance(node.parent, exp.DPipe | exp.Concat | exp.ConcatWs) and family_of(node, bound) in families

    return applies


def rounds_a_float(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Cast) and family_of(node, bound) not in (Family.INTEGER, Family.LONG, Family.DECIMAL):
        return False
    return family_of(node.this, bound) in (Family.FLOAT, Family.NUMBER, None) and not node.this.is_string


def is_pattern_with_backslash(node: exp.Expr, bound: Bound) -> bool:
    like = node.parent
    return isinstance(like, exp.Like | exp.ILike) and not isinstance(like.parent, exp.Escape) and "\\" in node.name


def takes_a_negative_position(node: exp.Expr, bound: Bound) -> bool:
    return any(isinstance(node.args.get(key), exp.Neg | exp.Sub) for key in ("start", "length"))


def may_start_before_the_first(node: exp.Expr, bound: Bound) -> bool:
    start = node.args.get("start")
    return start is not None and not (start.is_int and start.to_py() > 0)


def divides_decimals(node: exp.Expr, bound: Bound) -> bool:
    families = {family_of(operand, bound) for operand in node.iter_expressions()}
    return Family.FLOAT not in families and not families <= {Family.INTEGER, Family.LONG}


def casts_a_fraction_to_an_integer(node: exp.Expr, bound: Bound) -> bool:
    is_whole = isinstance(node.this, exp.Round | exp.Floor | exp.Ceil) and not node.this.args.get("decimals")
    has_fraction = family_of(node.this, bound) in (Family.DECIMAL, Family.FLOAT, Family.NUMBER, None) and not is_whole
    return has_fraction and family_of(node, bound) in (Family.INTEGER, Family.LONG)


def takes_the_weekday(node: exp.Expr, bound: Bound) -> bool:
    is_part = isinstance(node, exp.Extract) and node.name.lower() in ("dow", "dayofweek", "weekday")
    return is_part or calls("dayofweek", "weekday")(node, bound)


def trims_given_characters(node: exp.Expr, bound: Bound) -> bool:
    is_call = re.match(r"(?i)[lr]?trim\s*\(", written := bound.parsed.written(node)) is not None
    return is_call and len(list(node.iter_expressions())) == 2 and not re.search(r"(?i)\bfrom\b", written)


def subtracts_dates(node: exp.Expr, bound: Bound) -> bool:
    return all(family_of(operand, bound) is Family.DATE for operand in node.iter_expressions())


def is_of_decimals(node: exp.Expr, bound: Bound) -> bool:
    key = node.parent.find(exp.Ordered) if node.parent else None
    return key is not None and family_of(key.this, bound) is not Family.FLOAT


def written_as(pattern: str) -> Callable[[exp.Expr, Bound], bool]:
    """For what sqlglot does not keep apart."""
    return lambda node, bound: re.fullmatch(pattern, bound.parsed.written(node), re.IGNORECASE | re.DOTALL) is not None


def calls(*names: str) -> Callable[[exp.Expr, Bound], bool]:
    def applies(node: exp.Expr, bound: Bound) -> bool:
        start, end = node.meta.get("start"), node.meta.get("end")
        return start is not None and end is not None and bound.parsed.text[start : end + 1].lower() in names

    return applies
