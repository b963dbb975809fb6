"""Released names that Redline itself no longer needs. Rows of `gates.moved` lead here, and nothing else does."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from gates.dialect.rule import GRAMMAR_DIALECTS
from gates.plane.engines.registry import plugins
from gates.profiles import Profile, grammar_of, profile_of
from gates.profiles.functions import TIME_OF_DAY, Volatility, functions, has_note, names_with
from gates.profiles.scoping import ALIAS_CLAUSES
from gates.profiles.types import types_of

PROVIDERS = {name: plugin.provider for name, plugin in plugins().items()}


def _by_grammar(trait: str) -> dict[str, Any]:
    return {dialect: getattr(grammar_of(dialect), trait) for dialect in GRAMMAR_DIALECTS}


def _functions_listed(dialect: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, function in functions().items():
        for kind, _, counts in (form.partition("/") for form in function.forms.get(dialect, ())):
            found.setdefault(kind, []).append(f"{name}/{counts}")
    return {kind: " ".join(entries) for kind, entries in found.items()}


ALSO_RESERVED = _by_grammar("reserved")
NEED_AS = _by_grammar("need_as")
TO_EXTRACT = _by_grammar("parts_to_extract")
TO_TRUNCATE = _by_grammar("parts_to_truncate")
SYNTAX_CALLS = _by_grammar("syntax_calls")
MAX_DIGITS = _by_grammar("max_digits")
TYPES = {dialect: dict(types_of(dialect)) for dialect in GRAMMAR_DIALECTS}
PORTABLE_FUNCTIONS = _functions_listed("portable")
DUCKDB_FUNCTIONS = _functions_listed("duckdb")
POSTGRES_FUNCTIONS = _functions_listed("postgres")
CLOCK = names_with(*TIME_OF_DAY)
RANDOM = names_with(Volatility.RANDOM)
STRICT = frozenset(name for name in functions() if has_note(name, "strict"))
_SCOPING = "aliases_in aliases_first always_lateral dotted_members whole_rows renames_repeats always_recursive keywords"


@dataclass(frozen=True)
class Habits:
    """It stands in for a `Profile`. What it does not say comes from the profile of `dialect`, or of its engines."""

    engines: tuple[str, ...] = ()
    case: Literal["lower", "upper", "ignored"] = "ignored"
    exact_table_names: bool = False
    aliases_in: frozenset[str] = ALIAS_CLAUSES
    aliases_first: frozenset[str] = frozenset()
    always_lateral: bool = False
    dotted_members: bool = True
    whole_rows: bool = False
    renames_repeats: bool = False
    always_recursive: bool = False
    keywords: frozenset[str] = frozenset()
    dialect: str = ""

    like_postgres = Profile.like_postgres
    only_duckdb = Profile.only_duckdb

    @property
    def lenient(self) -> bool:
        return not self.engines

    def fold(self, name: str, quoted: bool) -> str:
        return self._profile.fold(name, quoted)

    def fold_table(self, part: str, quoted: bool) -> str:
        return self._profile.fold_table(part, quoted)

    @cached_property
    def _profile(self) -> Profile:
        base = profile_of(self.dialect or ("portable" if self.engines[1:] else "".join(self.engines)))
        scoping = replace(base.scoping, **{trait: getattr(self, trait) for trait in _SCOPING.split()})
        return replace(base, case=self.case, exact_table_names=self.exact_table_names, scoping=scoping)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._profile, name)


def habits_of(dialect: str) -> Habits:
    profile = profile_of(dialect)
    scoping = {trait: getattr(profile.scoping, trait) for trait in _SCOPING.split()}
    return Habits(profile.engines, profile.case, profile.exact_table_names, dialect=dialect, **scoping)
