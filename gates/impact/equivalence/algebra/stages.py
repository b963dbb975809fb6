"""Builds a plan's items from rows and terms as the translation of expressions gives them.

There an item is wrapped in a term, and subqueries, aggregates and windows are parts of expressions. Here each of
those becomes a variable of an item.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from gates.impact.equivalence.algebra.plan import Arm, Item, ItemKind
from gates.impact.equivalence.algebra.rules.aggregates import FOLDS, IDEMPOTENT
from gates.impact.equivalence.algebra.rules.joins import exists
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.substitution import copied, found_in
from gates.impact.equivalence.kinds import NUMBERS
from gates.impact.equivalence.rows import Rows
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, Term, unordered
from gates.sql.types import Family, SqlType

_SUBQUERIES = ("exists", "any", "subquery")


class Stages:
    def __init__(self, solver: Solver, makes_arrays: bool) -> None:
        """With `makes_arrays`, the order of a subquery's rows may show."""
        self._solver, self._values, self._terms = solver, solver.values, solver.terms
        self._makes_arrays = makes_arrays

    def rows(self, item: Item, labels: tuple[Term, ...]) -> Rows:
        return Rows(self._values.diagrams.yes, (self._terms.make("item", item),), (), labels)

    def arm(self, rows: Rows, cells: Sequence[Term]) -> Arm:
        arm = Arm(tuple(item.args[0] for item in rows.items), rows.condition, tuple(cells))
        if not all(term.stable for term in (arm.condition, *arm.cells)):
            raise NotUnderstood("it has a call that may give another value each time")
        # One may be the subject of another, which is then found in the second round.
        while found := unordered(found_in([arm.condition, *arm.cells], lambda term: term.kind in _SUBQUERIES))[:1]:
            items, value = self._subquery(found[0])
            outer = self._solver.substitution({found[0]: value})
            condition = self._by_one(outer(arm.condition), *items) if len(items) == 2 else outer(arm.condition)
            arm = Arm((*arm.items, *items), condition, tuple(map(outer, arm.cells)))
        return arm

    def _by_one(self, condition: Term, some: Item, maybe: Item) -> Term:
        """Where some comparison is true, one may be. So NOT IN need only ask the second."""
        values, diagrams = self._values, self._values.diagrams
        possible = diagrams.any(values.where_null(some.variables[0]), values.is_there(maybe.variables[0]))
        shorter = self._solver.substitution({some.variables[0]: maybe.variables[0]})(condition)
        return shorter if diagrams.all(possible, shorter) is diagrams.all(possible, condition) else condition

    def _subquery(self, term: Term) -> tuple[list[Item], Term]:
        values, diagrams = self._values, self._values.diagrams
        items, _, condition = term.args[2 if term.kind == "any" else 0].args

        def arm(test: Term, cells: Sequence[Term] = ()) -> Arm:
            # An alias may bring one subquery into several clauses, and each needs variables of its own.
            return copied(values, self._solver.uses, self.arm(Rows(diagrams.all(condition, test), items), cells))

        if term.kind == "exists":
            match = exists(values, arm(diagrams.yes))
            return [match], values.two_valued(values.is_there(match.variables[0]))
        if term.kind == "subquery":
            if len(term.args[1]) != 1 or term.args[2]:
                raise NotUnderstood("a subquery gives more than a value")
            only = arm(diagrams.yes, term.args[1])
            value = (values.variable(only.cells[0]),)
            return [Item("subquery", value, (only,), value, ties=self._makes_arrays or None)], value[0]
        # ANY is true if some comparison is, and false if all are.
        sign, subject, _, column = term.args
        casts_alike = values.kinds.alike((subject, column)) or values.kinds.among((subject, column)) <= NUMBERS
        test = values.comparison(sign, subject, column) if casts_alike else values.atom("any of", sign, subject, column)
        true, false = values.table(test)
        some, maybe = exists(values, arm(true)), exists(values, arm(diagrams.negation(false)))
        found = values.is_there(some.variables[0])
        return [some, maybe], values.predicate(found, values.where_null(maybe.variables[0]))

    def union(self, arms: Sequence[Arm], types: Sequence[SqlType | None]) -> Item:
        """Each cell is cast to the type of its column."""
        columns = [
            self._column(cells, known) for *cells, known in zip(*(arm.cells for arm in arms), types, strict=True)
        ]
        cast = (replace(arm, cells=tuple(column[place] for column in columns)) for place, arm in enumerate(arms))
        return Item("union", tuple(self._values.variable(column[0]) for column in columns), tuple(cast))

    def _column(self, cells: Sequence[Term], known: SqlType | None) -> list[Term]:
        values, kinds = self._values, self._values.kinds
        are_texts = kinds.among(cells) <= {"string", "text"}
        if len(cells) == 1 or are_texts:
            cells = [as_text(values, cell) for cell in cells]
        typed = [cell for cell in cells if cell is not values.null] or cells
        types = tuple(map(values.types.of, typed))
        if len(set(types)) == 1 and typed[0].kind != "string":
            return [cell if typed[0] is values.null else values.retyped(cell, typed[0]) for cell in cells]
        if are_texts:
            like = values.types.of_texts(list(typed))
            return [values.retyped(cell, like) for cell in cells]
        common = self._terms.make("common", frozenset(types) if kinds.agree_in_any_order(typed) else types)
        like = kinds.note(common, known, maybe_row=known is None)
        if values.types.keep_their_values(cells) and values.types.domain(like) == values.types.domain(typed[0]):
            return [values.retyped(cell, like) for cell in cells]
        coerced = [values.types.give(self._terms.make("coerced", cell, values.types.of(like)), like) for cell in cells]
        return [
            cell if values.types.of(cell) is values.types.of(cast) else cast
            for cell, cast in zip(cells, coerced, strict=True)
        ]

    def groups(self, rows: Rows, sets: Sequence[frozenset[Term]], later: Sequence[Term]) -> tuple[Rows, list[Term]]:
        """Also gives the terms that come `later`, in the variables of the groups."""
        values, uses = self._values, self._solver.uses
        keys = {key: values.variable(key) for key in unordered(frozenset().union(*sets))}
        calls = unordered(found_in(later, lambda term: term.kind == "aggregate"))
        folds = [self._fold(call) for call in calls]
        results = {call: self._result(call, fold) for call, fold in zip(calls, folds, strict=True)}
        arm = self.arm(rows, [*keys, *folds])
        is_plain = len(sets) == 1 and bool(sets[0])
        item = Item(
            "groups",
            (*keys.values(), *results.values()),
            (arm,),
            tuple(keys.values()),
            () if is_plain else tuple(frozenset(map(keys.__getitem__, each)) for each in sets),
            ties=next((fold.args[3] for fold in folds if fold.args[3:] and fold.args[3]), None),
        )
        nullable = {
            term: keys[term.args[1]]
            for term in found_in(later, lambda term: term.kind == "key")
            if term.args[1] in keys
        }
        named = {key: variable for key, variable in keys.items() if uses(key)} if is_plain else nullable
        outside = list(map(self._solver.substitution(named | results), later))
        if not arm.variables.isdisjoint(uses(*outside)):
            raise NotUnderstood("it is not known how a value follows from the grouping keys")
        return self.rows(item, rows.labels), outside

    def _fold(self, aggregate: Term) -> Term:
        values, (call, _, ties) = self._values, aggregate.args
        inner, kept = call.args if call.kind == "filter" else (call, values.diagrams.yes)
        words = inner.args[0] if inner.kind == "written" else ()
        match ("COUNT", "(", values.true, ")") if inner.kind == "count rows" else words:
            case (str(name), "(", *how, Term() as value, ")") if name in FOLDS and how in ([], ["DISTINCT"]):
                if name == "COUNT" and not how and not values.kinds.maybe_row(value):
                    counted = values.two_valued(values.diagrams.all(kept, values.is_there(value)))
                    return self._terms.make("fold", name, False, counted)
                if (name != "COUNT" or how) and value.kind not in ("string", "sort key"):
                    distinct = bool(how) and name not in IDEMPOTENT
                    return self._terms.make("fold", name, distinct, values.only_where(kept, value))
            case (str(name), *_) if name.startswith("GROUPING"):
                raise NotUnderstood("GROUPING is not analysed")
        return self._terms.make("fold", None, False, call, ties)

    def _result(self, aggregate: Term, fold: Term) -> Term:
        values, (name, _, value, *_) = self._values, fold.args
        if (name in ("MIN", "MAX") and self._extremes_keep_their_type(value)) or (
            name == "SUM" and self._is_widest(value)
        ):
            return values.variable(value, name)
        of_value = None if name == "COUNT" else values.types.of(value)
        return values.variable(values.kinds.like(self._terms.make("result", name, of_value), aggregate), name)

    def _extremes_keep_their_type(self, value: Term) -> bool:
        """PostgreSQL's least `varchar` is a `text`."""
        types = self._values.types
        return types.domain(value) is not None and (
            self._values.kinds.of(value) != "text" or types.name(value) == "text"
        )

    def _is_widest(self, value: Term) -> bool:
        """Whether it has the type of an exact sum, which a further sum does not widen."""
        name, known = self._values.types.name(value), self._values.kinds.type(value)
        summed = name[1][1] if isinstance(name, tuple) and name[0] == "result" and name[1][0] == "SUM" else None
        is_wide = summed is not None and (summed.args[0] == "bigint" or (known and known.family is Family.DECIMAL))
        return self._values.kinds.semantics.sums_keep_their_type and (name == "hugeint" or bool(is_wide))

    def windows(self, rows: Rows, later: Sequence[Term]) -> tuple[Rows, list[Term]]:
        calls = unordered(found_in(later, lambda term: term.kind == "window"))
        if not calls:
            return rows, list(later)
        cells = [self._terms.make("over", *call.args[:4], call.args[5]) for call in calls]
        likes = (self._values.kinds.like(self._terms.make("result", None, call.args[0]), call) for call in calls)
        results = dict(zip(calls, map(self._values.variable, likes), strict=True))
        later = list(map(self._solver.substitution(results), later))
        ties = next((call.args[5] for call in calls if call.args[5]), None)
        return self.handed_on("window", rows, dict(zip(results.values(), cells, strict=True)), later, ties=ties)

    def handed_on(
        self,
        kind: ItemKind,
        rows: Rows,
        own: dict[Term, Term],
        later: Sequence[Term],
        detail: Hashable = None,
        ties: Hashable = None,
    ) -> tuple[Rows, list[Term]]:
        """An item with its `own` variables and their cells, which also has those of `rows` that are used `later`."""
        local = {variable for item in rows.items for variable in item.args[0].variables}
        passed = {each: self._values.variable(each) for each in unordered(self._solver.uses(*later) & local)}
        arm = self.arm(rows, [*own.values(), *passed])
        item = Item(kind, (*own, *passed.values()), (arm,), () if kind == "window" else tuple(own), (), detail, ties)
        return self.rows(item, rows.labels), list(map(self._solver.substitution(passed), later))
