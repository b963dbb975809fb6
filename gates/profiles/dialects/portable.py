"""SQL that means the same on every engine that runs it.

What it allows is what DuckDB and PostgreSQL both accept, and PostgreSQL is mostly the stricter. What can be proven of
it, and the types of its expressions, follow from every profile with `runs_portable`. A project that names other
engines gets a profile of its own, from `portable_for`.
"""

from dataclasses import replace

from gates.profiles.dialects import duckdb, postgres
from gates.profiles.grammar import STANDARD_FORMS, Grammar
from gates.profiles.profile import Profile

PROFILE = Profile(
    "portable",
    "portable SQL",
    parsed_as="postgres",
    rare_forms=STANDARD_FORMS,
    grammar=Grammar(
        reserved=duckdb.GRAMMAR.reserved | postgres.GRAMMAR.reserved,
        need_as=duckdb.GRAMMAR.need_as | postgres.GRAMMAR.need_as,
    ),
    case="lower",
    scoping=replace(postgres.PROFILE.scoping, output_names="column", values_columns=None, reads_later_ctes=False),
    rules_known=True,
    sized_text=True,
)
