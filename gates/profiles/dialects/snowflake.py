"""Snowflake. The place of NULLs is a setting there, and the default frame depends on the function."""

from gates.profiles.profile import Profile
from gates.profiles.scoping import ALIAS_CLAUSES, Scoping
from gates.profiles.semantics import Semantics

PROFILE = Profile(
    "snowflake",
    "Snowflake",
    for_plain_projects=True,
    backslash_escapes=True,
    strict_grouping=True,
    system_databases=("snowflake",),
    case="upper",
    scoping=Scoping(
        aliases_in=ALIAS_CLAUSES | {"on"},
        dollar_positions=True,
        always_recursive=True,
        flatten_columns=("seq", "key", "path", "index", "value", "this"),
    ),
    one_exact_type=True,
    sized_text=True,
    untyped_structs=True,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        no_sets_in_select=True,
        total_order=True,
        pairwise_between=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
        folds_constants=True,
        varchar_pads_like_text=True,
    ),
)
