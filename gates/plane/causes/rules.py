"""Constructs that both engines accept, and do not mean the same by."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from gates.sql.bound import Bound
from gates.sql.names import unparenthesized
from gates.sql.types import Family

_FRACTIONAL = (Family.DECIMAL, Family.FLOAT, Family.INTERVAL)
_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)


@dataclass(frozen=True)
class Cause:
    rule: str
    node_types: tuple[type[exp.Expr], ...]
    applies: Callable[[exp.Expr, Bound], bool]
    why: str
    instead: str


def family_of(node: exp.Expr | None, bound: Bound) -> Family | None:
    kind = bound.type_of(node) if node else None
    return kind.family if kind else None


def _always(node: exp.Expr, bound: Bound) -> bool:
    return True


def _divides_integers(node: exp.Expr, bound: Bound) -> bool:
    def may_be_whole(operand: exp.Expr) -> bool:
        if (family := family_of(operand, bound)) not in (None, Family.NUMBER):
            return family not in _FRACTIONAL
        operand = unparenthesized(operand)
        arithmetic = isinstance(operand, exp.Add | exp.Sub | exp.Mul | exp.Div)
        return all(map(may_be_whole, operand.iter_expressions())) if arithmetic else not isinstance(operand, exp.Avg)

    return may_be_whole(node.this) and may_be_whole(node.expression)


def _leaves_nulls_unplaced(node: exp.Expr, bound: Bound) -> bool:
    if not node.args.get("desc") or isinstance(unparenthesized(node.this), exp.Count):
        return False
    owner = node.parent.parent if node.parent else None
    # The order of a whole result is no difference.
    matters = not isinstance(owner, exp.Query) or any(owner.args.get(key) for key in ("limit", "offset", "distinct"))
    return matters and not re.search(r"\bnulls\s+\w+$", bound.parsed.written(node), re.IGNORECASE)


def _picks_among_ties(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Distinct):
        return bool(node.args.get("on"))
    return not isinstance(node, exp.WindowSpec) or str(node.args.get("kind")).lower() == "rows"


def _has_no_order(node: exp.Expr, bound: Bound) -> bool:
    windowed = isinstance(node.parent, exp.Window) and node.parent.args.get("order")
    return not windowed and node.find(exp.Order) is None


def _casts_to(*types: str, sized: bool) -> Callable[[exp.Expr, Bound], bool]:
    def applies(node: exp.Expr, bound: Bound) -> bool:
        target = node.args["to"]
        return getattr(target.this, "name", "") in types and bool(target.expressions) == sized

    return applies


def _becomes_text(*families: Family) -> Callable[[exp.Expr, Bound], bool]:
    def applies(node: exp.Expr, bound: Bound) -> bool:
        if isinstance(node, exp.Cast):
            return family_of(node, bound) is Family.TEXT and family_of(node.this, bound) in families
        return isinstance(node.parent, exp.DPipe | exp.Concat | exp.ConcatWs) and family_of(node, bound) in families

    return applies


def _rounds_a_float(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Cast) and family_of(node, bound) not in (Family.INTEGER, Family.LONG, Family.DECIMAL):
        return False
    return family_of(node.this, bound) in (Family.FLOAT, Family.NUMBER, None) and not node.this.is_string


def _is_pattern_with_backslash(node: exp.Expr, bound: Bound) -> bool:
    like = node.parent
    return isinstance(like, exp.Like | exp.ILike) and not isinstance(like.parent, exp.Escape) and "\\" in node.name


def _takes_a_negative_position(node: exp.Expr, bound: Bound) -> bool:
    return any(isinstance(node.args.get(key), exp.Neg | exp.Sub) for key in ("start", "length"))


def _is_of_decimals(node: exp.Expr, bound: Bound) -> bool:
    key = node.parent.find(exp.Ordered) if node.parent else None
    return key is not None and family_of(key.this, bound) is not Family.FLOAT


# The likeliest first.
CAUSES = (
    Cause(
        "integer_division",
        (exp.Div,),
        _divides_integers,
        "`/` on integers drops the fraction on PostgreSQL, and keeps it on DuckDB",
        "To keep the fraction, write `1.0 * a / b`. To drop it, write `trunc(1.0 * a / b)`.",
    ),
    Cause(
        "null_order",
        (exp.Ordered,),
        _leaves_nulls_unplaced,
        "under DESC, PostgreSQL puts NULLs first and DuckDB puts them last",
        "Write `desc nulls last` or `desc nulls first`.",
    ),
    Cause(
        "like_escape",
        (exp.Literal,),
        _is_pattern_with_backslash,
        "a backslash in a LIKE pattern is an escape on PostgreSQL, and an ordinary character on DuckDB",
        "Name the escape: `like '50!%' escape '!'`.",
    ),
    Cause(
        "similar_to",
        (exp.SimilarTo,),
        _always,
        "SIMILAR TO takes `%` and `_` on PostgreSQL, and a regular expression on DuckDB",
        "Write LIKE, or `~` with a regular expression.",
    ),
    Cause(
        "sized_text",
        (exp.Cast,),
        _casts_to("VARCHAR", "CHAR", "BPCHAR", "NCHAR", "NVARCHAR", sized=True),
        "PostgreSQL cuts text to the length of its type, and DuckDB ignores the length",
        "Write `left(x, n)` to cut it, or cast to `text`.",
    ),
    Cause(
        "unsized_decimal",
        (exp.Cast,),
        _casts_to("DECIMAL", sized=False),
        "a decimal with no size has three decimals on DuckDB, and any number on PostgreSQL",
        "Give it a size, such as `decimal(38,10)`.",
    ),
    Cause(
        "bare_float",
        (exp.Cast,),
        lambda node, bound: re.search(r"\bfloat\s*\)?$", bound.parsed.written(node), re.IGNORECASE) is not None,
        "`float` has single precision on DuckDB, and double precision on PostgreSQL",
        "Write `double precision`.",
    ),
    Cause(
        "float_as_text",
        (exp.Expr,),
        _becomes_text(Family.FLOAT, Family.NUMBER),
        "the engines spell a float or a quotient differently, such as `4.0` and `4`",
        "Cast it to a sized decimal first, such as `decimal(18,2)`.",
    ),
    Cause(
        "value_as_text",
        (exp.Expr,),
        _becomes_text(Family.INTERVAL, Family.ARRAY, Family.BOOLEAN, Family.BINARY),
        "the engines spell values of this type differently",
        "Build the text from its parts, with CASE, `extract` or `array_to_string`.",
    ),
    Cause(
        "unordered_aggregate",
        (exp.GroupConcat, exp.ArrayAgg),
        _has_no_order,
        "with no ORDER BY, each engine gathers the values in an order of its own",
        "Order them inside the call, as in `string_agg(x, ',' order by x)`.",
    ),
    Cause(
        "fractional_seconds",
        (exp.Extract,),
        lambda node, bound: node.name.lower().startswith(("sec", "millisec")),
        "PostgreSQL gives seconds with their fraction, and DuckDB without",
        "Put `floor(…)` around it.",
    ),
    Cause(
        "decimal_percentile",
        (exp.PercentileCont,),
        _is_of_decimals,
        "DuckDB cuts a percentile of decimals to their scale, and PostgreSQL does not",
        "Order by `cast(x as double precision)`.",
    ),
    Cause(
        "negative_position",
        (exp.Substring,),
        _takes_a_negative_position,
        "a negative position counts from the end on DuckDB, and lies before the start on PostgreSQL",
        "Write `right(x, n)`, or keep the position above zero with `greatest(…, 1)`.",
    ),
    Cause(
        "ties",
        (exp.Limit, exp.Fetch, exp.Distinct, exp.WindowSpec, exp.Mode, exp.AnyValue, *_BY_POSITION),
        _picks_among_ties,
        "where rows tie in the ORDER BY, each engine picks among them its own way",
        "End the ORDER BY with columns that are unique, such as a key.",
    ),
    Cause(
        "rounding",
        (exp.Round, exp.Cast, exp.Floor, exp.Ceil),
        _rounds_a_float,
        "a value that is a float on either engine (on DuckDB, any quotient or mean) may fall on either side of a half",
        "Round a decimal: `round(cast(x as decimal(38,10)), 2)`.",
    ),
    Cause(
        "single_precision",
        (exp.Sum,),
        lambda node, bound: str(bound.type_of(node.this)) == "real",
        "PostgreSQL adds up `real` in single precision, and DuckDB in double",
        "Add up `cast(x as double precision)`.",
    ),
    Cause(
        "spread_of_large_numbers",
        (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr),
        _always,
        "the engines lose different digits in the spread of large numbers",
        "Cast the values to `double precision`, and subtract a constant near their mean.",
    ),
    Cause(
        "letter_case",
        (exp.Upper, exp.Lower),
        _always,
        "the engines change the case of a few letters differently, such as `ß`",
        "Settle those letters first, as in `upper(replace(x, 'ß', 'ss'))`.",
    ),
)
