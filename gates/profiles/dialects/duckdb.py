"""DuckDB 2.0."""

from gates.profiles.grammar import DERIVED_PARTS, STANDARD, STANDARD_FORMS, Grammar
from gates.profiles.profile import DbtAdapter, Profile, TypeRules
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics
from gates.profiles.words import INTERVAL_UNITS, SESSION_VALUES, words

_RESERVED = words("""
    anti asof at by describe glob lambda pivot pivot_longer pivot_wider positional qualify semi show summarize unpack
    unpivot
""")
_NEED_AS = words("escape exclude export_state ignore rename replace respect")
_DATE_PARTS = words("dayofmonth weekofyear quarters dayofweek weekday dayofyear yearweek")

GRAMMAR = Grammar(
    reserved=_RESERVED,
    need_as=STANDARD.need_as | _RESERVED | INTERVAL_UNITS | _NEED_AS,
    parts_to_extract=STANDARD.parts_to_extract | _DATE_PARTS | {"era"},
    parts_to_truncate=STANDARD.parts_to_truncate | DERIVED_PARTS | _DATE_PARTS,
    syntax_calls=STANDARD.syntax_calls | {"columns", "grouping_id", "unpack"},
    function_schema="main.",
    caseless_names=True,
    double_slash_operator=True,
    prefix_aliases=True,
    list_literals=True,
    session_words_as_names=True,
    method_calls=True,
    members_may_be_calls=False,
    modifiers_with_over=True,
    named_options=True,
)
PROFILE = Profile(
    "duckdb",
    "DuckDB",
    runs_on=("duckdb",),
    runs_portable=True,
    rare_forms=STANDARD_FORMS | words("pivot_statement comma_after_ctes prefixed_string list_function recurring"),
    grammar=GRAMMAR,
    system_databases=("system",),
    scoping=Scoping(
        keywords=SESSION_VALUES,
        whole_rows=True,
        values_columns=("col", 0),
        renames_repeats=True,
        column_patterns=True,
        always_lateral=True,
        using_stays_in_place=True,
        reads_later_ctes=False,
    ),
    rules_known=True,
    type_rules=TypeRules(
        integer_division=False, huge_sums=True, exact_averages=False, long_counts=True, long_series=True
    ),
    sized_integers=True,
    sized_text=False,
    semantics=Semantics(
        rewrites=True,
        time_literals_are_casts=True,
        nulls_ascending="last",
        nulls_descending="last",
        one_default_frame=True,
        commas_join_last=True,
        total_order=True,
        all_negates_any=True,
        any_of_array=True,
        casts_never_null=True,
        pairwise_case=True,
        case_types_in_order=True,
        rows_null_as_a_whole=True,
        nameless_rows=True,
        folds_constants=True,
        exact_literals=True,
        untyped_strings=True,
        varchar_pads_like_text=True,
        interval_spellings=True,
        operators_as_calls=True,
        plain_literals=True,
        plain_timestamps=True,
        exact_comparisons=True,
        groups_by_literals=True,
        sums_keep_their_type=True,
    ),
    dbt=DbtAdapter(
        enforces_constraints=True,
        contract_types_known=True,
        seed_types_known=True,
        engine_reads_seeds=True,
        fixtures="casts",
        has_typeof=True,
    ),
)
