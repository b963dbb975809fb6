"""A FROM clause: its items, and the joins between them."""

from sqlglot import exp

from gates.sql.binder.bound import Field, Join, Merged, Query, Referent, Source
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.lookup import one_of, report_ambiguous
from gates.sql.binder.pivots import pivoted
from gates.sql.binder.scope import Column, Namespace, Scope, assume
from gates.sql.binder.sources import alias_of, bind_source, column_list, rename
from gates.sql.coercion import agreed_type
from gates.sql.hints import typed
from gates.sql.names import dotted


class FromClause:
    """Fills in a query's sources and joins."""

    def __init__(self, context: Context, query: Query, outer: Scope | None) -> None:
        self._context, self._query, self._outer = context, query, outer

    def bind(self, select: exp.Expr) -> Namespace:
        clause = select.args.get("from_")
        if clause is None:
            return Namespace()
        space = self._chain(self.item(clause.this), select.args.get("joins") or [], ())
        for lateral in select.args.get("laterals") or []:
            space.add(self.item(lateral, (space,)))
        match = select.args.get("match")
        return self._reshape([*(select.args.get("pivots") or []), *([match] if match else [])], space)

    def item(self, node: exp.Expr, before: tuple[Namespace, ...] = ()) -> Namespace:
        """`before` is what a lateral item may read."""
        if _holds_tables(node):
            space = self.item(node.this, before)
            if node.args.get("alias"):
                space = self._enter(node, self._aliased_join(node, space))
        else:
            source = bind_source(self._context, node, self._outer, Scope(self._outer, before))
            space = self._enter(node, source)
        space = self._reshape(node.args.get("pivots") or [], space)
        for lateral in node.args.get("laterals") or []:
            space.add(self.item(lateral, (*before, space)))
        return self._chain(space, node.args.get("joins") or [], before)

    def _enter(self, node: exp.Expr, source: Source) -> Namespace:
        self._context.bound.sources[id(node)] = source
        self._query.sources.append(source)
        return Namespace.of(source)

    def _reshape(self, pivots: list[exp.Expr], space: Namespace) -> Namespace:
        for pivot in pivots:
            space = self._enter(pivot, pivoted(self._context, pivot, space, self._outer))
        return space

    def _aliased_join(self, node: exp.Expr, space: Namespace) -> Source:
        alias = alias_of(self._context, node)
        source = Source("derived", node, alias, open=bool(space.rest), inner=tuple(space.sources))
        source.fields = [Field(each.name, each.type, source, inputs=(each,), kept=True) for each in space.columns]
        rename(self._context, source, column_list(node))
        return source

    def _chain(self, left: Namespace, joins: list[exp.Join], before: tuple[Namespace, ...]) -> Namespace:
        if not joins:
            return left
        # A comma binds less tightly than JOIN: `done` is what came before the last one.
        done = Namespace()
        for join in joins:
            right = self.item(join.this, (*before, done, left))
            self._check_aliases(right, (done, left))
            if any(join.args.get(key) for key in ("on", "using", "kind", "side", "method")):
                self._join(join, left, right, (*before, done))
                left = self._reshape(join.args.get("pivots") or [], left)
            else:
                done.add(left)
                self._query.joins.append(Join(join, tuple(done.sources), tuple(right.sources)))
                left = right
        done.add(left)
        return done

    def _check_aliases(self, right: Namespace, earlier: tuple[Namespace, ...]) -> None:
        if self._context.profile.lenient:
            return
        for source in right.sources:
            others = [other for space in earlier for other in space.by_alias.get(source.alias, ())]
            if source.alias and any(self._clash(source, other) for other in others):
                alias = source.node.args.get("alias")
                place = alias.this if alias and alias.this else dotted(source.node)[-1]
                message = f"Two tables here are called {typed(source.alias)}."
                self._context.fault(place, "repeated-name", message, "Give each an alias of its own.", source.alias)

    def _clash(self, source: Source, other: Source) -> bool:
        aliased = source.node.args.get("alias") or other.node.args.get("alias")
        if self._context.scoping.repeated_aliases:
            return bool(source.relation) and source.relation == other.relation and not aliased
        # sqlglot makes up an alias for VALUES; tables of two schemas may share a name.
        return source.alias != "_values" and bool(aliased or not source.relation or source.relation == other.relation)

    def _join(self, node: exp.Join, left: Namespace, right: Namespace, before: tuple[Namespace, ...]) -> None:
        """Makes `left` the namespace of the join."""
        context = self._context
        outer = Scope(self._outer, before) if context.scoping.on_sees_past_commas else self._outer
        for key in ("on", "match_condition"):
            if condition := node.args.get(key):
                bind_expression(context, condition, Scope(outer, (left, right), "on"))
        merged = self._merged(node, left, right)
        self._query.joins.append(Join(node, tuple(left.sources), tuple(right.sources), tuple(merged)))
        if node.kind in ("SEMI", "ANTI"):
            return
        left.add(right)
        if not merged:
            return
        for column in merged:
            left.by_name[column.name] = [column]
        for alias in context.names_added(dotted(node.args["using"][0])[-1]) if node.args.get("using") else ():
            named = Source("derived", node, alias)
            named.fields = [Field(each.name, each.type, named, inputs=(each,), kept=True) for each in merged]
            left.by_alias.setdefault(alias, []).append(named)
        gone = {side for column in merged for side in (column.left, column.right)}
        if context.scoping.using_stays_in_place:
            in_place: dict[Referent, Column] = {column.left: column for column in merged}
            placed = [in_place.pop(column, column) for column in left.columns]
            left.columns = [*in_place.values(), *(column for column in placed if column not in gone)]
        else:
            left.columns = [*merged, *(column for column in left.columns if column not in gone)]

    def _merged(self, node: exp.Join, left: Namespace, right: Namespace) -> list[Merged]:
        wanted: dict[str, exp.Expr] = {self._context.name(dotted(key)[-1]): key for key in node.args.get("using") or []}
        if node.method == "NATURAL":
            wanted = {each.name: node.this for each in left.columns if each.name and each.name in right.by_name}
        merged = []
        for name, place in wanted.items():
            sides = self._side(name, place, left, "left"), self._side(name, place, right, "right")
            if sides[0] is not None and sides[1] is not None:
                kind = agreed_type(sides[0].type, sides[1].type)
                merged.append(Merged(name, kind, sides[0], sides[1], node.side))
            elif found := sides[0] or sides[1]:
                # One fault is enough: the name goes on to stand for the side that has it.
                merged.append(Merged(name, None, found, found, node.side))
            if merged and merged[-1].name == name and place is not node.this:
                self._context.bound.referents[id(place)] = merged[-1]
        return merged

    def _side(self, name: str, place: exp.Expr, space: Namespace, side: str) -> Referent | None:
        context = self._context
        found = space.by_name.get(name, [])
        if len(found) > 1 and not context.profile.lenient:
            report_ambiguous(context, place, name, found)
        if found:
            return one_of(name, [*found])
        if space.rest:
            return one_of(name, [assume(source, name) for source in space.rest])
        message = f"There is no column {typed(name)} on the {side} side of this join."
        context.fault(place, "unknown-column", message, context.hint(name, lambda: space.by_name), name, space.sources)
        return None


def _holds_tables(node: exp.Expr) -> bool:
    """Whether these are parentheses around a join, and not around a query."""
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    if isinstance(inner, exp.Subquery | exp.Values):
        return bool(inner.args.get("alias") or inner.args.get("joins")) or _holds_tables(inner)
    return isinstance(inner, exp.Table | exp.Lateral | exp.Unnest | exp.TableFromRows)
