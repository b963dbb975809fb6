"""A query as a plan. It has been translated into terms before, so all its clauses are known ones."""

from dataclasses import replace

from sqlglot import exp

from gates.impact.equivalence.algebra.plan import Arm, Item
from gates.impact.equivalence.algebra.rules.joins import exists, optional
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.stages import Stages
from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.expressions import Expressions
from gates.impact.equivalence.grouping import group
from gates.impact.equivalence.queries import distinct_on, limit_of, sort_keys
from gates.impact.equivalence.query_use import QueryUse, Relation, Side
from gates.impact.equivalence.rows import Frame, Rows
from gates.impact.equivalence.sources import FromClause
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, Term
from gates.sql.binder.bound import Field, Join, Query, Source


class Reader:
    def __init__(self, solver: Solver, side: Side) -> None:
        self.solver, self.values, self._terms = solver, solver.values, solver.terms
        self.stages = Stages(solver, makes_arrays="ARRAY" in side.spelling.words)
        self._side = replace(side, relation=self.relation)

    def plan(self) -> Arm:
        assert self._side.bound.query is not None
        relation = self.relation(self._side, self._side.bound.query, Frame(self._terms, self.values.diagrams), None)
        return self.stages.arm(relation.rows, [as_text(self.values, column) for column in relation.columns])

    def relation(self, side: Side, query: Query, frame: Frame, outer: QueryUse | None) -> Relation:
        self._terms.spend()
        side.uses[query] += 1
        if query.open:
            raise NotUnderstood("the columns of a part of it are not known")
        scope = QueryUse(side, query, frame, outer, frame.one_row())
        expressions = Expressions(scope)
        if query.kind == "select":
            return self._select(scope, expressions)
        rows, columns = self._stacked(scope, expressions)
        scope.outputs.update(zip(query.outputs, columns, strict=True))
        return self._cut(scope, expressions, rows, columns, self._terms.make("order", sort_keys(scope, expressions)))

    def _select(self, scope: QueryUse, expressions: Expressions) -> Relation:
        node, frame, stages, values = scope.query.node, scope.frame, self.stages, self.values

        def test(clause: str) -> Term:
            return expressions.holds(node.args[clause].this if node.args.get(clause) else None)

        rows = _From(self, scope, expressions).rows()
        # Of the rows, expressions need to know only what may decide ties.
        scope.rows = replace(frame.one_row(), labels=rows.labels)
        rows = frame.filtered(rows, test("where"))
        group(scope, expressions)
        scope.rows = replace(frame.one_row(), labels=rows.labels)
        if scope.literal:
            raise NotUnderstood("a key of its grouping sets is computed")
        columns = [expressions.output(output) for output in scope.query.outputs]
        firsts = distinct_on(scope, expressions)
        order = self._terms.make("order", sort_keys(scope, expressions), *([firsts] if firsts else []))
        later = [test("having"), test("qualify"), order, *columns]
        if scope.reshaping:
            raise NotUnderstood("a call may give several rows")
        if scope.groups:
            rows, later = stages.groups(rows, [keys.args[0] for keys in scope.groups.items[0].args[2]], later)
        rows, (qualify, order, *columns) = stages.windows(frame.filtered(rows, later[0]), later[1:])
        rows = frame.filtered(rows, qualify)
        if firsts:
            own = {values.variable(values.present): order}
            rows, (order, *columns) = stages.handed_on("limit", rows, own, [order, *columns], "first", scope.ties())
            order = self._terms.make("order", order.args[0])
        elif node.args.get("distinct"):
            columns = [as_text(values, column) for column in columns]
            rows, (order, *columns) = stages.groups(rows, [frozenset(columns)], [order, *columns])
        return self._cut(scope, expressions, rows, columns, order)

    def _cut(self, scope: QueryUse, expressions: Expressions, rows: Rows, columns: list[Term], order: Term) -> Relation:
        """ORDER BY and LIMIT."""
        count, skipped, options = limit = limit_of(scope, expressions)
        own = {self.values.variable(self.values.present): order}
        if any(each and exact_value(each) is None for each in (count, skipped)):
            raise NotUnderstood("a limit is no constant")
        if count and exact_value(count) == 0 and not options:
            return Relation(replace(rows, condition=self.values.diagrams.no), columns)
        if count or skipped:
            # Sorted by all its outputs, it has no ties that show.
            ties = None if set(columns) <= {key.args[0] for key in order.args[0]} else (rows.labels, scope.ties())
            rows, columns = self.stages.handed_on("limit", rows, own, columns, limit, ties)
        elif order.args[0]:
            rows, columns = self.stages.handed_on("sorted", rows, own, columns)
        return Relation(rows, columns)

    def _stacked(self, scope: QueryUse, expressions: Expressions) -> tuple[Rows, list[Term]]:
        query, stages = scope.query, self.stages
        types = [output.type for output in query.outputs]
        if query.kind == "values":
            lines = zip(*(output.arms for output in query.outputs), strict=True)
            arms = [stages.arm(scope.rows, [expressions.term(cell.node) for cell in line]) for line in lines]
            item = stages.union(arms, types)
            return stages.rows(item, ()), list(item.variables)
        operands = [self.relation(scope.side, arm, scope.frame, scope.outer) for arm in query.arms]
        if query.kind == "wrapped":
            return operands[0].rows, operands[0].columns
        arms = []
        for arm, operand in zip(query.arms, operands, strict=True):
            own = dict(zip(arm.outputs, operand.columns, strict=True))
            cells = [
                next((own[each] for each in output.arms if each in own), self.values.null) for output in query.outputs
            ]
            arms.append(stages.arm(operand.rows, cells))
        item = self._combined(query.node, stages.union(arms, types))
        rows, columns = (
            stages.rows(item, operands[0].rows.labels + operands[1].rows.labels),
            list(item.variables[-len(types) :]),
        )
        return (
            stages.groups(rows, [frozenset(columns)], columns) if query.node.args.get("distinct") else (rows, columns)
        )

    def _combined(self, node: exp.Expr, both: Item) -> Item:
        """The set operation, but for its DISTINCT."""
        values, diagrams = self.values, self.values.diagrams
        if isinstance(node, exp.Union):
            return both
        if not node.args.get("distinct"):
            variables = (values.variable(values.present), *both.variables)
            arms = (
                replace(arm, cells=(self._terms.make("operand", side), *arm.cells))
                for side, arm in enumerate(both.arms)
            )
            return Item(
                "except all" if isinstance(node, exp.Except) else "intersect all", variables, tuple(arms), variables
            )
        # The rows of the first operand that have, or lack, a twin in the second. DISTINCT follows.
        first, second = both.arms
        pairs = list(zip(first.cells, second.cells, strict=True))
        twins = diagrams.all(second.condition, *(values.where_true(values.not_distinct(*pair)) for pair in pairs))
        if isinstance(node, exp.Intersect):
            cells = tuple(values.either(*pair) for pair in pairs)
            return both.having([Arm((*first.items, *second.items), diagrams.all(first.condition, twins), cells)])
        match = exists(values, replace(second, condition=twins))
        lacks = diagrams.all(first.condition, values.where_null(match.variables[0]))
        return both.having([Arm((*first.items, match), lacks, first.cells)])


