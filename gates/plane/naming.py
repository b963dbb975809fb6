"""Whether a query names every column that it reads, so that the others need not be loaded."""

from sqlglot import exp

from gates.sql.bound import Bound, Spread


def names_its_columns(bound: Bound) -> bool:
    """False for `*`, a whole row as a value, NATURAL, a list of column aliases, and whatever is not understood."""
    tree = bound.parsed.tree
    if tree is None or not bound.resolved or any(isinstance(each, Spread) for each in bound.referents.values()):
        return False
    sources = [source for query in bound.queries for source in query.sources]
    if any(source.open or source.kind in ("derived", "missing") for source in sources):
        return False
    return not any(map(_reads_unnamed, tree.walk())) and all(query.kind != "opaque" for query in bound.queries)


def _reads_unnamed(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Join):
        return bool(node.args.get("method"))
    if isinstance(node, exp.Table):
        return bool(node.alias_column_names)
    if isinstance(node, exp.Select):
        return not node.expressions
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.Summarize)
