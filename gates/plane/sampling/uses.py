"""Follows the judged models down to their tables, and notes for each use of a table which rows can matter to it.

A condition passes down as an optimizer would push it: through CTEs, subqueries, set operations, group keys and
built models, and never past a LIMIT or a window that mixes its rows with others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.sampling.constants import cast_type
from gates.plane.sampling.narrowing import Cell, Computing, Use, computes, conditions_of, keeps, may_raise
from gates.plane.sampling.syntax import conjuncts
from gates.plane.sources.probe import kind_of
from gates.project.model import Project, Table
from gates.sql.binder.bound import Bound, Field, Merged, Output, Query, Referent, Source
from gates.sql.schema import Schema

# A query is followed once for each way to it, and those can double with each model.
_MOST_STEPS, _MOST_STEPS_IN_ALL = 1000, 20_000
# Clauses under which each row of the result still stands for rows of FROM with the same values.
_PLAIN = {"expressions", "from", "from_", "joins", "where", "group", "having", "order", "with", "with_", "laterals"}
_PLAIN |= {"windows", "qualify", "distinct", "this", "expression", "by_name"}
_AFTER_WHERE = {"limit", "offset"}


class _TooLong(Exception):
    pass


def uses_of(job: PlaneJob, side: Sequence[PlannedModel], tables: Mapping[str, Table]) -> list[Use]:
    """`tables` are those that are drawn, the models that a source holds among them."""
    read = {name for planned in side for name in (planned.model.name, *planned.reads)}
    own = {name: table for name, table in tables.items() if name in read}
    models = {planned.model.name: planned for planned in side if planned.model.name not in own}
    schema = Schema(Project(job.settings, own, {name: planned.model for name, planned in models.items()}))
    uses: list[Use] = []
    left = _MOST_STEPS_IN_ALL
    for name in (name for name, planned in models.items() if planned.judged):
        walk = _Walk(schema, models, min(left, _MOST_STEPS))
        try:
            walk.read(name)
            uses += walk.uses
        except (_TooLong, RecursionError):
            uses += map(Use, own)
        left -= walk.steps
    return uses


@dataclass
class _Walk:
    schema: Schema
    models: Mapping[str, PlannedModel]
    most: int
    steps: int = 0
    uses: list[Use] = field(default_factory=list)
    # Those under a judged model. It asks for all the rows that its readers can meet.
    covered: set[Use] = field(default_factory=set)
    # In the models that are being read.
    computing: list[Computing] = field(default_factory=list)

    def read(self, name: str) -> "Use | _Rows | None":
        """None where no condition can be passed down."""
        self.step()
        if name in self.schema.project.tables:
            self.uses.append(Use(name))
            return self.uses[-1]
        if name not in self.models:
            return None
        planned, bound, seen, first = self.models[name], self.schema.as_built(name), set[Source](), len(self.uses)
        around, self.computing = self.computing, []
        rows = _Rows(self, bound, bound.query, {}, seen) if bound.query and bound.resolved else None
        # An error in an unchanged model is none of the change's making.
        for each_query in self.computing if planned.judged else ():
            self.note_risk(each_query.uses if each_query.meets_other_rows() else ())
        self.computing = around
        self.covered.update(self.uses[first:] if planned.judged else ())
        is_followed = all(query.kind != "opaque" and seen.issuperset(query.sources) for query in bound.queries)
        if rows and is_followed and not planned.later_build:
            return rows
        for each in planned.reads:
            if each != name:
                self.read(each)
        return None

    def note_risk(self, uses: Collection[Use]) -> None:
        for use in uses:
            use.may_raise |= use not in self.covered

    def step(self) -> None:
        self.steps += 1
        if self.steps > self.most:
            raise _TooLong


class _Rows:
    """A query, as one reader reads it."""

    def __init__(
        self, walk: _Walk, bound: Bound, query: Query, outer: "Mapping[Source, Use | _Rows]", seen: set[Source]
    ) -> None:
        walk.step()
        self._walk, self._bound, self._query, self._seen = walk, bound, query, seen
        self._scope, self._dialect, first = dict(outer), walk.schema.settings.dialect, len(walk.uses)
        # The uses under each item of FROM.
        self._below: dict[Source, list[Use]] = {}
        self._known: dict[Output, Sequence[Cell]] = {}
        self._arms = [_Rows(walk, bound, arm, outer, seen) for arm in query.arms]
        for source in query.sources:
            self._enter(source)
        self._subqueries: dict[Query, _Rows] = {}
        self._windows: list[exp.Window] = []
        self._computes = False
        self._look_inside()
        self._own = set(walk.uses[first:])
        clauses = {key for key, value in query.node.args.items() if value} - _PLAIN
        if query.kind == "select" and clauses <= _AFTER_WHERE:
            self._narrow()
        if self._computes:
            walk.computing.append(Computing.on(self._own))
        distinct = query.node.args.get("distinct")
        picks_rows = clauses or (isinstance(distinct, exp.Distinct) and distinct.args.get("on"))
        sources = (source for each in bound.queries for source in each.sources)
        self._is_closed = picks_rows or any(each.kind == "recursion" and each.query is query for each in sources)

    def column(self, name: str | None) -> Sequence[Cell]:
        outputs = [output for output in self._query.outputs if output.name == name]
        return self.output(outputs[0]) if len(outputs) == 1 else ()

    def output(self, output: Output) -> Sequence[Cell]:
        """The columns to which a condition on it may be passed down."""
        if output not in self._known:
            cells = () if self._is_closed else self._passed(output)
            # A correlated query may hand on a column of the query around it.
            self._known[output] = cells if all(cell.use in self._own for cell in cells) else ()
        return self._known[output]

    def _passed(self, output: Output) -> Sequence[Cell]:
        if self._arms:
            if len(output.arms) != len(self._arms):
                return ()
            arms = [rows.output(each) for rows, each in zip(self._arms, output.arms, strict=True)]
            cells = [cell for arm in arms for cell in arm]
            return cells if all(arms) and len({cell.key.kind for cell in cells}) == 1 else ()
        cells = list(self._of(output))
        partitions = ((self._bound.window(each) or each).args.get("partition_by") or () for each in self._windows)
        return cells if all(any(list(self._cells(key)) == cells for key in keys) for keys in partitions) else ()

    def _enter(self, source: Source) -> None:
        first, rows = len(self._walk.uses), None
        if source.kind == "table" and source.table:
            rows = self._walk.read(source.table)
        elif source.kind == "query" and source.query:
            rows = _Rows(self._walk, self._bound, source.query, self._scope, self._seen)
        elif source.kind not in ("function", "recursion"):
            return
        self._seen.add(source)
        self._below[source] = self._walk.uses[first:]
        if rows and not any(source.node.args.get(key) for key in ("sample", "version", "when", "pivots")):
            self._scope[source] = rows
        if source.kind == "function" or any(
            isinstance(each, exp.Lateral) for each in (source.node, source.node.parent)
        ):
            self._walk.computing.append(Computing.on(self._uses(list(self._below))))

    def _look_inside(self) -> None:
        followed = {*self._query.arms, *(source.query for source in self._query.sources)}
        pending = list(self._query.node.iter_expressions())
        for node in pending:
            if (query := self._bound.query_of(node)) is None or query is self._query:
                self._windows += [node] if isinstance(node, exp.Window) else ()
                self._computes = self._computes or computes(node, self._cells)
                pending += () if isinstance(node, exp.With) else node.iter_expressions()
            elif query not in followed and query not in self._subqueries:
                self._subqueries[query] = _Rows(self._walk, self._bound, query, self._scope, self._seen)
                # As a value, it fails if it gives two rows.
                self._computes |= not isinstance(node.parent, exp.In | exp.Exists)

    def _narrow(self) -> None:
        query = self._query
        if any(join.node.kind in ("ANTI", "SEMI") or join.node.method not in ("", "NATURAL") for join in query.joins):
            return
        tests = [(part, self._uses(query.sources)) for part in conjuncts(query.node.args.get("where"))]
        for join in query.joins:
            # An outer join keeps the rows of one side, whatever its condition says.
            sides = {"": (*join.left, *join.right), "LEFT": join.right, "RIGHT": join.left}
            narrowed = self._uses(sides.get(join.node.side, ()))
            tests += [(part, narrowed) for part in conjuncts(join.node.args.get("on"))]
            for each in join.merged:
                _join(self._of(each.left), self._of(each.right), narrowed)
        for part, narrowed in tests:
            for use, conditions in conditions_of(part, self._cells, self._dialect).items():
                use.conditions += conditions if use in narrowed else ()
            if isinstance(part, exp.EQ):
                _join(self._cells(part.this), self._cells(part.expression), narrowed)
            elif isinstance(part, exp.In) and (theirs := self._listed(part)):
                _join(self._cells(part.this), theirs, {*narrowed, *(cell.use for cell in theirs)})
            if may_raise(part, self._cells):
                self._walk.note_risk(self._own)

    def _uses(self, sources: Collection[Source]) -> set[Use]:
        return {use for source in sources for use in self._below.get(source, ())}

    def _listed(self, test: exp.In) -> Sequence[Cell]:
        """What the subquery of an IN gives."""
        query = self._bound.query_of(test.args["query"]) if test.args.get("query") else None
        if query is None or query not in self._subqueries or len(query.outputs) != 1:
            return ()
        return self._subqueries[query].output(query.outputs[0])

    def _cells(self, node: exp.Expr) -> Sequence[Cell]:
        while isinstance(node, exp.Paren):
            node = node.this
        if isinstance(node, exp.Cast):
            target = cast_type(node, self._dialect)
            cells = self._cells(node.this)
            return cells if all(keeps(cell.type, target) for cell in cells) else ()
        return self._of(self._bound.referent(node)) if isinstance(node, exp.Column) else ()

    def _of(self, referent: Referent | None) -> Sequence[Cell]:
        if isinstance(referent, Output):
            return self._cells(referent.expression) if referent.expression else self._of(referent.referent)
        if isinstance(referent, Merged):
            return self._of({"RIGHT": referent.right, "FULL": None}.get(referent.side, referent.left))
        if not isinstance(referent, Field) or (rows := self._scope.get(referent.source)) is None:
            return ()
        if isinstance(rows, Use):
            name, kind = referent.column, referent.type
            return [Cell(rows, name, kind)] if name and kind and kind_of(kind) else ()
        if referent.source.table is None:
            return rows.output(referent.output) if referent.output else ()
        cells, declared = rows.column(referent.column), self._walk.models[referent.source.table].model.columns
        # Its readers meet its result in the types that it declares.
        is_converted = any(
            column.type and column.name.lower() == (referent.column or "").lower() for column in declared or ()
        )
        return cells if not is_converted or all(keeps(cell.type, referent.type) for cell in cells) else ()


def _join(left: Sequence[Cell], right: Sequence[Cell], narrowed: Collection[Use]) -> None:
    for ours, theirs in ((left, right), (right, left)):
        for cell in ours if len(theirs) == 1 else ():
            if cell.use in narrowed and cell.use is not theirs[0].use and cell.key.kind is theirs[0].key.kind:
                cell.use.joins.setdefault(theirs[0].use, []).append((cell.key, theirs[0].key))
