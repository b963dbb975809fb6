"""Constructs on which Spark and Trino agree, and differ from DuckDB and PostgreSQL."""

from collections.abc import Iterator

from sqlglot import exp

from gates.plane.causes import signs
from gates.plane.causes.cause import Cause, Rank, against

_USUAL = ("duckdb", "postgres")


def causes_of(engine: str, label: str) -> Iterator[Cause]:
    own = (engine,)
    null_in_concat = Cause(
        "null-in-concat",
        (exp.Concat,),
        signs.calls("concat"),
        f"`concat` is NULL on {label} if any argument is, and skips NULLs on {{other}}",
        "Write `a || b` for NULL, or put `coalesce(x, '')` around each argument.",
        own,
    )
    every_match = Cause(
        "first-or-every-match",
        (exp.Func,),
        signs.calls("regexp_replace"),
        f"`regexp_replace` replaces every match on {label}, and the first on {{other}}",
        "Write `replace` or `translate`, or anchor the pattern with `^` or `$` so that it matches once.",
        own,
    )
    unsized_decimal = Cause(
        "unsized-decimal",
        (exp.Cast,),
        signs.casts_to("DECIMAL", sized=False),
        f"a decimal with no size has no places on {label}, and has some on {{other}}",
        "Give it a size, such as `decimal(38,10)`.",
        own,
    )
    fractional_seconds = Cause(
        "fractional-seconds",
        (exp.Extract,),
        lambda node, bound: node.name.lower().startswith("sec"),
        "Spark and PostgreSQL give seconds with their fraction, and DuckDB and Trino without",
        "Put `floor(…)` around it.",
        own,
        Rank.OFTEN,
    )
    for cause in (null_in_concat, every_match, unsized_decimal):
        yield from against(cause, _USUAL)
    yield fractional_seconds
    yield Cause(
        "position-before-the-first",
        (exp.Substring,),
        signs.may_start_before_the_first,
        "each engine reads a position below 1 in a way of its own",
        "Count from 1, and keep a position that is worked out above zero with `greatest(…, 1)`.",
        own,
        Rank.OFTEN,
    )
    yield Cause(
        "rounding",
        (exp.Round, exp.Cast, exp.Floor, exp.Ceil),
        signs.rounds_a_float,
        "a value that is a float on one engine, or was rounded there already, may fall on either side of a half",
        "Round a decimal with places to spare: `round(cast(a as decimal(28,10)) / b, 2)`.",
        own,
        Rank.SELDOM,
    )
    yield Cause(
        "rounded-on-the-way",
        (exp.Div, exp.Avg),
        signs.divides_decimals,
        f"{label} rounds a quotient or an average of decimals, and what is worked out from it is off by more",
        "Divide last, or divide floats, as in `1e0 * a / b`.",
        own,
        Rank.SELDOM,
    )
