"""PostgreSQL 15."""

from gates.profiles.grammar import STANDARD, STANDARD_FORMS, Grammar
from gates.profiles.profile import DbtAdapter, Profile, TypeRules
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics
from gates.profiles.words import SESSION_VALUES, words

_JSON_ROWS = {
    f"{prefix}_{name}{suffix}": columns
    for name, columns in (("each", ("key", "value")), ("array_elements", ("value",)))
    for prefix in ("json", "jsonb")
    for suffix in ("", "_text")
}
_RARE_FORMS = words("""
    typed_string search_or_cycle subnet xml_input xml_labels plain_call using only normalized collation_for overlay
    substring
""")

GRAMMAR = Grammar(
    reserved=SESSION_VALUES | {"grant"},
    need_as=STANDARD.need_as | words("char character grant"),
    parts_to_extract=STANDARD.parts_to_extract | {"qtr"},
    parts_to_truncate=STANDARD.parts_to_truncate | {"qtr"},
    function_schema="pg_catalog.",
    type_schema="pg_catalog.",
    max_digits=1000,
    scale_past_precision=True,
    hash_operator=True,
    pivot_is_a_name=True,
    bare_column_definitions=True,
    any_function_in_from=True,
    clock_precision=True,
    overlay_with_commas=True,
    substring_for_first=True,
)
PROFILE = Profile(
    "postgres",
    "PostgreSQL",
    runs_on=("postgres",),
    runs_portable=True,
    rare_forms=STANDARD_FORMS | _RARE_FORMS,
    grammar=GRAMMAR,
    case="lower",
    scoping=Scoping(
        aliases_in=frozenset(),
        keywords=SESSION_VALUES,
        dotted_members=False,
        whole_rows=True,
        qualifiers_look_outwards=False,
        lambdas=False,
        output_names="by_content",
        names_by_text=False,
        unnest_spreads_structs=False,
        repeated_keys=False,
        order_sees_arms=False,
        on_sees_past_commas=False,
        repeated_aliases=False,
        using_column_wins=False,
        long_column_lists=False,
        function_names_its_column=False,
        function_columns=_JSON_ROWS,
    ),
    rules_known=True,
    type_rules=TypeRules(
        integer_division=True, huge_sums=False, exact_averages=True, long_counts=False, long_series=False
    ),
    sized_integers=True,
    sized_text=True,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        nulls_ascending="last",
        nulls_descending="first",
        one_default_frame=True,
        commas_join_last=True,
        total_order=True,
        all_negates_any=True,
        any_of_array=True,
        strict_booleans=True,
        casts_never_null=True,
        pairwise_between=True,
        pairwise_case=True,
        nameless_rows=True,
        folds_constants=True,
        exact_literals=True,
        untyped_strings=True,
        interval_spellings=True,
        operators_as_calls=True,
        plain_literals=True,
        plain_timestamps=True,
        exact_comparisons=True,
        sums_keep_their_type=True,
    ),
    dbt=DbtAdapter(
        is_base=True,
        enforces_constraints=True,
        contract_types_known=True,
        contract_ignores_sizes=True,
        seed_types_known=True,
        fixtures="records",
    ),
)
