"""Data on each dialect. A file in `dialects/` with a `PROFILE` adds one.

`functions.txt` and `types.txt` are the tables of functions and of type spellings. They are read when first asked.
"""

import pkgutil
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module

from gates.profiles import dialects
from gates.profiles.grammar import Grammar
from gates.profiles.profile import Profile
from gates.profiles.semantics import shared

__all__ = [
    "PORTABLE",
    "Profile",
    "engine_names",
    "grammar_of",
    "plain_dialects",
    "portable_for",
    "profile_of",
    "profiles",
]

# The default dialect: SQL that means the same on every engine.
PORTABLE = "portable"
_FOR_ENGINES = re.compile(rf"{PORTABLE} \((.+)\)")


@cache
def profiles() -> Mapping[str, Profile]:
    modules = (import_module(f"{dialects.__name__}.{each.name}") for each in pkgutil.iter_modules(dialects.__path__))
    found: dict[str, Profile] = {module.PROFILE.name: module.PROFILE for module in modules}
    members = tuple(each for each in found.values() if each.runs_portable)
    portable = replace(
        found.pop(PORTABLE),
        members=members,
        runs_on=tuple(engine for each in members for engine in each.runs_on),
        semantics=shared([each.semantics for each in members]),
    )
    return {PORTABLE: portable, **found}


def profile_of(dialect: str) -> Profile:
    """A dbt adapter that has no file here gets every default."""
    return profiles().get(dialect) or _with_defaults(dialect)


def grammar_of(dialect: str) -> Grammar:
    grammar = profile_of(dialect).grammar
    if grammar is None:
        raise ValueError(f"The {dialect} dialect has no hand-written grammar.")
    return grammar


def engine_names() -> tuple[str, ...]:
    return tuple(dict.fromkeys(engine for each in profiles().values() for engine in each.runs_on))


def plain_dialects() -> tuple[str, ...]:
    """Those that `redline.yml` may name."""
    return tuple(name for name, each in profiles().items() if each.runs_on or each.for_plain_projects)


def portable_for(engines: Collection[str]) -> str:
    """The dialect that suits all of these. Each engine has a dialect of its name."""
    if set(engines) == set(profiles()[PORTABLE].runs_on):
        return PORTABLE
    listed = ", ".join(sorted(set(engines)))
    return f"{PORTABLE} ({listed})" if len(set(engines)) > 1 else listed


@lru_cache(maxsize=64)
def _with_defaults(dialect: str) -> Profile:
    engines = tuple(found[1].split(", ")) if (found := _FOR_ENGINES.fullmatch(dialect)) else ()
    if not engines or not set(engines) <= set(engine_names()):
        return Profile(dialect, dialect)
    portable, members = profiles()[PORTABLE], tuple(profiles()[name] for name in engines)
    quotes = {each.name_quote for each in members}
    return replace(
        portable,
        name=dialect,
        based_on=PORTABLE,
        members=members,
        runs_on=engines,
        # There an alias may win over a column of its name, which it never does on the usual engines.
        scoping=replace(portable.scoping, aliases_in=frozenset({"having", "order"})),
        name_quote="" if len(quotes) > 1 else quotes.pop(),
        strict_literals=any(each.strict_literals for each in members),
        # It is parsed as all portable SQL is, so nothing may be assumed that its parser does not.
        semantics=shared([portable.semantics, *(each.semantics for each in members)]),
    )
