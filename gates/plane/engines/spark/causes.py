"""Constructs that Spark and another engine both accept, and do not mean the same by."""

from sqlglot import exp

from gates.plane.causes import signs
from gates.plane.causes.cause import Cause, Rank, against
from gates.plane.engines.cluster_causes import causes_of
from gates.sql.types import Family

_SPARK = ("spark",)
_NULLS = "Write `nulls first` or `nulls last`."

CAUSES = (
    *against(
        Cause(
            "integer-division",
            (exp.Div,),
            signs.divides_integers,
            "`/` on integers drops the fraction on {other}, and keeps it on Spark",
            "To keep the fraction, write `1e0 * a / b`. To drop it, write `(a - a % b) / b`.",
            _SPARK,
        ),
        ("postgres", "trino"),
    ),
    Cause(
        "null-order",
        (exp.Ordered,),
        signs.leaves_nulls_unplaced_ascending,
        "in ascending order Spark puts NULLs first, and the other engines put them last",
        _NULLS,
        _SPARK,
    ),
    Cause(
        "null-order",
        (exp.Ordered,),
        signs.leaves_nulls_unplaced,
        "under DESC, PostgreSQL puts NULLs first and Spark puts them last",
        _NULLS,
        ("postgres", "spark"),
    ),
    Cause(
        "cast-cuts",
        (exp.Cast,),
        signs.casts_a_fraction_to_an_integer,
        "a cast to an integer cuts the fraction off on Spark, and rounds on the other engines",
        "Say which you mean: `cast(round(x) as integer)` or `cast(floor(x) as integer)`.",
        _SPARK,
    ),
    Cause(
        "weekday",
        (exp.Extract, exp.Func),
        signs.takes_the_weekday,
        "Sunday is day 1 on Spark, day 7 on Trino, and day 0 on DuckDB and PostgreSQL",
        "Count from a Monday: `(extract(dow from d) - extract(dow from date '2024-01-01') + 7) % 7`.",
        _SPARK,
    ),
    Cause(
        "logarithm-base",
        (exp.Func,),
        signs.calls("log"),
        "`log(x)` is to the base e on Spark, and to the base 10 on DuckDB and PostgreSQL",
        "Write `ln(x)` or `log10(x)`.",
        _SPARK,
    ),
    Cause(
        "trim-arguments",
        (exp.Func,),
        signs.trims_given_characters,
        "Spark takes the characters to trim first, and the other engines take the text first",
        "Write `trim(trailing 'x' from s)`, or `leading` or `both`.",
        _SPARK,
    ),
    Cause(
        "date-difference",
        (exp.Sub,),
        signs.subtracts_dates,
        "one date minus another is an interval on Spark, and a number of days on DuckDB and PostgreSQL",
        "Write `extract(day from cast(a as timestamp) - cast(b as timestamp))`.",
        _SPARK,
    ),
    *against(
        Cause(
            "like-escape",
            (exp.Literal,),
            signs.is_pattern_with_backslash,
            "a backslash in a LIKE pattern is an escape on Spark, and an ordinary character on {other}",
            "Name the escape: `like '50!%' escape '!'`.",
            _SPARK,
        ),
        ("duckdb", "trino"),
    ),
    Cause(
        "array-index",
        (exp.Bracket,),
        signs.always,
        "the first element of an array is number 0 on Spark, and number 1 on the other engines",
        "Keep the elements in rows, or route the model to one engine.",
        _SPARK,
    ),
    Cause(
        "sized-text",
        (exp.Cast,),
        signs.casts_to("VARCHAR", "CHAR", sized=True),
        "a cast to text of a given length cuts it on PostgreSQL and Trino, and not on Spark or DuckDB",
        "Write `substr(x, 1, n)` to cut it, or give the type a length that every value fits.",
        _SPARK,
        Rank.SELDOM,
    ),
    Cause(
        "value-as-text",
        (exp.Expr,),
        signs.becomes_text(Family.FLOAT, Family.NUMBER, Family.INTERVAL, Family.ARRAY, Family.BINARY),
        "Spark spells a float, an interval or an array in a way of its own",
        "Cast a number to a sized decimal first, and build other text from its parts.",
        _SPARK,
        Rank.OFTEN,
    ),
    *causes_of("spark", "Spark"),
)
