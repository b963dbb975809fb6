"""Constructs that Trino and another engine both accept, and do not mean the same by. Spark's file has more."""

from sqlglot import exp

from gates.plane.causes import signs
from gates.plane.causes.cause import Cause, Rank
from gates.plane.engines.cluster_causes import causes_of
from gates.sql.types import Family

_TRINO = ("trino",)

CAUSES = (
    Cause(
        "integer-division",
        (exp.Div,),
        signs.divides_integers,
        "`/` on integers drops the fraction on Trino, and keeps it on DuckDB",
        "To keep the fraction, write `1e0 * a / b`. To drop it, write `(a - a % b) / b`.",
        ("duckdb", "trino"),
    ),
    Cause(
        "null-order",
        (exp.Ordered,),
        signs.leaves_nulls_unplaced,
        "under DESC, PostgreSQL puts NULLs first and Trino puts them last",
        "Write `desc nulls last` or `desc nulls first`.",
        ("postgres", "trino"),
    ),
    Cause(
        "coarse-quotient",
        (exp.Div, exp.Avg),
        signs.divides_decimals,
        "Trino rounds a quotient or an average of decimals to the places of its operands",
        "Divide floats, as in `1e0 * a / b` and `avg(1e0 * x)`, or first cast to `decimal(38,10)`.",
        _TRINO,
    ),
    Cause(
        "null-in-greatest",
        (exp.Greatest, exp.Least),
        signs.always,
        "`greatest` and `least` are NULL on Trino if any argument is, and skip NULLs on the other engines",
        "Write `greatest(coalesce(a, b), coalesce(b, a))`.",
        _TRINO,
    ),
    Cause(
        "weekday",
        (exp.Extract, exp.Func),
        signs.takes_the_weekday,
        "Sunday is day 7 on Trino, and day 0 on DuckDB and PostgreSQL",
        "Write `extract(dow from d) % 7`.",
        _TRINO,
    ),
    Cause(
        "like-escape",
        (exp.Literal,),
        signs.is_pattern_with_backslash,
        "a backslash in a LIKE pattern is an escape on PostgreSQL, and an ordinary character on Trino",
        "Name the escape: `like '50!%' escape '!'`.",
        ("postgres", "trino"),
    ),
    Cause(
        "milliseconds",
        (exp.Cast,),
        signs.casts_to("TIMESTAMP", "TIME", sized=False),
        "a `timestamp` with no size keeps milliseconds on Trino, and microseconds on the other engines",
        "Write `timestamp(6)`.",
        _TRINO,
        Rank.OFTEN,
    ),
    Cause(
        "date-difference",
        (exp.Sub,),
        signs.subtracts_dates,
        "one date minus another is an interval on Trino, and a number of days on DuckDB and PostgreSQL",
        "Write `extract(day from cast(a as timestamp) - cast(b as timestamp))`.",
        _TRINO,
    ),
    Cause(
        "sized-text",
        (exp.Cast,),
        signs.casts_to("VARCHAR", "CHAR", sized=True),
        "Trino cuts text to the length of its type, and DuckDB ignores the length",
        "Write `substr(x, 1, n)` to cut it, or cast to `varchar`.",
        ("duckdb", "trino"),
        Rank.OFTEN,
    ),
    Cause(
        "value-as-text",
        (exp.Expr,),
        signs.becomes_text(Family.FLOAT, Family.NUMBER, Family.INTERVAL, Family.TIMESTAMP),
        "Trino spells a float, a timestamp or an interval in a way of its own, such as `1.5E0`",
        "Cast a number to a sized decimal first, and build other text from its parts.",
        _TRINO,
        Rank.OFTEN,
    ),
    Cause(
        "missing-part",
        (exp.Func,),
        signs.calls("split_part"),
        "a part that the text lacks is NULL on Trino, and empty on the other engines",
        "Write `coalesce(split_part(s, d, n), '')`.",
        _TRINO,
        Rank.OFTEN,
    ),
    Cause(
        "hash-type",
        (exp.Func,),
        signs.calls("md5", "sha1", "sha256"),
        "a hash is bytes on Trino, and text on the other engines",
        "Route the model to one engine.",
        _TRINO,
        Rank.OFTEN,
    ),
    *causes_of("trino", "Trino"),
)
