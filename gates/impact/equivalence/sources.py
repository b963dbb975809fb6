"""A FROM clause as rows, and each of its columns as a term."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from gates.impact.equivalence.expressions import Expressions
from gates.impact.equivalence.query_use import QueryUse, Relation, require_only
from gates.impact.equivalence.rows import Rows
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, Term, parts
from gates.sql.binder.bound import Join, Source

_JOIN_PARTS = frozenset({"this", "on", "using", "side", "kind", "method"})
_ITEM_PARTS = frozenset({"this", "db", "catalog", "alias", "joins"})


class FromClause:
    def __init__(self, scope: QueryUse, expressions: Expressions) -> None:
        self._scope, self._expressions = scope, expressions
        self._frame, self._logic, self._terms = scope.frame, scope.side.logic, scope.frame.terms
        self._others: dict[Source, Callable[[str], Term] | None] = {}
        self._starting: dict[Source, list[Join]] = {}
        for join in scope.query.joins:
            if not _is_comma(join):
                self._starting.setdefault(join.left[0], []).append(join)

    def rows(self) -> Rows:
        query = self._scope.query
        commas = any(map(_is_comma, query.joins))
        if (
            commas
            and not self._logic.kinds.semantics.commas_join_last
            and any(join.node.side in ("RIGHT", "FULL") for join in query.joins)
        ):
            raise NotUnderstood("engines group a comma and an outer join differently")
        for item in (join.node.this for join in query.joins):
            self._check_parentheses(item)
        if clause := query.node.args.get("from_"):
            self._check_parentheses(clause.this)
        return self._product(tuple(query.sources))

    def other(self, source: Source) -> Callable[[str], Term] | None:
        return self._others.get(source)

    def _check_parentheses(self, item: exp.Expr) -> None:
        if item.args.get("cross_apply") is not None:
            raise NotUnderstood("APPLY is not analysed")
        item = item.this if isinstance(item, exp.Lateral) else item
        while isinstance(item, exp.Subquery):
            require_only(item, _ITEM_PARTS | {"order", "limit", "offset"}, "a subquery")
            item = item.this

    def _product(self, sources: tuple[Source, ...]) -> Rows:
        """Each longest run of sources that one join makes up. Commas lie between them."""
        rows = self._frame.one_row()
        while sources:
            self._terms.spend()
            fitting = (join for join in self._starting.get(sources[0], ()) if _width(join) <= len(sources))
            join = max(fitting, key=_width, default=None)
            part = self._join(join) if join else self._source(sources[0])
            rows = self._frame.inner_join(rows, part, self._logic.diagrams.yes)
            sources = sources[_width(join) if join else 1 :]
        return rows

    def _join(self, join: Join) -> Rows:
        node, frame, logic = join.node, self._frame, self._logic
        require_only(node, _JOIN_PARTS, "a join")
        if node.kind not in ("", "INNER", "OUTER", "CROSS") or node.method not in ("", "NATURAL"):
            raise NotUnderstood("a join is of a kind that is not analysed")
        if (node.method and any(each.open for each in join.left + join.right)) or (
            node.kind == "OUTER" and not node.side
        ):
            raise NotUnderstood("it is not known what a join compares")
        left, right = self._product(join.left), self._product(join.right)
        self._scope.rows = frame.inner_join(left, right, logic.diagrams.yes)
        referent = self._expressions.referent
        equalities = [logic.comparison("=", referent(each.left), referent(each.right)) for each in join.merged]
        on = logic.diagrams.all(self._expressions.holds(node.args.get("on")), *map(logic.where_true, equalities))
        return self._outer_join(join, left, right, on) if node.side else frame.inner_join(left, right, on)

    def _outer_join(self, join: Join, left: Rows, right: Rows, on: Term) -> Rows:
        node, frame = join.node, self._frame
        if node.side == "FULL":
            rows = frame.full_join(left, right, on)
            self._pad(join.left, left, rows.items[0])
            self._pad(join.right, right, rows.items[0])
            return rows
        kept, optional, sources = (left, right, join.right) if node.side == "LEFT" else (right, left, join.left)
        rows = frame.left_join(kept, optional, on)
        self._pad(sources, optional, rows.attached[-1])
        return replace(rows, labels=left.labels + right.labels)

    def _pad(self, sources: tuple[Source, ...], side: Rows, join: Term) -> None:
        """Where the side finds no match its columns are NULL, even one that is a constant or a COALESCE."""
        fields, labels = self._scope.fields, frozenset(side.labels)
        for column in [column for column in fields if column.source in sources]:
            if not _is_null_with(fields[column], labels):
                padded = self._terms.make("padded", fields[column], labels, join)
                fields[column] = self._logic.kinds.like(padded, fields[column])

    def _source(self, source: Source) -> Rows:
        if source.open and source.kind != "function" and source.node.alias_column_names:
            raise NotUnderstood("it renames columns that are not known")
        relation = self._relation(source)
        self._others[source] = relation.other
        if len(relation.columns) != len(source.fields) or (source.assumed and not relation.other):
            raise NotUnderstood("the columns of something that it reads are not known")
        columns = list(zip(source.fields, relation.columns, strict=True))
        columns += [(column, relation.other(name)) for name, column in source.assumed.items() if relation.other]
        for column, term in columns:
            term = as_text(self._logic, term)
            if term.kind == "number" and self._scope.side.has_narrow_integers:
                # DuckDB's `a_smallint + 1` is a smallint, but with a column that holds 1 it is an integer.
                term = self._terms.make("named", term)
            self._scope.fields[column] = self._logic.kinds.note(term, column.type, term.kind in ("column", "one of"))
        return relation.rows

    def _relation(self, source: Source) -> Relation:
        side, frame, node = self._scope.side, self._frame, source.node
        if source.kind == "function":
            return self._function(source)
        if not isinstance(node, exp.Values):
            require_only(node, _ITEM_PARTS | {"order", "limit", "offset"}, "a table")
        if source.kind == "query" and source.query:
            if source.open and any(column.output is None for column in source.fields):
                raise NotUnderstood("it renames columns that are not known")
            return side.relation(side, source.query, frame, self._scope)
        if source.kind == "table":
            label = frame.label("table", source.table)
            return self._opaque(label, label, [side.column_name(source.table, each.column) for each in source.fields])
        if source.kind == "recursion" and source.query in side.recursions and not source.open:
            label = frame.label("earlier rows")
            item = self._terms.make("earlier rows", label, side.recursions[source.query])
            return self._opaque(item, label, list(range(len(source.fields))))
        raise NotUnderstood("it has a pivot or a named join")

    def _function(self, source: Source) -> Relation:
        label = self._frame.label("function")
        # Where its columns are not known they go by name, and the alias may be what gives them one.
        alias = (source.alias, *(column.name for column in source.fields)) if source.open else ()
        item = self._terms.make("function", label, self._expressions.written.table_function(source.node), alias)
        names = [column.name if source.open else position for position, column in enumerate(source.fields)]
        return self._opaque(item, label, names)

    def _opaque(self, item: Term, label: Term, names: Sequence[str | int | None]) -> Relation:
        def column(name: str | int | None) -> Term:
            return self._terms.make("column", label, name)

        return Relation(self._frame.single(item, label), list(map(column, names)), column)


def _is_comma(join: Join) -> bool:
    return not any(value for key, value in join.node.args.items() if key != "this")


def _width(join: Join) -> int:
    return len(join.left) + len(join.right)


def _is_null_with(term: Term, labels: frozenset[Term]) -> bool:
    """Whether it is NULL whenever all the columns of these labels are."""
    if term.kind == "column":
        return term.args[0] in labels
    if term.kind in ("arithmetic", "cast", "strict call"):
        return any(_is_null_with(part, labels) for part in parts(term.args))
    return False
