"""An engine whose profile says no more than that it runs gets nothing that belongs to another."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gates.sql.types import NUMBERS, WIDENING

ROOT = Path(__file__).parents[2]
PROFILE = """
from gates.profiles import Profile
PROFILE = Profile("third", "Third", runs_on=("third",), runs_portable=True)
"""


def observed(*folders):
    command = [sys.executable, "-m", "tests.profiles.observations", *folders]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


@pytest.fixture(scope="module")
def before():
    return observed()


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    (folder / "third.py").write_text(PROFILE)
    return observed(folder)


def follows_from(claim, known):
    if claim is None or known is None:
        return claim is None
    if claim[0] == "number" and known[0] in NUMBERS:
        return WIDENING.index(claim[3]) <= WIDENING.index(known[3] if known[0] == "number" else known[0])
    return claim[0] == known[0] and all(claim[at] in (None, known[at]) for at in (1, 2))


def test_portable_types_get_vaguer_and_never_sharper(before, after):
    assert [each for each, kind in after["types"].items() if not follows_from(kind, before["types"][each])] == []
    assert sum(kind != before["types"][each] for each, kind in after["types"].items()) > 20


def test_portable_proofs_get_fewer_and_never_more(before, after):
    assert [name for name, columns in after["breaking"].items() if set(before["breaking"][name]) - set(columns)] == []
    assert (before["breaking"]["negated comparison"], after["breaking"]["negated comparison"]) == ([], ["x"])


def test_its_own_dialect_is_held_only_to_the_rules_of_every_dialect(after):
    refused = {name: rules for name, rules in after["refused"].items() if rules}
    assert refused == {"write": ["read-only"], "file": ["no-files"], "unknown column": ["unknown-column"]}


def test_it_gets_the_types_of_no_other_engine(after):
    assert after["sum"] == ["number", None, None, "integer"]
