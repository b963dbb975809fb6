"""The form that `functions.txt` and `types.txt` share."""

from collections.abc import Iterator
from pathlib import Path

from gates.profiles import PORTABLE, profile_of

# In place of a dialect's name.
ANY = "any"


def rows_of(file: str) -> Iterator[list[str]]:
    for line in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            yield [cell.strip() for cell in line.split("|")]


def listings_of(dialect: str) -> tuple[str, ...]:
    """The names under which the tables list what a dialect allows. The later one wins."""
    return (PORTABLE, dialect) if profile_of(dialect).grammar else (dialect,)


def members_listed(dialect: str) -> tuple[str, ...]:
    """For portable SQL on chosen engines, the dialects whose lists it has in common. Empty for any other."""
    profile = profile_of(dialect)
    names = tuple(each.name for each in profile.members) if profile.based_on else ()
    # Some names mean different things on the usual engines, and their common list leaves those out.
    return (PORTABLE, *names) if set(profile_of(PORTABLE).runs_on) <= set(names) else names
