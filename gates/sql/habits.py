"""How each dialect spells and looks up names."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from gates.project.names import fold

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")


@dataclass(frozen=True)
class Habits:
    # The engines whose typing rules are known here, and must agree. Empty for a warehouse.
    engines: tuple[str, ...] = ()
    # What an unquoted name folds to, where a quoted one is exact; `ignored` where quoting changes nothing.
    case: Literal["lower", "upper", "ignored"] = "ignored"
    exact_table_names: bool = False
    # The clauses in which an output's alias may stand inside an expression. Everywhere, a bare alias may be
    # a whole key of GROUP BY, ORDER BY or DISTINCT ON.
    aliases_in: frozenset[str] = frozenset({"select", "where", "group", "having", "qualify", "window", "order"})
    # The clauses in which an alias wins over a column of the same name.
    aliases_first: frozenset[str] = frozenset()
    # A subquery in FROM sees the items before it, without LATERAL.
    always_lateral: bool = False
    # `a.b` may be member `b` of column `a`.
    dotted_members: bool = True
    # A table's name stands for its row.
    whole_rows: bool = False
    # A subquery's second column called `a` is renamed `a_1`, where other engines call `a` ambiguous.
    renames_repeats: bool = False
    # A CTE may read itself without RECURSIVE.
    always_recursive: bool = False
    # Unquoted words that are values, where no column has the name.
    keywords: frozenset[str] = frozenset()

    @property
    def like_postgres(self) -> bool:
        return "postgres" in self.engines

    @property
    def only_duckdb(self) -> bool:
        return self.engines == ("duckdb",)

    @property
    def lenient(self) -> bool:
        """No engine here can confirm a warehouse's rules, so whatever might be valid there is let through."""
        return not self.engines

    def fold(self, name: str, quoted: bool) -> str:
        """The one spelling of a column's or an alias's name. Pass `quoted=True` for a name as a warehouse stores it."""
        if not quoted or self.case == "ignored":
            return name.lower() if self.lenient or name.isascii() else fold(name)
        if self.case == "upper" and _PLAIN.fullmatch(name):
            # Spelled as people type it: AMOUNT is `amount`, and a stored lower-case name keeps its quotes.
            return name.lower() if name == name.upper() else f'"{name}"' if name == name.lower() else name
        return name

    def fold_table(self, part: str, quoted: bool) -> str:
        """The same for one part of a table's name."""
        return part if self.exact_table_names else self.fold(part, quoted)


_SESSION = frozenset(
    {"current_catalog", "current_role", "current_schema", "current_user", "session_user", "user"}
    | {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
)
# Warehouses take a bare date part as an argument of many functions.
_DATE_PARTS = frozenset(
    {"century", "decade", "year", "isoyear", "quarter", "month", "week", "isoweek", "day", "date", "epoch"}
    | {"dayofweek", "dayofyear", "dow", "doy", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"}
    | {"yyyy", "yy", "yr", "qtr", "mm", "mon", "wk", "dd", "hh", "hr", "mi", "min", "sec"}
)
_PSEUDO_COLUMNS = frozenset(
    {"sysdate", "systimestamp", "current_database", "all", "grouping__id", "_metadata"}
    | {"_partitiontime", "_partitiondate", "_table_suffix", "_file_name"}
)
_WAREHOUSE = Habits(keywords=_SESSION | _PSEUDO_COLUMNS)
_POSTGRES = Habits(
    engines=("postgres",),
    case="lower",
    aliases_in=frozenset(),
    dotted_members=False,
    whole_rows=True,
    keywords=_SESSION,
)
_HABITS = {
    # What both engines accept, and PostgreSQL is the stricter.
    "portable": replace(_POSTGRES, engines=("duckdb", "postgres")),
    "postgres": _POSTGRES,
    "duckdb": Habits(
        engines=("duckdb",),
        always_lateral=True,
        whole_rows=True,
        renames_repeats=True,
        keywords=_SESSION,
    ),
    "snowflake": replace(_WAREHOUSE, case="upper", aliases_in=_WAREHOUSE.aliases_in | {"on"}, always_recursive=True),
    "bigquery": replace(
        _WAREHOUSE,
        exact_table_names=True,
        aliases_in=frozenset({"group", "having", "qualify", "order"}),
        aliases_first=frozenset({"group", "having", "qualify", "order"}),
        whole_rows=True,
    ),
}


def habits_of(dialect: str) -> Habits:
    """Redshift, Databricks and adapters not known here ignore case, and take aliases anywhere."""
    return _HABITS.get(dialect, _WAREHOUSE)


def is_date_part(word: str) -> bool:
    return word.removesuffix("s") in _DATE_PARTS
