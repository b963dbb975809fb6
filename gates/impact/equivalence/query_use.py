"""The state of one side's translation into terms, and of one SELECT within it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from gates.impact.equivalence.functions import FunctionKind, function_kind
from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.rows import Frame, Rows
from gates.impact.equivalence.spelling import Spelling
from gates.impact.equivalence.terms import NotUnderstood, Term
from gates.sql.binder.bound import Bound, Field, Output, Query
from gates.sql.coercion import UNUSUAL
from gates.sql.shown_names import keeps_case

Renames = Mapping[tuple[str, str], str]


@dataclass
class Relation:
    rows: Rows
    columns: list[Term]
    # A column by name, where `*` stands for columns that are not known.
    other: Callable[[str], Term] | None = None


@dataclass
class Side:
    bound: Bound
    spelling: Spelling
    logic: Logic
    # The project's own functions.
    declared: frozenset[str]
    # Translates a query; passed in because queries and expressions hold one another.
    relation: Callable[[Side, Query, Frame, QueryUse | None], Relation]
    # No rewrites of expressions.
    literal: bool = False
    # For each unstable call, the nodes that spell it.
    call_sites: dict[Term, list[int]] = field(default_factory=dict)
    # The recursive CTEs that are being translated.
    recursions: dict[Query, Term] = field(default_factory=dict)
    # How often each query has been translated.
    uses: Counter[Query] = field(default_factory=Counter)
    # By table and name, what a column that it reads is called on the other side.
    renames: Renames = field(default_factory=dict)

    def column_name(self, table: str | None, name: str | None) -> str | None:
        return self.renames.get((table or "", name or ""), name)

    @cached_property
    def has_padded_text(self) -> bool:
        return any((known.name or "").startswith("char") for known in self.bound.types.values())

    @cached_property
    def has_narrow_integers(self) -> bool:
        narrow = ("tinyint", "smallint", *UNUSUAL - {"hugeint"})
        rules = self.logic.kinds.profile.all_type_rules
        return bool(rules) and any(known.name in narrow for known in self.bound.types.values())

    def spellings(self, name: str) -> tuple[str, ...]:
        """How the statement spells a name. DuckDB takes the case of a field from where its column was named."""
        if not keeps_case(self.bound.parsed.dialect):
            return ()
        words = (token.text for token in self.spelling.tokens)
        found = tuple(word for word in words if word.lower() == name.lower())
        return found if len(set(found)) > 1 else found[:1]

    def function_kind(self, node: exp.Expr) -> FunctionKind:
        return function_kind(node, self.spelling.call_name(node), self.logic.kinds.dialect, self.declared)

    conduct = function_kind  # its released name


@dataclass
class QueryUse:
    """One use of a query. A CTE that is read twice is translated twice."""

    side: Side
    query: Query
    frame: Frame
    outer: QueryUse | None
    # As far as the clauses have been applied.
    rows: Rows
    fields: dict[Field, Term] = field(default_factory=dict)
    outputs: dict[Output, Term] = field(default_factory=dict)
    # What aggregates range over, once the rows are grouped.
    groups: Rows | None = None
    # Under GROUPING SETS a key is NULL in some rows, except inside an aggregate.
    keys_may_be_null: bool = False
    literal: bool = False
    # Calls that may repeat, drop or merge rows.
    reshaping: list[Term] = field(default_factory=list)

    def levels(self) -> Iterator[QueryUse]:
        level: QueryUse | None = self
        while level:
            yield level
            level = level.outer

    def ties(self) -> Hashable:
        """What may decide among tied rows: the order of the joins, and whether a CTE's result is used again."""
        return self.rows.labels, self.side.uses[self.query]

    def field_term(self, column: Field) -> Term:
        owner = next((level for level in self.levels() if column in level.fields), None)
        if owner is None:
            raise NotUnderstood("a column's origin is not known")
        term, logic = owner.fields[column], self.side.logic
        if owner.groups and owner.keys_may_be_null:
            return logic.kinds.like(logic.terms.make("key", owner.groups.items, term), term)
        # Grouping keys are matched by their spelling, in which a subquery's column is not its expression.
        return logic.terms.make("named", term) if owner.literal and term.kind != "column" else term

    def may_name_a_column(self, name: str) -> bool:
        sources = [source for level in self.levels() for source in level.query.sources]
        return any(
            source.open or any((each.name or "").lower() == name for each in source.fields) for source in sources
        )


def require_only(node: exp.Expr, known: frozenset[str] | set[str], what: str) -> None:
    if not has_only(node, known):
        raise NotUnderstood(f"{what} has a clause that is not analysed")


def has_only(node: exp.Expr, known: frozenset[str] | set[str]) -> bool:
    return all(key in known for key, value in node.args.items() if value)
