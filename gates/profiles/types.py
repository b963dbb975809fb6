"""The table of type spellings, `types.txt`."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from gates.profiles import Profile, profile_of
from gates.profiles.tables import ANY, listings_of, members_listed, rows_of


class Spelling(NamedTuple):
    family: str
    # Empty if it is of no family that is known.
    type: str
    # These three are by dialect: how many sizes a cast to it takes, the type that it is exactly, and the type that a
    # dbt contract takes it for.
    sizes: Mapping[str, int]
    same: Mapping[str, str]
    in_contracts: Mapping[str, str]
    quotable: bool
    # The dialects in which a cast to it must give a size.
    needs_size: frozenset[str] = frozenset()


@cache
def spellings() -> Mapping[str, Spelling]:
    """In lower case."""
    found, family = {}, ""
    for spelling, *cells in rows_of("types.txt"):
        if not cells:
            family = spelling.strip("[]")
            continue
        name, (cast, same, notes) = cells[0], map(str.split, cells[1:])
        contracts = [note.removeprefix("contract:") for note in notes if note.startswith("contract:")]
        found[spelling] = Spelling(
            family,
            name,
            {dialect: int(count) for dialect, count in _pairs(cast, "/").items()},
            {dialect: other or name for dialect, other in _pairs(same, "=").items()},
            _pairs(contracts, "="),
            "quotable" in notes,
            frozenset(note.removeprefix("sized:") for note in notes if note.startswith("sized:")),
        )
    return found


@cache
def types_of(dialect: str) -> Mapping[str, int]:
    """Those that it can cast to, with how many sizes may follow the name in brackets."""
    if lists := [types_of(each) for each in members_listed(dialect)]:
        common = {name: min(each[name] for each in lists) for name in lists[0] if all(name in each for each in lists)}
        return {name: sizes for name, sizes in common.items() if sizes or not needs_size(name, dialect)}
    return {
        name: spelling.sizes[listing]
        for listing in listings_of(dialect)
        for name, spelling in spellings().items()
        if listing in spelling.sizes
    }


@cache
def synonyms_of(dialect: str) -> Mapping[str, str]:
    """From a spelling to the type that it is exactly, on every engine of the dialect."""
    members, base = profile_of(dialect).members, profile_of(dialect).base
    return {
        name: same
        for name, spelling in spellings().items()
        if (same := spelling.same.get(base) or spelling.same.get(ANY))
        and all(_agrees(each, name, same) for each in members)
    }


def needs_size(name: str, dialect: str) -> bool:
    return any(each.name in spellings()[name].needs_size for each in profile_of(dialect).variants)


def _agrees(engine: Profile, name: str, same: str) -> bool:
    """An engine that surely refuses the spelling gives it no other meaning."""
    refuses = engine.grammar is not None and name not in types_of(engine.name)
    return refuses or synonyms_of(engine.name).get(name) == same


def _pairs(entries: list[str], separator: str) -> dict[str, str]:
    return {key: value for key, _, value in (entry.partition(separator) for entry in entries)}
