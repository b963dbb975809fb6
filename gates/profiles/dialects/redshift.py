"""Amazon Redshift. The default frame depends on the function there."""

from gates.profiles.profile import Profile
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics

PROFILE = Profile(
    "redshift",
    "Redshift",
    for_plain_projects=True,
    backslash_escapes=True,
    strict_grouping=True,
    system_table_prefixes=("stl_", "stv_", "svl_", "svv_", "svcs_", "sys_"),
    scoping=Scoping(output_names="by_content"),
    sized_text=True,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        nulls_ascending="last",
        nulls_descending="first",
        no_sets_in_select=True,
        pairwise_between=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
        folds_constants=True,
        varchar_pads_like_text=True,
    ),
)
