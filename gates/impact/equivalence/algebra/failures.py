"""A proof compares results, and says nothing of errors. So it may not let in a new way to fail.

Where `x.a = y.a`, the filters `10 / x.a > 1` and `10 / y.a > 1` keep the same rows. But an engine tries each before the
join, where only `y` may hold a zero. And `sum(10 / a)` is safe after `WHERE a <> 0`, but not before `HAVING a <> 0`.
"""

from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime

from sqlglot import exp

from gates.impact.equivalence.query_use import Side
from gates.impact.flow import Graph
from gates.sql.binder.bound import Query
from gates.sql.coercion import MOMENTS
from gates.sql.graph import components
from gates.sql.names import unparenthesized
from gates.sql.types import NUMBERS, Family, SqlType, fits

_CANNOT_FAIL = (exp.Connector, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Exists, exp.Count, exp.Lower, exp.Upper)
_DIVISIONS = (exp.Div, exp.IntDiv, exp.Mod)
_MAY_OVERFLOW = (exp.Add, exp.Sub, exp.Mul)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
# These fail on everyday values, which a filter is often there to keep from them.
_OFTEN_GUARDED = (
    *(*_DIVISIONS, exp.Cast, exp.Anonymous, exp.Sqrt, exp.Ln, exp.Log, exp.Pow),
    *(exp.StrToDate, exp.StrToTime, exp.TsOrDsToDate, exp.ToNumber, exp.ParseJSON, exp.DateFromParts),
)
_FILTERS = ("joins", "where", "having", "qualify")
_ROOMY = ("integer", "bigint", "hugeint", "double", "timestamp")


def adds_a_risk(before: Side, after: Side) -> bool:
    """Whether something that can fail is applied to a new column or constant, or has lost a test that came before."""
    old, new = _Risks(before), _Risks(after)
    return any(
        risk not in old.places or not all(_is_as_guarded(node, new, old.places[risk], old) for node in nodes)
        for risk, nodes in new.places.items()
    )


def _is_as_guarded(node: exp.Expr, new: "_Risks", were: list[exp.Expr], old: "_Risks") -> bool:
    if not isinstance(node, _OFTEN_GUARDED):
        return True
    # After all the tests it sees only rows of the result, which are proven the same.
    tests = new.tests_before(node)
    return new.tests_around(node) <= tests or any(old.tests_before(was) <= tests for was in were)