class _From(FromClause):
    def __init__(self, reader: Reader, scope: QueryUse, expressions: Expressions) -> None:
        super().__init__(scope, expressions)
        self._reader, self._values, self._stages = reader, reader.values, reader.stages

    def _source(self, source: Source) -> Rows:
        side, values = self._scope.side, self._values
        if source.kind == "table":
            fields = [*source.fields, *source.assumed.values()]
            names = [side.column_name(source.table, column.column) for column in fields]
            likes = (
                self._terms.make("column", source.table, name, column.type)
                for name, column in zip(names, fields, strict=True)
            )
            typed = (values.kinds.note(like, like.args[2], maybe_row=True) for like in likes)
            item = Item("table", tuple(map(values.variable, typed, names)), detail=source.table)
            labels: tuple[Term, ...] = (self._terms.make("label", source.table),)
        elif source.kind == "query" and source.query:
            fields = source.fields
            relation = self._reader.relation(side, source.query, self._frame, self._scope)
            own = {variable for each in relation.rows.items for variable in each.args[0].variables}
            if len(own.intersection(relation.columns)) == len(fields):
                # It only hands columns on, so its items may as well be this query's.
                self._scope.fields.update(zip(fields, relation.columns, strict=True))
                return relation.rows
            item = self._stages.union(
                [self._stages.arm(relation.rows, relation.columns)], [each.type for each in fields]
            )
            labels = relation.rows.labels
        else:
            raise NotUnderstood("it reads a function or itself")
        self._scope.fields.update(zip(fields, item.variables, strict=True))
        return self._stages.rows(item, labels)

    def _outer_join(self, join: Join, left: Rows, right: Rows, on: Term) -> Rows:
        frame, stages, fields, labels = self._frame, self._stages, self._scope.fields, left.labels + right.labels
        if join.node.side == "FULL":
            return stages.rows(self._full_join(join, left, right, on), labels)
        kept, other, sources = (left, right, join.right) if join.node.side == "LEFT" else (right, left, join.left)
        padded = self._fields_of(sources)
        item = optional(self._values, stages.arm(frame.filtered(other, on), [fields[each] for each in padded]))
        fields.update(zip(padded, item.variables[1:], strict=True))
        return replace(frame.inner_join(kept, stages.rows(item, ()), self._values.diagrams.yes), labels=labels)

    def _full_join(self, join: Join, left: Rows, right: Rows, on: Term) -> Item:
        values, fields = self._values, self._scope.fields
        sides, markers, outside = [], [], []
        inside: dict[Term, Term] = {}
        for rows, sources in ((left, join.left), (right, join.right)):
            padded = self._fields_of(sources)
            cells = [values.true, *(fields[each] for each in padded)]
            sides.append(self._stages.union([self._stages.arm(rows, cells)], [None] * len(cells)))
            inside.update(zip(cells[1:], sides[-1].variables[1:], strict=True))
            markers.append(values.marker())
            variables = [values.variable(cell, marker=markers[-1]) for cell in cells[1:]]
            fields.update(zip(padded, variables, strict=True))
            outside += [markers[-1], *variables]
        items = tuple(self._terms.make("item", side) for side in sides)
        both = self._stages.arm(
            Rows(self._reader.solver.substitution(inside)(on), items), [*sides[0].variables, *sides[1].variables]
        )
        if len(both.items) > 2 or not self._reader.solver.uses(sides[1]).isdisjoint(inside):
            raise NotUnderstood("a full join has a subquery that depends on it")
        return Item("full", tuple(outside), (both,), tuple(markers))

    def _fields_of(self, sources: tuple[Source, ...]) -> list[Field]:
        return [column for column in self._scope.fields if column.source in sources]
