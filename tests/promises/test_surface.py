"""All that the release offered to programs is still offered."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.promises import surface
from tests.support.processes import ROOT, clean_environment

RELEASED = Path(__file__).parents[1] / "data" / "released"


def released(title):
    return (RELEASED / f"{title}.txt").read_text().splitlines()


def takes_the_same_calls(old, new):
    def read(spelled):
        words = spelled.strip("()").replace(",", "").split()
        names = [word.rstrip("=") for word in words]
        placed = names[: names.index("*")] if "*" in names else names
        return placed, set(names) - {"*"}, {word for word in words if word[-1] not in "=*"}

    (old_placed, old_names, old_needed), (placed, names, needed) = read(old), read(new)
    return placed[: len(old_placed)] == old_placed and old_names <= names and needed <= old_needed


def fault_in(line):
    path, bracket, arguments = line.partition("(")
    try:
        thing = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        return f"{path} is gone ({error}). If it moved, give it a row in gates/moved.py."
    if bracket and not takes_the_same_calls(bracket + arguments, now := surface.spelled_arguments(thing)):
        return f"{line} now takes {now}."
    return None


def is_spelled_out(line, new):
    """A schema may come to name the keys that it had as `*`."""
    pattern = re.compile(r"\.\w+".join(map(re.escape, line.split(".*"))))
    return any(map(pattern.fullmatch, new))


def broken(old, new):
    """What is gone, and what a released call or file would now have to give as well."""
    gone = {line for line in old - new if " needs " not in line and not is_spelled_out(line, new)}
    return sorted(gone | {line for line in new - old if " needs " in line and line.partition(" needs ")[0] in old})


def test_every_python_name_is_at_its_path_and_takes_the_same_calls():
    faults = list(filter(None, map(fault_in, released("names"))))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("title", surface.LISTS)
def test_nothing_is_taken_away_and_nothing_more_is_required(title):
    faults = broken(set(released(title)), set(surface.LISTS[title]()))
    assert not faults, "\n".join(faults)


def test_no_command_is_loaded_by_an_old_path():
    program = """
import sys
from gates.importer import StandIn
from tests.promises.surface import commands
list(commands())
print(*(name for name, module in sys.modules.items() if isinstance(module, StandIn)))
"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=clean_environment(), capture_output=True)
    assert (ran.returncode, ran.stdout.split()) == (0, []), ran.stderr


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("(a, b=, *, c=)", True),
        ("(a=, b=, c=, d=, *, e=)", True),
        ("(b=, a=, *, c=)", False),
        ("(a, *, b=, c=)", False),
        ("(a, b, *, c=)", False),
        ("(a, b=, *, c=, d)", False),
        ("(a, b=)", False),
        ("", False),
    ],
)
def test_which_changes_of_arguments_break_a_caller(new, is_kept):
    assert takes_the_same_calls("(a, b=, *, c=)", new) is is_kept


def test_which_changes_of_a_list_break_a_caller():
    old = {"rl a", "rl a --x", "rl b", "rl b needs --y"}
    new = {"rl a", "rl a needs --z", "rl b", "rl c", "rl c needs --z"}
    assert broken(old, new) == ["rl a --x", "rl a needs --z"]
    assert broken({"f .*.a", "f .*.b"}, {"f .named.a"}) == ["f .*.b"]
