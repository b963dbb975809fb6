"""Code asks a trait, and never the name of a dialect or an engine."""

import ast
import re
from pathlib import Path

import pytest

from gates.profiles import engine_names, profiles

ROOT = Path(__file__).parents[2]
# What is about one engine by design, and the released names.
OWN_PLACES = ("gates/profiles/", "gates/plane/engines/", "gates/plane/sources/", "gates/moved.py", "gates/legacy.py")
# It names the server's own database, and a released migration is never edited.
RELEASED = ("changesets/migrations/0001_initial.py",)
# Word lists that are no Python, and so are data by their form. Only these may name a dialect.
WORD_LISTS = [f"gates/dialect/allowed/{name}.toml" for name in ("constructs", "operators", "usual")]

LABELS = {profile.label.lower() for profile in profiles().values()}
NAMES = {*profiles(), *engine_names(), *LABELS, "clickhouse", "mysql", "sqlite", "trino", "tsql"}


def is_name(text):
    """One name, or a list of nothing but names. A sentence is neither."""
    text = text.strip().lower()
    parts = re.findall(r"[^\s,|]+", text)
    return text in NAMES or (bool(parts) and NAMES.issuperset(parts))


def names_in(source):
    tree = ast.parse(source)
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    literals = [(node.lineno, node.value) for node in strings if id(node) not in docstrings and is_name(node.value)]
    attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return literals + [(node.lineno, node.attr) for node in attributes if node.attr in ("like_postgres", "only_duckdb")]


def files(pattern):
    found = (file for package in ("gates", "changesets") for file in (ROOT / package).rglob(pattern))
    names = sorted(file.relative_to(ROOT).as_posix() for file in found)
    return {name: (ROOT / name).read_text() for name in names if not name.startswith(OWN_PLACES + RELEASED)}


def test_no_code_holds_the_name_of_a_dialect_or_an_engine():
    sources = files("*.py")
    found = [f"{name}:{line}: {text!r}" for name, source in sources.items() for line, text in names_in(source)]
    assert len(sources) > 200
    assert not found, "Add a trait in gates/profiles/, and ask that:\n" + "\n".join(found)


def test_only_the_word_lists_name_dialects():
    naming = [name for name, text in files("*.toml").items() if any(map(is_name, re.findall(r'"([^"\n]*)"', text)))]
    assert naming == WORD_LISTS


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ('if dialect == "duckdb": pass', 1),
        ('strict = "postgres" in engines', 1),
        ('def f(dialect="portable"): pass', 1),
        ('SIZES = {"snowflake": 1, "PostgreSQL": 2}', 2),
        ('KNOWN = "spark databricks".split()', 1),
        ('Engine = Literal["duckdb"]', 1),
        ("strict = profile.like_postgres", 1),
        ('def f():\n    """DuckDB"""  # postgres', 0),
        ('message = "DuckDB refuses it."', 0),
    ],
)
def test_each_way_to_hold_a_name_is_noticed(source, count):
    assert len(names_in(source)) == count
