"""What proofs of equivalence may assume of a dialect.

Each trait allows a proof that its default does not, so a wrong one can make a false `equivalent`. Portable SQL has a
trait only if all its engines have it alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

NullPlace = Literal["first", "last"]


@dataclass(frozen=True, kw_only=True)
class Semantics:
    # Logic, joins and grouping are the standard's, so expressions may be rewritten at all. Without it, only what an
    # edit left alone is proven. It is not so everywhere: ClickHouse pads an outer join with zeros, Oracle's '' is NULL.
    rewrites: bool = False

    # Where NULLs sort when the query does not say. None if that is a setting. It must be what sqlglot assumes.
    nulls_ascending: NullPlace | None = None
    nulls_descending: NullPlace | None = None
    # A window with no frame has RANGE UNBOUNDED PRECEDING, whatever its function.
    one_default_frame: bool = False
    # A comma in FROM binds less tightly than JOIN.
    commas_join_last: bool = False
    # No function in a select list gives several rows.
    no_sets_in_select: bool = False

    # NaN is one more number, so of two values one is below, above or equal to the other.
    total_order: bool = False
    # `x < ALL (…)` is `NOT x >= ANY (…)`.
    all_negates_any: bool = False
    # `x = ANY (ARRAY[a, b])` is `x IN (a, b)`.
    any_of_array: bool = False
    # Only a boolean may stand under AND. A number there is not turned into one.
    strict_booleans: bool = False
    # An implicit cast works or fails, and never gives NULL.
    casts_never_null: bool = False
    # BETWEEN compares with each bound by itself, and does not cast all three operands to one type.
    pairwise_between: bool = False
    # The same for the subject of a CASE and each WHEN.
    pairwise_case: bool = False
    # CASE chooses its type from its arms as written, and does not look at ELSE first.
    case_types_in_order: bool = False
    # A row either IS NULL or IS NOT NULL. Elsewhere (1, NULL) is neither.
    rows_null_as_a_whole: bool = False
    # `(a, b)` does not take the names of its fields from the columns.
    nameless_rows: bool = False

    # `2 + 3` has the type of `5`, also for the scale of `a_decimal / (2 + 3)`.
    folds_constants: bool = False
    # `0.1` is a decimal, and no float.
    exact_literals: bool = False
    # A quoted literal takes its type from what it meets.
    untyped_strings: bool = False
    # `TIMESTAMP '…'` is `CAST('…' AS TIMESTAMP)`, and does not take its precision or a zone from its text.
    time_literals_are_casts: bool = False
    # VARCHAR and TEXT treat trailing blanks alike when they meet a CHAR.
    varchar_pads_like_text: bool = False
    # `INTERVAL '3' DAY` is `INTERVAL '3 days'`.
    interval_spellings: bool = False
    # `a ^ b` is `power(a, b)`, and `a % b` is `mod(a, b)`.
    operators_as_calls: bool = False

    # Two quoted literals of text are equal only if they have the same bytes.
    plain_literals: bool = False
    # Timestamps that are equal are the same: none keeps a zone, and no two literals name one moment.
    plain_timestamps: bool = False
    # Exact numbers of any two types are compared without rounding either.
    exact_comparisons: bool = False
    # `GROUP BY 'a'` is no error.
    groups_by_literals: bool = False
    # A sum of sums has the type of those sums, unless that is `bigint`.
    sums_keep_their_type: bool = False


def shared(engines: Sequence[Semantics]) -> Semantics:
    """What holds on all of them."""
    values = {trait.name: {getattr(each, trait.name) for each in engines} for trait in fields(Semantics)}
    return Semantics(**{name: found.pop() for name, found in values.items() if len(found) == 1})
