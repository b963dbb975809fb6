"""What Redline knows of one SQL dialect. Code asks a trait, and never a dialect's name.

Every default is safe: a dialect that says nothing has no engine, proves nothing, and is refused nothing on a guess.
"""

import re
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal

from gates.profiles.grammar import Grammar
from gates.profiles.scoping import Scoping
from gates.profiles.semantics import Semantics
from gates.profiles.words import fold

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")


@dataclass(frozen=True, kw_only=True)
class TypeRules:
    """Where engines differ in the types of results. To give these vouches for all of `gates.sql.inference`."""

    # `/` keeps the type of its operands, so 7 / 2 is 3. Otherwise it gives a double.
    integer_division: bool
    # The sum of integers is a hugeint. Otherwise it is one step wider: a bigint, or for bigints a decimal.
    huge_sums: bool
    # The average of exact numbers is a decimal. Otherwise it is a double.
    exact_averages: bool
    # Lengths, positions, NTILE and the days between two dates are bigints. Otherwise they are integers.
    long_counts: bool
    # generate_series gives bigints, whichever numbers it is given.
    long_series: bool


@dataclass(frozen=True, kw_only=True)
class DbtAdapter:
    # Other adapters are built on this one, and bring its macros along.
    is_base: bool = False
    # Its catalog lists the members of a struct as if they were columns.
    catalog_lists_members: bool = False
    # It is known which types a contract tells apart, and whether that includes their sizes.
    contract_types_known: bool = False
    contract_ignores_sizes: bool = False
    # It gives a seed's columns the types of dbt's SQL adapters.
    seed_types_known: bool = False
    # The engine reads a seed's file itself, so dbt pads no short row and takes no currency sign out of a number.
    engine_reads_seeds: bool = False
    # How a unit test's rows get the types of a table: by `cast_to_type`, or as records of its row type.
    fixtures: Literal["casts", "records"] | None = None
    # `typeof` spells a type as the adapter does.
    has_typeof: bool = False
    # The engine enforces all of a contract's constraints. Warehouses enforce few.
    enforces_constraints: bool = False


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    # As people write it, such as `PostgreSQL`.
    label: str
    # The engines that can run it. Empty: it has no engine, so there is no dry run.
    runs_on: tuple[str, ...] = ()
    # Whether its engine also runs portable SQL, and so takes part in the Differential.
    runs_portable: bool = False
    _: KW_ONLY
    # For portable SQL, the dialects of its engines. They are filled in, as are its `runs_on` and `semantics`.
    members: "tuple[Profile, ...]" = field(default=(), repr=False)
    # Its engine lacks some of its functions and syntax, so a failure for want of those says nothing of the SQL.
    runs_on_stand_in: bool = False
    # A project in Redline's own format may have it although it has no engine.
    for_plain_projects: bool = False
    # The dialect whose rules and allow-lists it starts from, if that is another.
    based_on: str | None = None

    # sqlglot's name for it, if that is another. A name that sqlglot lacks is parsed as general SQL.
    parsed_as: str | None = None
    # Valid forms that sqlglot cannot read, by their names in `gates.sql.rare_forms`.
    rare_forms: frozenset[str] = frozenset()
    # Set only where the hand-written grammar and its allow-lists hold.
    grammar: Grammar | None = None
    # The engine's own catalogs: databases, which no dialect may read, and the prefixes of tables with no schema.
    system_databases: tuple[str, ...] = ()
    system_table_prefixes: tuple[str, ...] = ()

    # What an unquoted name folds to, where a quoted one is exact; `ignored` where quoting changes nothing.
    case: Literal["lower", "upper", "ignored"] = "ignored"
    # The name of a table keeps its case, quoted or not.
    exact_table_names: bool = False
    # What stands around a name. Empty where its engines have no such mark in common.
    name_quote: str = '"'
    # A backslash in a string escapes the next character.
    backslash_escapes: bool = False
    # A `--` comment goes on after a backslash at the end of its line.
    comments_continue: bool = False
    # A `/*` comment ends at the first `*/`.
    flat_comments: bool = False
    # A quoted literal is text, and cannot be compared with a number or a date.
    strict_literals: bool = False
    # A selected column must be grouped by or aggregated, even where a key that is grouped by determines it.
    strict_grouping: bool = False
    scoping: Scoping = field(default_factory=Scoping)
    # Tests hold `scoping` against an engine, so what it rules out is refused. Having an engine does not imply this.
    rules_known: bool = False

    # None: the type of an expression is no more than a family, such as a number.
    type_rules: TypeRules | None = None
    # Integers and decimals are all one type.
    one_exact_type: bool = False
    # Every integer is a bigint.
    one_integer_type: bool = False
    # Integers overflow at 8, 16, 32 and 64 bits, as their names say.
    sized_integers: bool = False
    # Whether `varchar(3)` refuses a longer text. None if that is not known.
    sized_text: bool | None = None
    # `{'a': 1}` is a document, whose members have no types of their own.
    untyped_structs: bool = False

    semantics: Semantics = field(default_factory=Semantics)
    dbt: DbtAdapter = field(default_factory=DbtAdapter)

    @property
    def lenient(self) -> bool:
        """Its rules are unknown, so whatever might be valid there is let through."""
        return not self.rules_known

    @property
    def compared(self) -> bool:
        """Its models run on several engines, which must give the same results."""
        return bool(self.members)

    @property
    def variants(self) -> "tuple[Profile, ...]":
        """The dialects that its statements are run as."""
        return self.members or (self,)

    @property
    def base(self) -> str:
        return self.based_on or self.name

    def is_among(self, dialects: Collection[str]) -> bool:
        """Whether it has what these dialects have. Portable SQL for chosen engines has what they all do."""
        return all(each.name in dialects for each in self.members) if self.based_on else self.name in dialects

    def quoted(self, name: str) -> str:
        """For SQL that Redline writes. `name` is as a project file settles it, where no quotes mean lower case."""
        # Bare, it also holds in the dialect that a project is moving from.
        is_unusual = self.name_quote != '"' or self.case == "upper"
        if is_unusual and _PLAIN.fullmatch(name) and name == name.lower() and "$" not in name:
            return name
        mark = self.name_quote or '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def literal(self, text: str) -> str:
        if self.backslash_escapes:
            return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return "'" + text.replace("'", "''") + "'"

    @cached_property
    def all_type_rules(self) -> tuple[TypeRules, ...]:
        """Those of each of its engines, or none if those of one are unknown."""
        known = tuple(each.type_rules for each in self.variants if each.type_rules)
        return known if len(known) == len(self.variants) else ()

    @cached_property
    def keeps_case(self) -> bool:
        """Whether one of its engines stores an unquoted name as it was typed."""
        return any(each.case == "ignored" for each in self.variants)

    def fold(self, name: str, quoted: bool) -> str:
        """The one spelling of a column's or an alias's name. Pass `quoted=True` for a name as a warehouse stores it."""
        if not quoted or self.case == "ignored":
            return name.lower() if self.lenient or name.isascii() else fold(name)
        if self.case == "upper" and _PLAIN.fullmatch(name):
            # Spelled as people type it: AMOUNT is `amount`, and a stored lower-case name keeps its quotes.
            return name.lower() if name == name.upper() else f'"{name}"' if name == name.lower() else name
        return name

    def fold_table(self, part: str, quoted: bool) -> str:
        """The same for one part of a table's name."""
        return part if self.exact_table_names else self.fold(part, quoted)

    # These three were released on `Schema.habits`, which is now a profile. Redline itself asks a trait.

    @property
    def engines(self) -> tuple[str, ...]:
        return self.runs_on if self.rules_known else ()

    @property
    def like_postgres(self) -> bool:
        return "postgres" in self.engines

    @property
    def only_duckdb(self) -> bool:
        return self.engines == ("duckdb",)
