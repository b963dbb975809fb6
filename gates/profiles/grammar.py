"""The switches of the hand-written grammar in `gates/dialect/syntax/`. The defaults are portable SQL's.

That grammar is frozen: it serves the dialects that have it today. A new dialect leaves `Profile.grammar` unset. Then
sqlglot parses it, the rules of every dialect judge it, and its engine's own parser has the last word in the dry run.
"""

from dataclasses import dataclass

from gates.profiles.words import INTERVAL_FIELDS, words

_NEED_AS = INTERVAL_FIELDS | words("filter over precision varying within without")
_UNITS = words("""
    microsecond microseconds us usec usecs usecond useconds millisecond milliseconds ms msec msecs msecond mseconds
    second seconds s sec secs minute minutes m min mins hour hours h hr hrs day days d week weeks w month months mon
    mons quarter year years y yr yrs decade decades decs century centuries c cent millennium millennia millenniums mil
    mils
""")
DERIVED_PARTS = words("epoch dow isodow doy isoyear julian jd")
# Of `Profile.rare_forms`, those that every dialect with the grammar has.
STANDARD_FORMS = words("sized_array national varying sorted_values trim")


@dataclass(frozen=True, kw_only=True)
class Grammar:
    # Words that cannot be names without quotes, beyond those that the grammar always reserves.
    reserved: frozenset[str] = frozenset()
    # Words that name an output only after AS. A reserved word always needs it.
    need_as: frozenset[str] = _NEED_AS
    # The parts that EXTRACT and date_part take, and those that date_trunc takes.
    parts_to_extract: frozenset[str] = _UNITS | DERIVED_PARTS | words("timezone timezone_hour timezone_minute")
    parts_to_truncate: frozenset[str] = _UNITS
    # Calls that the grammar checks, or that are no functions to the engine.
    syntax_calls: frozenset[str] = words("extract position overlay grouping")
    # What may stand before the name of a built-in function, and of a type, with its dot.
    function_schema: str = ""
    type_schema: str = ""
    # The names of functions and types have no case, even in quotes.
    caseless_names: bool = False
    # The largest precision of a DECIMAL, and whether its scale may be larger still.
    max_digits: int = 38
    scale_past_precision: bool = False

    # `#` and `//` are operators, and not another engine's comments.
    hash_operator: bool = False
    double_slash_operator: bool = False
    # PIVOT and UNPIVOT are plain names, so they start no query.
    pivot_is_a_name: bool = False
    # `name:value` is an alias even with no space, and not a path into JSON.
    prefix_aliases: bool = False
    # `[a]` is a list, and not a name in brackets.
    list_literals: bool = False
    # `user`, and `current_schema` and the like before a dot, are plain names.
    session_words_as_names: bool = False
    # `f() AS (a integer)`, with no alias.
    bare_column_definitions: bool = False

    # `s.upper()` is `upper(s)`.
    method_calls: bool = False
    # `(x).name` may be `name(x)`.
    members_may_be_calls: bool = True
    # A scalar function, or one that gives rows, may stand in FROM.
    any_function_in_from: bool = False
    # `current_timestamp(3)`.
    clock_precision: bool = False
    # `overlay(a, b, c)`, with commas.
    overlay_with_commas: bool = False
    # `substring(s FOR 2 FROM 1)`.
    substring_for_first: bool = False
    # A call with OVER may have ORDER BY in its brackets, and an aggregate also DISTINCT.
    modifiers_with_over: bool = False
    # Named arguments are options, which do not count.
    named_options: bool = False

    # The dialects in which to try a statement that has another engine's syntax, to find its unnamed outputs too.
    foreign_parsers: tuple[str, ...] = ("duckdb", "snowflake", "tsql", "mysql")


STANDARD = Grammar()
