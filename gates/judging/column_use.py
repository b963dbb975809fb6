"""Whether a query names every column that it reads, so that the others need not be loaded."""

from sqlglot import exp

from gates.sql.binder.bound import Bound, Field, Query, Referent, Source, Spread


def names_its_columns(bound: Bound) -> bool:
    """False for a table's whole row, NATURAL, a list of column aliases, and whatever is not understood.

    Also for a table's `*`, unless what it gives is only ever read by name, as in dbt's `with source as (select * …)`.
    """
    tree = bound.parsed.tree
    if tree is None or not bound.resolved:
        return False
    starred: set[Query] = set()
    for query in bound.queries:
        if query.kind == "select" and any(isinstance(item, exp.Star) for item in query.node.expressions):
            starred |= {query} if any(_is_wide(source, starred) for source in query.sources) else set()
    stars = {id(item) for query in starred for item in query.node.expressions if isinstance(item, exp.Star)}
    if any(_spreads_a_table(referent, starred) for at, referent in bound.referents.items() if at not in stars):
        return False
    if not all(_is_read_by_name(query, bound) for query in starred):
        return False
    sources = [source for query in bound.queries for source in query.sources]
    if any(source.open or source.kind in ("derived", "missing") for source in sources):
        return False
    return all(query.kind != "opaque" for query in bound.queries) and not any(
        _reads_unnamed(node, bound) for node in tree.walk()
    )


def _is_wide(source: Source, starred: set[Query]) -> bool:
    """Whether it has columns that the SQL need not name."""
    return source.kind != "query" or source.query in starred


def _is_read_by_name(query: Query, bound: Bound) -> bool:
    """Nothing depends on how many columns it has, on their places, or on all of their values."""
    node, names = query.node, [(output.name or "").lower() for output in query.outputs]
    if any(node.args.get(key) for key in ("distinct", "group", "order")) or len(set(names)) < len(names):
        return False
    if any(value for item in node.expressions if isinstance(item, exp.Star) for value in item.args.values()):
        return False
    holder = node.parent
    readers = [source for each in bound.queries for source in each.sources if source.query is query]
    if not (readers and isinstance(holder, exp.CTE | exp.Subquery)) or holder.alias_column_names:
        return False
    return all(
        source.kind == "query"
        and [(each.name or "").lower() for each in source.fields] == names
        and not source.node.alias_column_names
        for source in readers
    )


def _spreads_a_table(referent: Referent, starred: set[Query]) -> bool:
    columns = referent.columns if isinstance(referent, Spread) else ()
    return not all(isinstance(column, Field) and not _is_wide(column.source, starred) for column in columns)


def _reads_unnamed(node: exp.Expr, bound: Bound) -> bool:
    if isinstance(node, exp.Star) and isinstance(node.parent, exp.Select):
        return bound.query_of(node.parent) is None
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Join):
        return bool(node.args.get("method"))
    if isinstance(node, exp.Table):
        return bool(node.alias_column_names)
    if isinstance(node, exp.Select):
        return not node.expressions
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.Summarize)