class _Risks:
    def __init__(self, side: Side) -> None:
        assert side.bound.parsed.tree is not None
        self._side, self._bound = side, side.bound
        self._graph = Graph(side.bound, lambda _: None)
        self._told: dict[int, set[Hashable]] = {}
        self.places: dict[Hashable, list[exp.Expr]] = {}
        for node in filter(self._can_fail, side.bound.parsed.tree.walk()):
            operand = node.expression if isinstance(node, _DIVISIONS) else node
            what = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
            subjects = [None] if isinstance(node, exp.Group | exp.Join) else self._inputs(operand)
            for subject in subjects or [_literals(operand)]:
                self.places.setdefault((what, subject), []).append(node)

    def tests_around(self, node: exp.Expr) -> set[Hashable]:
        """All that may keep a row of it from the result."""
        clauses = _clauses_under([self._bound.query] if self._bound.query else [])
        while around := node.find_ancestor(exp.Select, exp.Filter):
            clauses += _clauses(around, *_FILTERS) if isinstance(around, exp.Select) else [around.expression]
            node = around
        return self._tests(clauses)

    def tests_before(self, node: exp.Expr) -> set[Hashable]:
        """Those of a CASE around it, of its query's inputs, and of its query's earlier clauses."""
        around = [node]
        while around[-1].parent and not isinstance(around[-1].parent, exp.Select):
            around.append(around[-1].parent)
        arms = (arm for each in around if isinstance(each, exp.Case) for arm in each.args["ifs"])
        clauses = [arm.this for arm in arms if not any(each is arm.this for each in around)]
        select, place = around[-1].parent, around[-1].arg_key
        if select is None or (query := self._bound.query_of(select)) is None:
            return self._tests(clauses)
        clauses += _clauses_under(_read_by(query))
        if place not in ("from_", "joins", "where"):
            clauses += _clauses(select, "joins", "where")
        if place in ("expressions", "order") and not any(isinstance(each, exp.AggFunc) for each in around):
            clauses += _clauses(select, "having")
        return self._tests(clauses)

    def _tests(self, clauses: Iterable[exp.Expr]) -> set[Hashable]:
        tests: set[Hashable] = set()
        for clause in clauses:
            self._side.logic.terms.spend()
            if id(clause) not in self._told:
                self._told[id(clause)] = set(self._tests_in(clause))
            tests |= self._told[id(clause)]
        return tests

    def _tests_in(self, clause: exp.Expr) -> Iterator[Hashable]:
        """Each part of a condition, told by its operators, its constants and the columns that it rests on."""
        if isinstance(clause, exp.Join) and not clause.args.get("on"):
            yield tuple(each.name for each in clause.args.get("using") or ())
            return
        for part in _conjuncts(clause):
            keys = tuple(each.key for each in part.walk() if not isinstance(each, exp.Identifier | exp.Paren))
            yield keys, _literals(part), frozenset(self._inputs(part))

    def _inputs(self, node: exp.Expr) -> list[Hashable]:
        referents = filter(None, map(self._bound.referent, node.find_all(exp.Column)))
        inputs = (each for referent in referents for each in self._graph.inputs(referent))
        return [(table, self._side.column_name(table, name)) for table, name in inputs]

    def _can_fail(self, node: exp.Expr) -> bool:
        type_of, semantics = self._bound.type_of, self._side.logic.kinds.semantics
        if isinstance(node, exp.Cast):
            return not _always_casts(unparenthesized(node.this), type_of(node.this), type_of(node))
        if isinstance(node, _DIVISIONS):
            divisor = unparenthesized(node.expression)
            return not (isinstance(divisor, exp.Literal) and divisor.is_number and divisor.name.strip("0."))
        if isinstance(node, _MAY_OVERFLOW):
            return node.find(exp.Column) is not None
        if isinstance(node, _COMPARISONS):
            sides = [type_of(each) for each in (node.this, node.expression) if not unparenthesized(each).is_string]
            families = {each.family for each in sides if each}
            return len(families) > 1 and not families <= NUMBERS and not families <= set(MOMENTS)
        if isinstance(node, exp.Sum | exp.Avg | exp.Min | exp.Max):
            known = type_of(node.this)
            ordered = (Family.TEXT, *MOMENTS) if isinstance(node, exp.Min | exp.Max) else ()
            return known is not None and known.family not in (*NUMBERS, *ordered)
        if isinstance(node, exp.Group):
            literals = (key.unnest() for key in node.expressions if _is_literal(key))
            return not semantics.groups_by_literals and None in map(self._bound.referent, literals)
        if isinstance(node, exp.Join) and node.side == "FULL" and node.args.get("on"):
            # PostgreSQL and BigQuery want an equality in it.
            return not any(isinstance(part, exp.EQ) for part in _conjuncts(node))
        return isinstance(node, exp.Func) and not isinstance(node, _CANNOT_FAIL)


def _read_by(query: Query) -> list[Query]:
    return [*query.arms, *(source.query for source in query.sources if source.query)]


def _clauses_under(queries: list[Query]) -> list[exp.Expr]:
    under = (each for group in components(queries, _read_by) for each in group)
    return [clause for each in under for clause in _clauses(each.node, *_FILTERS)]


def _clauses(node: exp.Expr, *keys: str) -> list[exp.Expr]:
    return [part for part in node.iter_expressions() if part.arg_key in keys]


def _conjuncts(clause: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(clause, exp.Where | exp.Having | exp.Qualify | exp.Join):
        clause = clause.args["on" if isinstance(clause, exp.Join) else "this"]
    parts = clause.walk(prune=lambda part: not isinstance(part, exp.And | exp.Paren))
    return (part for part in parts if not isinstance(part, exp.And | exp.Paren))


def _literals(node: exp.Expr) -> Hashable:
    return tuple(each.name for each in node.find_all(exp.Literal))


def _always_casts(value: exp.Expr, source: SqlType | None, target: SqlType | None) -> bool:
    if isinstance(value, exp.Null) or (target and target.name == "text"):
        return True
    if source is None or target is None:
        return False
    if value.is_string and target.family in MOMENTS:
        return _is_moment(value.name)
    # A proof takes away the cast of a sum only where that was a `bigint` before, as a count is.
    is_total = target.name == "bigint" and value.find(exp.Sum) is not None
    return is_total or source == target or (target.name in _ROOMY and source.name != "hugeint" and fits(source, target))


def _is_moment(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _is_literal(key: exp.Expr) -> bool:
    key = unparenthesized(key)
    return isinstance(key.this if isinstance(key, exp.Neg) else key, exp.Literal | exp.Boolean | exp.Null)
