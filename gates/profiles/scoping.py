"""How a dialect looks up names. The defaults let through whatever some engine takes, so they refuse nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gates.profiles.words import PSEUDO_COLUMNS, SESSION_VALUES

ALIAS_CLAUSES = frozenset({"select", "where", "group", "having", "qualify", "window", "order"})


@dataclass(frozen=True, kw_only=True)
class Scoping:
    # The clauses in which an output's alias may stand inside an expression. Everywhere, a bare alias may be
    # a whole key of GROUP BY, ORDER BY or DISTINCT ON.
    aliases_in: frozenset[str] = ALIAS_CLAUSES
    # The clauses in which an alias wins over a column of the same name.
    aliases_first: frozenset[str] = frozenset()
    # Unquoted words that are values, where no column has the name.
    keywords: frozenset[str] = SESSION_VALUES | PSEUDO_COLUMNS
    # `a.b` may be member `b` of column `a`.
    dotted_members: bool = True
    # A table's name stands for its row.
    whole_rows: bool = False
    # If the nearest table called `t` lacks `a`, `t.a` may mean one of an outer query.
    qualifiers_look_outwards: bool = True
    # `f(x -> y)` may hold a lambda, and not the JSON operator.
    lambdas: bool = True
    # `$1` is a column's position, and no parameter.
    dollar_positions: bool = False

    # What an output with no alias is called. `column`: only a bare column has a name. `through_casts`: also a cast
    # column. `by_content`: also a call, a CASE or a subquery.
    output_names: Literal["column", "through_casts", "by_content"] = "column"
    # The others can be read by their text, as in "sum(x)".
    names_by_text: bool = True
    # The prefix and the first number of the columns of VALUES. None if they have no names to rely on.
    values_columns: tuple[str, int] | None = ("column", 1)
    # A subquery's second column called `a` is renamed `a_1`, where other engines call `a` ambiguous.
    renames_repeats: bool = False
    # `COLUMNS(…)` and `* LIKE '…'` give one output for each column that they match.
    column_patterns: bool = False
    # UNNEST in a select list gives a column for each member of a struct.
    unnest_spreads_structs: bool = True
    # A key of ORDER BY or GROUP BY may be the name of two different expressions.
    repeated_keys: bool = True
    # The ORDER BY of a set operation sees the tables and aliases of each arm.
    order_sees_arms: bool = True

    # A subquery in FROM sees the items before it, without LATERAL.
    always_lateral: bool = False
    # ON sees the tables before the last comma.
    on_sees_past_commas: bool = True
    # Two tables in one FROM may have the same alias.
    repeated_aliases: bool = True
    # A USING column wins over the same name in a third table.
    using_column_wins: bool = True
    # In `*` a USING column stays where the left side had it, and does not come first.
    using_stays_in_place: bool = False

    # A CTE may read itself without RECURSIVE.
    always_recursive: bool = False
    # Under RECURSIVE a CTE may read those after it.
    reads_later_ctes: bool = True
    # A CTE's list of names may be longer than its select list.
    long_column_lists: bool = True

    # The column of a function in FROM answers to the function's name as well as to the alias.
    function_names_its_column: bool = True
    # The columns that functions in FROM give, where those are fixed.
    function_columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The same for FLATTEN, which sqlglot reads as EXPLODE.
    flatten_columns: tuple[str, ...] = ()
    # The alias of UNNEST names the element and wins over a column, and a struct's members are columns.
    unnest_names_element: bool = False
