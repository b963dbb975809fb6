import pytest

from gates.impact.equivalence import logic
from gates.impact.equivalence.algebra import types
from gates.impact.equivalence.algebra.rules import aggregates, filters
from gates.report.examples import Example
from tests.support.moves import Moves
from tests.support.postgres import needs_postgres
from tests.support.soundness import duckdb_engine, example_between, postgres_engine, try_pairs


def test_what_is_called_the_same_is_the_same_on_duckdb():
    with duckdb_engine() as engine:
        counts, wrong, _ = try_pairs(range(500), {"duckdb": engine})
    assert wrong == []
    assert counts["duckdb ran"] > 200
    assert counts["columns flagged"] > 10


@needs_postgres
def test_what_is_called_the_same_is_the_same_on_postgres_and_the_sound_rewrites_are_proven():
    with postgres_engine() as engine:
        counts, wrong, missed = try_pairs(range(500, 750), {"postgres": engine})
    assert wrong == []
    assert missed == []
    assert counts["postgres ran"] > 100


@needs_postgres
def test_moves_that_are_called_the_same_are_the_same():
    with duckdb_engine() as first, postgres_engine() as second:
        counts, wrong, _ = try_pairs(range(200), {"duckdb": first, "postgres": second}, Moves)
    assert wrong == []
    assert min(counts["duckdb ran"], counts["postgres ran"], counts["rows flagged"]) > 30


@pytest.mark.parametrize(
    ("target", "name", "unsound", "seed"),
    [
        (filters, "_passes", lambda *_: True, 762),
        (aggregates, "_continues", lambda *_: True, 798),
        (types.Types, "_collation", lambda self, term: frozenset() if self._kinds.of(term) == "text" else None, 2542),
    ],
    ids=["any filter moves", "any aggregate has stages", "no text has a collation"],
)
def test_the_generated_moves_catch_an_unsound_rule(monkeypatch, target, name, unsound, seed):
    monkeypatch.setattr(target, name, unsound)
    with duckdb_engine() as engine:
        assert any(try_pairs([each], {"duckdb": engine}, Moves)[1] for each in range(seed, seed + 2000))


def test_the_search_for_examples_refutes_a_near_miss():
    assert isinstance(example_between("select k from u1d where v > 1", "select k from u1d where v >= 2"), Example)


@pytest.mark.parametrize(
    ("target", "name", "unsound"),
    [
        ("gates.impact.equivalence.sources", "_is_null_with", lambda term, labels: True),
        (logic.Logic, "where_null", lambda self, term: self.diagrams.no),
    ],
    ids=["outer joins pad nothing", "two-valued logic"],
)
def test_the_generated_edits_catch_an_unsound_rule(monkeypatch, target, name, unsound):
    monkeypatch.setattr(*((f"{target}.{name}",) if isinstance(target, str) else (target, name)), unsound)
    with duckdb_engine() as engine:
        assert any(try_pairs([seed], {"duckdb": engine})[1] for seed in range(1500))
