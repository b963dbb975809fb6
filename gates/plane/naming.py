"""Whether a query names every column that it reads, so that the others need not be loaded."""

from sqlglot import exp

from gates.sql.bound import Bound, Field, Referent, Spread


def names_its_columns(bound: Bound) -> bool:
    """False for a table's `*` or whole row, NATURAL, a list of column aliases, and whatever is not understood."""
    tree = bound.parsed.tree
    if tree is None or not bound.resolved or any(map(_spreads_a_table, bound.referents.values())):
        return False
    sources = [source for query in bound.queries for source in query.sources]
    if any(source.open or source.kind in ("derived", "missing") for source in sources):
        return False
    return all(query.kind != "opaque" for query in bound.queries) and not any(
        _reads_unnamed(node, bound) for node in tree.walk()
    )


def _spreads_a_table(referent: Referent) -> bool:
    columns = referent.columns if isinstance(referent, Spread) else ()
    return not all(isinstance(column, Field) and column.source.kind == "query" for column in columns)


def _reads_unnamed(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Star) and isinstance(node.parent, exp.Select):
        query = bound.query_of(node.parent)
        return query is None or any(source.kind != "query" for source in query.sources)
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Join):
        return bool(node.args.get("method"))
    if isinstance(node, exp.Table):
        return bool(node.alias_column_names)
    if isinstance(node, exp.Select):
        return not node.expressions
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.Summarize)
