"""Trino."""

from gates.profiles.profile import Profile
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics

PROFILE = Profile(
    "trino",
    "Trino",
    runs_on=("trino",),
    system_databases=("system",),
    scoping=Scoping(values_columns=None),
    flat_comments=True,
    strict_literals=True,
    sized_integers=True,
    semantics=Semantics(
        rewrites=True,
        nulls_ascending="last",
        nulls_descending="last",
        no_sets_in_select=True,
        strict_booleans=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
    ),
)
