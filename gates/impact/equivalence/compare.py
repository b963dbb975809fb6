"""Two bound queries, compared."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from sqlglot import exp

from gates.impact.equivalence.diagrams import Diagrams
from gates.impact.equivalence.kinds import Kinds
from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.queries import relation_of
from gates.impact.equivalence.rows import Frame
from gates.impact.equivalence.scope import Side
from gates.impact.equivalence.spelling import spelling_of
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, OutOfSteps, Term, Terms
from gates.report.impact import Semantic
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.bound import Bound, Member, Spread

MAX_STEPS = 400_000
MAX_SECONDS = 10
# Others may have rules of their own: ClickHouse fills an outer join with zeros, and Oracle's '' is NULL.
_ARGUED_FOR = frozenset({"portable", "duckdb", "postgres", "snowflake", "bigquery", "redshift", "databricks", "spark"})
TOO_COMPLEX = "it is too complex to compare within the budget"


@dataclass(frozen=True)
class Comparison:
    rows: Semantic
    # The outputs of each side, by name.
    old: dict[str, Term] = field(default_factory=dict)
    new: dict[str, Term] = field(default_factory=dict)
    # Why nothing could be compared.
    obstacle: str | None = None
    # They differ in layout, comments and case alone, so there are no terms.
    same_tokens: bool = False

    def column(self, old_name: str, new_name: str) -> Semantic:
        """Of its value in a row that both sides have."""
        return _judge(self.old[old_name], self.new[new_name])

    @cached_property
    def renamed(self) -> dict[str, str]:
        added = {term: name for name, term in reversed(self.new.items()) if name not in self.old}
        gone = ((name, term) for name, term in self.old.items() if name not in self.new)
        return {name: added.pop(term) for name, term in gone if term in added}


def output_names(bound: Bound) -> list[str]:
    """An output with no name, or with another's, goes by its position."""
    names: dict[str, None] = {}
    for position, output in enumerate(bound.outputs, 1):
        names[output.name if output.name and output.name not in names else f"column {position}"] = None
    return list(names)


def compare(before: Bound, after: Bound, declared: tuple[str, ...] = ()) -> Comparison:
    """`declared` are the project's own functions, of which nothing is assumed."""
    for bound in (before, after):
        if not bound.resolved:
            return not_compared("it does not parse" if bound.query is None else "a name in it does not resolve")
    texts = "\0".join((before.parsed.text, after.parsed.text)).encode(errors="surrogatepass")
    try:
        with budget(f"compare {hashlib.sha256(texts).hexdigest()}", MAX_SECONDS):
            return _compare(before, after, declared)
    except (BudgetSpent, OutOfSteps):
        return not_compared(TOO_COMPLEX)
    except NotUnderstood as error:
        return not_compared(str(error))


def _compare(before: Bound, after: Bound, declared: tuple[str, ...]) -> Comparison:
    if _as_written(before) == _as_written(after):
        return Comparison("equivalent", same_tokens=True)
    if {before.parsed.dialect, after.parsed.dialect} <= _ARGUED_FOR:
        with suppress(OutOfSteps):
            return _compare_terms(before, after, declared, literal=False)
    # Without rewrites less is proven, but what the edit left alone is still seen to be so.
    return _compare_terms(before, after, declared, literal=True)


def _as_written(bound: Bound) -> tuple[object, ...]:
    """Its tokens, with all that gives them their meaning."""
    assert bound.parsed.tree is not None
    tables = [(each.table, [column.name for column in each.fields]) for each in bound.sources.values() if each.table]
    # The names of a whole row's fields keep their case in JSON.
    has_rows = any(
        isinstance(bound.referent(column), Member | Spread)
        for column in bound.parsed.tree.find_all(exp.Column)
        if not (column.is_star and isinstance(column.parent, exp.Select))
    )
    return bound.parsed.dialect, tables, spelling_of(bound.parsed).of(bound.parsed.tree, exact=has_rows)


def _compare_terms(before: Bound, after: Bound, declared: tuple[str, ...], *, literal: bool) -> Comparison:
    terms = Terms(MAX_STEPS)
    diagrams = Diagrams(terms)
    (old_rows, old), (new_rows, new) = (
        _translate(bound, Logic(terms, diagrams, Kinds(bound.parsed.dialect)), declared, literal)
        for bound in (before, after)
    )
    if literal:
        # A difference may be one that a rewrite would have removed.
        for term in (new_rows, *new.values()):
            term.understood = False
    rows = _judge(old_rows, new_rows)
    if rows == "meaning_changed" and _unsorted(old_rows) is _unsorted(new_rows):
        rows = "indeterminate"
    return Comparison(rows, old, new)


def _translate(bound: Bound, logic: Logic, declared: tuple[str, ...], literal: bool) -> tuple[Term, dict[str, Term]]:
    assert bound.query is not None
    spelling = spelling_of(bound.parsed)
    if any(after == "+" and (before == "," or before.endswith("BY")) for before, after in pairwise(spelling.words)):
        # sqlglot drops the sign, and `ORDER BY +1` is no position.
        raise NotUnderstood("a key may start with a plus sign")
    side = Side(bound, spelling, logic, frozenset(name.rpartition(".")[2] for name in declared), relation_of, literal)
    relation = relation_of(side, bound.query, Frame(logic.terms, logic.diagrams), None)
    columns = dict(zip(output_names(bound), (as_text(logic, term) for term in relation.columns), strict=True))
    return relation.rows.term(logic.terms), columns


def _unsorted(rows: Term) -> Term:
    items, attached, condition = rows.args
    only_sorted = len(items) == 1 and items[0].kind == "sorted" and not attached and condition.kind == "yes"
    return _unsorted(items[0].args[0]) if only_sorted else rows


def _judge(old: Term, new: Term) -> Semantic:
    if old is new:
        return "equivalent"
    return "meaning_changed" if old.understood and new.understood else "indeterminate"


def not_compared(obstacle: str) -> Comparison:
    return Comparison("indeterminate", obstacle=obstacle)
