import pytest

from gates.impact.equivalence import logic
from tests.support.postgres import needs_postgres
from tests.support.soundness import duckdb_engine, postgres_engine, try_pairs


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
