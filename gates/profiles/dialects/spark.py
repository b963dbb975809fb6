"""Spark SQL. It gives `a_decimal / 5` another scale than `a_decimal / (2 + 3)`, so constants are not folded."""

from gates.profiles.profile import DbtAdapter, Profile
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics

PROFILE = Profile(
    "spark",
    "Spark",
    runs_on=("spark",),
    # sqlglot's own Spark is that of before ANSI mode, in which no cast or division fails.
    parsed_as="databricks",
    name_quote="`",
    backslash_escapes=True,
    comments_continue=True,
    scoping=Scoping(output_names="through_casts", values_columns=("col", 1)),
    sized_text=True,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        nulls_ascending="first",
        nulls_descending="last",
        total_order=True,
        pairwise_between=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
        varchar_pads_like_text=True,
    ),
    dbt=DbtAdapter(is_base=True),
)
