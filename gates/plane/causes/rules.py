"""Constructs that both engines accept, and do not mean the same by."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from gates.plane.causes import signs
from gates.sql.bound import Bound
from gates.sql.types import Family

_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)


@dataclass(frozen=True)
class Cause:
    rule: str
    node_types: tuple[type[exp.Expr], ...]
    applies: Callable[[exp.Expr, Bound], bool]
    why: str
    instead: str


# The likeliest first.
CAUSES = (
    Cause(
        "integer-division",
        (exp.Div,),
        signs.divides_integers,
        "`/` on integers drops the fraction on PostgreSQL, and keeps it on DuckDB",
        "To keep the fraction, write `1.0 * a / b`. To drop it, write `trunc(1.0 * a / b)`.",
    ),
    Cause(
        "null-order",
        (exp.Ordered,),
        signs.leaves_nulls_unplaced,
        "under DESC, PostgreSQL puts NULLs first and DuckDB puts them last",
        "Write `desc nulls last` or `desc nulls first`.",
    ),
    Cause(
        "like-escape",
        (exp.Literal,),
        signs.is_pattern_with_backslash,
        "a backslash in a LIKE pattern is an escape on PostgreSQL, and an ordinary character on DuckDB",
        "Name the escape: `like '50!%' escape '!'`.",
    ),
    Cause(
        "similar-to",
        (exp.SimilarTo,),
        signs.always,
        "SIMILAR TO takes `%` and `_` on PostgreSQL, and a regular expression on DuckDB",
        "Write LIKE, or `~` with a regular expression.",
    ),
    Cause(
        "sized-text",
        (exp.Cast,),
        signs.casts_to("VARCHAR", "CHAR", "BPCHAR", "NCHAR", "NVARCHAR", sized=True),
        "PostgreSQL cuts text to the length of its type, and DuckDB ignores the length",
        "Write `left(x, n)` to cut it, or cast to `text`.",
    ),
    Cause(
        "unsized-decimal",
        (exp.Cast,),
        signs.casts_to("DECIMAL", sized=False),
        "a decimal with no size has three decimals on DuckDB, and any number on PostgreSQL",
        "Give it a size, such as `decimal(38,10)`.",
    ),
    Cause(
        "bare-float",
        (exp.Cast,),
        signs.written_as(r".*\bfloat\s*\)?"),
        "`float` has single precision on DuckDB, and double precision on PostgreSQL",
        "Write `double precision`.",
    ),
    Cause(
        "float-as-text",
        (exp.Expr,),
        signs.becomes_text(Family.FLOAT, Family.NUMBER),
        "the engines spell a float or a quotient differently, such as `4.0` and `4`",
        "Cast it to a sized decimal first, such as `decimal(18,2)`.",
    ),
    Cause(
        "value-as-text",
        (exp.Expr,),
        signs.becomes_text(Family.INTERVAL, Family.ARRAY, Family.BOOLEAN, Family.BINARY),
        "the engines spell values of this type differently",
        "Build the text from its parts, with CASE, `extract` or `array_to_string`.",
    ),
    Cause(
        "unordered-aggregate",
        (exp.GroupConcat, exp.ArrayAgg),
        signs.has_no_order,
        "with no ORDER BY, each engine gathers the values in an order of its own",
        "Order them inside the call, as in `string_agg(x, ',' order by x)`.",
    ),
    Cause(
        "fractional-seconds",
        (exp.Extract,),
        lambda node, bound: node.name.lower().startswith(("sec", "millisec")),
        "PostgreSQL gives seconds with their fraction, and DuckDB without",
        "Put `floor(…)` around it.",
    ),
    Cause(
        "decimal-percentile",
        (exp.PercentileCont,),
        signs.is_of_decimals,
        "DuckDB cuts a percentile of decimals to their scale, and PostgreSQL does not",
        "Order by `cast(x as double precision)`.",
    ),
    Cause(
        "negative-position",
        (exp.Substring,),
        signs.takes_a_negative_position,
        "a negative position counts from the end on DuckDB, and lies before the start on PostgreSQL",
        "Write `right(x, n)`, or keep the position above zero with `greatest(…, 1)`.",
    ),
    Cause(
        "format-placeholders",
        (exp.Func,),
        signs.calls("format"),
        "`format` fills in `%s` on PostgreSQL, and `{}` on DuckDB",
        "Join the parts with `concat` or `||`.",
    ),
    Cause(
        "hash-type",
        (exp.Func,),
        signs.calls("sha256"),
        "`sha256` gives bytes on PostgreSQL, and text on DuckDB",
        "Write `md5`, which gives text on both, or route the model to one engine.",
    ),
    Cause(
        "timestamp-in-json",
        (exp.Func,),
        signs.calls("to_json", "row_to_json", "array_to_json"),
        "in JSON, PostgreSQL spells a timestamp with a `T`, and DuckDB with a space",
        "Cast timestamps to `text` first.",
    ),
    Cause(
        "empty-array-length",
        (exp.Func,),
        signs.calls("array_length"),
        "the length of an empty array is NULL on PostgreSQL, and 0 on DuckDB",
        "Write `coalesce(array_length(a, 1), 0)`.",
    ),
    Cause(
        "ties",
        (exp.Limit, exp.Fetch, exp.Distinct, exp.WindowSpec, exp.Mode, exp.AnyValue, *_BY_POSITION),
        signs.picks_among_ties,
        "where rows tie in the ORDER BY, each engine picks among them its own way",
        "End the ORDER BY with columns that are unique, such as a key.",
    ),
    Cause(
        "rounding",
        (exp.Round, exp.Cast, exp.Floor, exp.Ceil),
        signs.rounds_a_float,
        "a value that is a float on either engine (on DuckDB, any quotient or mean) may fall on either side of a half",
        "Round a decimal: `round(cast(x as decimal(38,10)), 2)`.",
    ),
    Cause(
        "single-precision",
        (exp.Sum,),
        lambda node, bound: str(bound.type_of(node.this)) == "real",
        "PostgreSQL adds up `real` in single precision, and DuckDB in double",
        "Add up `cast(x as double precision)`.",
    ),
    Cause(
        "spread-of-large-numbers",
        (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr),
        signs.always,
        "the engines lose different digits in the spread of large numbers",
        "Cast the values to `double precision`, and subtract a constant near their mean.",
    ),
    Cause(
        "letter-case",
        (exp.Upper, exp.Lower),
        signs.always,
        "the engines change the case of a few letters differently, such as `ß`",
        "Settle those letters first, as in `upper(replace(x, 'ß', 'ss'))`.",
    ),
)
