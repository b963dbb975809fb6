"""GROUP BY: the order of its keys does not count."""

from itertools import combinations, product

from sqlglot import exp

from gates.impact.equivalence.expressions import Expressions
from gates.impact.equivalence.functions import FunctionKind
from gates.impact.equivalence.query_use import QueryUse, require_only
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, Term, unordered
from gates.impact.equivalence.written import called
from gates.sql.binder.bound import Field, Output, Referent
from gates.sql.names import unparenthesized

_MOST_SETS = 4096
_SETS = (exp.Rollup, exp.Cube, exp.GroupingSets)
KeySet = list[exp.Expr]


def group(scope: QueryUse, expressions: Expressions) -> None:
    """Groups `scope.rows`, if the query does."""
    node = scope.query.node
    clause = node.args.get("group")
    later = [*node.expressions, *filter(None, map(node.args.get, ("having", "qualify", "order", "distinct")))]
    later += node.args.get("windows") or []
    if not clause and not node.args.get("having") and not any(_aggregates(scope, each) for each in later):
        return
    if scope.query.open:
        raise NotUnderstood("it groups columns that are not known")
    if clause and clause.args.get("all"):
        require_only(clause, {"all"}, "GROUP BY")
        sets = [frozenset(map(expressions.output, _implied_keys(scope)))]
    else:
        written = _key_sets(clause) if clause else [[]]
        if len(written) > 1:
            _prepare_for_null_keys(scope, [key for keys in written for key in keys])
        sets = [frozenset(map(expressions.term, keys)) for keys in written]
    scope.rows = scope.groups = scope.frame.stage("groups", scope.rows, key_sets(scope, sets))
    if len(sets) > 1:
        scope.keys_may_be_null = True
        scope.outputs.clear()


def key_sets(scope: QueryUse, sets: list[frozenset[Term]]) -> tuple[Term, ...]:
    logic = scope.side.logic
    return unordered(logic.terms.make("keys", frozenset(as_text(logic, key) for key in keys)) for keys in sets)


def _aggregates(scope: QueryUse, node: exp.Expr) -> bool:
    if isinstance(node, exp.Query):
        return False
    if isinstance(node, exp.Window):
        # Its own function is no aggregate of the query's, but an argument may be.
        function = node.this
        own = set()
        while function is not None:
            own.add(id(function))
            function = function.this if called(function) is not function else None
        inside = node.walk(prune=lambda part: part is not node and id(part) not in own)
        return any(_aggregates(scope, part) for part in inside if part is not node and id(part) not in own)
    if isinstance(node, exp.Filter | exp.WithinGroup):
        return True
    if isinstance(node, exp.Func) and scope.side.function_kind(node) is FunctionKind.AGGREGATE:
        return True
    return any(_aggregates(scope, part) for part in node.iter_expressions())


def _implied_keys(scope: QueryUse) -> list[Output]:
    """GROUP BY ALL, where there is no doubt of its keys."""
    keys = []
    for output in scope.query.outputs:
        node = output.expression
        parts = (
            list(node.walk(prune=lambda part: scope.side.function_kind(part) is FunctionKind.AGGREGATE)) if node else []
        )
        columns = [part for part in parts if isinstance(part, exp.Column)]
        aggregated = node is not None and _aggregates(scope, node)
        doubtful = any(isinstance(part, exp.Window | exp.Query | exp.Anonymous) for part in parts)
        aliased = any(isinstance(scope.side.bound.referent(column), Output) for column in columns)
        if doubtful or aliased or (aggregated and columns):
            raise NotUnderstood("the keys of GROUP BY ALL are not certain")
        if node is None or columns:
            keys.append(output)
    if not keys:
        raise NotUnderstood("the keys of GROUP BY ALL are not certain")
    return keys


def _key_sets(clause: exp.Expr) -> list[KeySet]:
    require_only(clause, {"expressions"}, "GROUP BY")
    if clause.args.get("all") is False and clause.find(*_SETS):
        raise NotUnderstood("GROUP BY DISTINCT is not analysed")
    sets: list[KeySet] = [[]]
    for element in clause.expressions:
        sets = _bounded([left + right for left, right in product(sets, _expanded(element))])
    return sets


def _expanded(node: exp.Expr) -> list[KeySet]:
    if isinstance(node, exp.GroupingSets):
        return _bounded([keys for element in node.expressions for keys in _expanded(element)])
    if not isinstance(node, _SETS):
        return [_keys(node)]
    units = [_keys(element) for element in node.expressions]
    if not units or (isinstance(node, exp.Cube) and 2 ** len(units) > _MOST_SETS):
        raise NotUnderstood("its grouping sets are not analysed")
    sizes = range(len(units) + 1)
    if isinstance(node, exp.Rollup):
        return [[key for unit in units[:size] for key in unit] for size in sizes]
    return [[key for unit in chosen for key in unit] for size in sizes for chosen in combinations(units, size)]


def _keys(node: exp.Expr) -> KeySet:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [node]


def _bounded(sets: list[KeySet]) -> list[KeySet]:
    if len(sets) > _MOST_SETS:
        raise NotUnderstood("it has too many grouping sets")
    return sets


def _prepare_for_null_keys(scope: QueryUse, keys: KeySet) -> None:
    """A key is NULL in some rows whatever it is made of, so nothing may be rewritten across one."""
    columns = {_column_of(scope, key) for key in keys}
    fields = [column for column in columns if isinstance(column, Field)]
    if len({scope.field_term(column) for column in fields}) < len(fields):
        raise NotUnderstood("two of its grouping keys have the same value")
    if len(fields) < len(columns):
        scope.literal = True
        scope.outputs.clear()


def _column_of(scope: QueryUse, key: exp.Expr) -> Referent | None:
    referent = scope.side.bound.referent(unparenthesized(key))
    if isinstance(referent, Output):
        return referent.referent or (_column_of(scope, referent.expression) if referent.expression else None)
    return referent
