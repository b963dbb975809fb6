"""The SQL of ours that clusters spell differently."""

from abc import abstractmethod
from collections.abc import Sequence

from gates.plane.engines.common_types import TypeTree
from gates.plane.engines.spelling import Spelling

# No cluster has an interval of both months and days. This is the `own` name of a leaf that holds months.
MONTHS = "interval year to month"
DAYS = "interval day to second"
# The nearest types that both have, for those of DuckDB that they lack.
WIDER = {
    "UTINYINT": "smallint",
    "USMALLINT": "integer",
    "UINTEGER": "bigint",
    **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM"), "decimal(38,0)"),
    "FLOAT": "real",
}


class ClusterSpelling(Spelling):
    # Its name for text of any length.
    text: str

    @abstractmethod
    def hashed(self, texts: Sequence[str]) -> str:
        """A bigint."""

    @abstractmethod
    def forcing(self, values: Sequence[str]) -> str:
        """An aggregate for which each value of each row must be worked out, and that is always a count of rows."""

    @abstractmethod
    def about_distinct(self, value: str) -> str:
        """An aggregate."""

    @abstractmethod
    def to_nine_digits(self, number: str) -> str: ...


def months_in(text: str) -> str:
    """Of an interval as DuckDB or PostgreSQL spells it."""
    return f"cast({_part(text, '(-?[0-9]+) year')} * 12 + {_part(text, '(-?[0-9]+) mon')} as integer)"


def seconds_in(text: str) -> str:
    hours, minutes = _part(text, "([0-9]+):[0-9]+:"), _part(text, ":([0-9]+):")
    clock = f"{hours} * 3600 + {minutes} * 60 + {_part(text, ':[0-9]+:([0-9.]+)')}"
    sign = f"case when regexp_like({text}, '-[0-9]+:') then -1 else 1 end"
    return f"cast({_part(text, '(-?[0-9]+) day')} * 86400 + {sign} * ({clock}) as decimal(18,6))"


def interval_from_text(text: str, kind: TypeTree, months: str, seconds: str) -> str:
    """Raises an error rather than lose the part that its type does not hold."""
    made, other = (months, seconds_in(text)) if kind.own == MONTHS else (seconds, months_in(text))
    guard = f"cast(case when {other} = 0 then '0' else {text} end as integer) = 0"
    return f"case when {guard} and {text} <> '' then {made} end"


def _part(text: str, pattern: str) -> str:
    return f"coalesce(cast(nullif(regexp_extract({text}, '{pattern}', 1), '') as decimal(18,6)), 0)"
