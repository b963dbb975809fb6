"""BigQuery. Its NaN is neither below, above nor equal to a number."""

from gates.profiles.profile import DbtAdapter, Profile
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics

_AFTER_SELECT = frozenset({"group", "having", "qualify", "order"})

PROFILE = Profile(
    "bigquery",
    "BigQuery",
    for_plain_projects=True,
    name_quote="`",
    backslash_escapes=True,
    strict_literals=True,
    strict_grouping=True,
    rare_forms=frozenset({"offset_of_path"}),
    exact_table_names=True,
    scoping=Scoping(aliases_in=_AFTER_SELECT, aliases_first=_AFTER_SELECT, whole_rows=True, unnest_names_element=True),
    one_integer_type=True,
    sized_text=True,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        nulls_ascending="first",
        nulls_descending="last",
        no_sets_in_select=True,
        strict_booleans=True,
        pairwise_between=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
        folds_constants=True,
        varchar_pads_like_text=True,
    ),
    dbt=DbtAdapter(catalog_lists_members=True),
)
