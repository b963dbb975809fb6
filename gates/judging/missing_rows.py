"""Which results a sample can get wrong, and not only leave short.

On fewer rows, a query of filters, inner joins and unions gives some of its true rows. An aggregate, an outer join or a
`NOT EXISTS` can give rows that the whole data never would.
"""

from sqlglot import exp

from gates.sql.binder.bound import Bound
from gates.sql.schema import Schema

_OVER_MANY_ROWS = (
    *(exp.AggFunc, exp.Anonymous, exp.Group, exp.Having, exp.Window, exp.Pivot),
    *(exp.Limit, exp.Offset, exp.Fetch, exp.Except, exp.TableSample),
)


class MissingRows:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._needs: dict[str, frozenset[str]] = {}

    def of_model(self, name: str) -> frozenset[str]:
        """The tables and models from which a missing row could change one of its values, or add a row to it."""
        schema = self._schema
        for each in [] if name in self._needs else schema.in_order([name]):
            if each not in self._needs:
                bound = schema.as_built(each) if each in schema.project.models else None
                self._needs[each] = self.of_query(schema.reads(each), only_loses_rows(bound)) if bound else frozenset()
        return self._needs[name]

    def of_query(self, reads: tuple[str, ...], only_loses: bool) -> frozenset[str]:
        if not only_loses:
            return frozenset(self._schema.in_order(reads))
        # In a circle of models, one is asked for before it is known.
        return frozenset(each for name in reads for each in self._needs.get(name, (name,)))


def only_loses_rows(bound: Bound) -> bool:
    tree = bound.parsed.tree
    return tree is not None and not any(map(_looks_across_rows, tree.walk()))


def _looks_across_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Join):
        return bool(node.side or node.kind not in ("", "INNER", "CROSS") or node.method not in ("", "NATURAL"))
    if isinstance(node, exp.Distinct):
        return bool(node.args.get("on"))
    if isinstance(node, exp.Select):  # a subquery that stands in an expression
        above = node.parent
        while isinstance(above, exp.Subquery | exp.SetOperation | exp.Lateral):
            above = above.parent
        return above is not None and not isinstance(above, exp.From | exp.Join | exp.CTE)
    return isinstance(node, _OVER_MANY_ROWS)
