"""Two bound queries, compared."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from sqlglot import exp

from gates.impact.equivalence.algebra.proof import same_outputs
from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.diagrams import Diagrams
from gates.impact.equivalence.kinds import Kinds
from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.queries import relation_of
from gates.impact.equivalence.query_use import Renames, Side
from gates.impact.equivalence.rows import Frame
from gates.impact.equivalence.spelling import spelling_of
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, OutOfSteps, Term, Terms
from gates.profiles import profile_of
from gates.report.impact import Semantic
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.binder.bound import Bound, Member
from gates.sql.shown_names import keeps_case, shown_names

MAX_STEPS = 400_000
MAX_PLAN_STEPS = 100_000
MAX_SECONDS = 10
TOO_COMPLEX = "it is too complex to compare within the budget"


@dataclass(frozen=True)
class Equivalence:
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


@dataclass(frozen=True)
class _Edit:
    before: Bound
    after: Bound
    declared: tuple[str, ...]
    renames: Renames

    def sides(self, old: Logic, new: Logic, literal: bool = False) -> tuple[Side, Side]:
        functions = frozenset(name.rpartition(".")[2] for name in self.declared)
        before, after = (
            Side(bound, spelling_of(bound.parsed), logic, functions, relation_of, literal)
            for bound, logic in ((self.before, old), (self.after, new))
        )
        return replace(before, renames=self.renames), after


def output_names(bound: Bound) -> list[str]:
    """An output with no name, or with another's, goes by its position."""
    names: dict[str, None] = {}
    for position, output in enumerate(bound.outputs, 1):
        names[output.name if output.name and output.name not in names else f"column {position}"] = None
    return list(names)


def compare(before: Bound, after: Bound, declared: tuple[str, ...] = (), renames: Renames | None = None) -> Equivalence:
    """`declared` are the project's own functions, of which nothing is assumed.

    `renames` are the columns of its inputs that are the same under a new name.
    """
    for bound in (before, after):
        if bound.indirect_reads:
            return not_compared("it reads through a string or a variable")
        if not bound.resolved:
            return not_compared("it does not parse" if bound.query is None else "a name in it does not resolve")
    texts = "\0".join((before.parsed.text, after.parsed.text)).encode(errors="surrogatepass")
    try:
        with budget(f"compare {hashlib.sha256(texts).hexdigest()}", MAX_SECONDS):
            return _compare(_Edit(before, after, declared, renames or {}))
    except (BudgetSpent, OutOfSteps):
        return not_compared(TOO_COMPLEX)
    except NotUnderstood as error:
        return not_compared(str(error))


def _compare(edit: _Edit) -> Equivalence:
    before, after = edit.before, edit.after
    if not edit.renames and _as_written(before) == _as_written(after):
        return Equivalence("equivalent", same_tokens=True)
    if before.parsed.approximate or after.parsed.approximate:
        raise NotUnderstood("it has a rare form that is not analysed")
    if all(profile_of(bound.parsed.dialect).semantics.rewrites for bound in (before, after)):
        with suppress(OutOfSteps):
            return _compare_plans(edit, _compare_terms(edit, literal=False))
    # Without rewrites less is proven, but what the edit left alone is still seen to be so.
    return _compare_terms(edit, literal=True)


def _as_written(bound: Bound) -> tuple[object, ...]:
    """Its tokens, with all that gives them their meaning."""
    assert bound.parsed.tree is not None
    tables = [(each.table, [column.name for column in each.fields]) for each in bound.sources.values() if each.table]
    tree, dialect = bound.parsed.tree, bound.parsed.dialect
    # A member may be a key of JSON, which has a case.
    has_members = any(isinstance(referent, Member) for referent in bound.referents.values())
    shows_case = keeps_case(dialect) and any(shown_names(bound))
    names = [each.name for each in tree.find_all(exp.Identifier)] if shows_case else []
    return dialect, tables, spelling_of(bound.parsed).of(tree, exact=has_members), names


def _compare_terms(edit: _Edit, *, literal: bool) -> Equivalence:
    terms = Terms(MAX_STEPS)
    diagrams = Diagrams(terms)
    logics = (Logic(terms, diagrams, Kinds(bound.parsed.dialect)) for bound in (edit.before, edit.after))
    (old_rows, old), (new_rows, new) = map(_translate, edit.sides(next(logics), next(logics), literal))
    if literal:
        # A difference may be one that a rewrite would have removed.
        for term in (new_rows, *new.values()):
            term.understood = False
    rows = _judge(old_rows, new_rows)
    if rows == "meaning_changed" and _unsorted(old_rows) is _unsorted(new_rows):
        rows = "indeterminate"
    return Equivalence(rows, old, new)


def _compare_plans(edit: _Edit, found: Equivalence) -> Equivalence:
    """Replaces what the terms gave, if it proves more. The two may pair the rows differently, so they are not mixed."""
    old, new, dialect = list(found.old), list(found.new), edit.after.parsed.dialect
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    names = [(name, name) for name in new if name in old] + list(found.renamed.items())
    # Any other may have been renamed in its place.
    names += [pair for pair in zip(gone, added, strict=False) if pair[0] not in found.renamed]
    proven = {pair for pair in names if found.rows == found.column(*pair) == "equivalent"}
    if (found.rows == "equivalent" and len(proven) == len(names)) or edit.before.parsed.dialect != dialect:
        return found
    values = Values(Terms(MAX_PLAN_STEPS), dialect)
    try:
        pairs = same_outputs(values, edit.sides(values, values), [(old.index(i), new.index(j)) for i, j in names])
    except (OutOfSteps, NotUnderstood, RecursionError):
        return found
    same = {new[j]: old[i] for i, j in pairs or ()}
    if pairs is None or not proven <= {(was, now) for now, was in same.items()}:
        return found
    # A term that is not in the table of terms equals no other.
    columns = {name: found.old[same[name]] if name in same else replace(term) for name, term in found.new.items()}
    return Equivalence("equivalent", found.old, columns)


def _translate(side: Side) -> tuple[Term, dict[str, Term]]:
    bound, logic = side.bound, side.logic
    assert bound.query is not None
    if any(
        after == "+" and (before == "," or before.endswith("BY")) for before, after in pairwise(side.spelling.words)
    ):
        # sqlglot drops the sign, and `ORDER BY +1` is no position.
        raise NotUnderstood("a key may start with a plus sign")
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


def not_compared(obstacle: str) -> Equivalence:
    return Equivalence("indeterminate", obstacle=obstacle)
