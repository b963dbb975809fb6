"""One item of a FROM clause: a table, a CTE or a subquery."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from gates.sql.binder.bound import Fault, Field, Query, Source
from gates.sql.binder.context import Context
from gates.sql.binder.lookup import find, label
from gates.sql.binder.scope import Scope
from gates.sql.binder.table_functions import function_source
from gates.sql.names import dotted


def bind_source(context: Context, node: exp.Expr, outer: Scope | None, lateral: Scope) -> Source:
    """`lateral` also has the items before this one."""
    inner = node.this if isinstance(node, exp.Lateral) else node
    if id(node) in context.names.ctes:
        return _cte(context, node, context.names.ctes[id(node)])
    if id(node) in context.names.relations:
        return _table(context, node, lateral)
    if not isinstance(inner, exp.Subquery | exp.Values):
        return function_source(context, node, lateral, alias_of(context, node), column_list(node))
    sees_left = inner is not node or context.scoping.always_lateral or context.profile.lenient
    query = context.bind_query(context, inner, lateral if sees_left else outer)
    source = _of_query(context, Source("query", node, alias_of(context, node) or alias_of(context, inner)), query)
    rename(context, source, column_list(node) or column_list(inner))
    return source


def alias_of(context: Context, node: exp.Expr) -> str | None:
    alias = node.args.get("alias")
    identifier = alias.this if isinstance(alias, exp.TableAlias) else alias
    return context.name(identifier) if identifier else None


def column_list(node: exp.Expr) -> list[exp.Expr]:
    alias = node.args.get("alias")
    return alias.columns if isinstance(alias, exp.TableAlias) else []


def rename(context: Context, source: Source, columns: Sequence[exp.Expr], report: bool = True) -> None:
    """Applies a column alias list, which may be shorter than the source is wide."""
    if columns:
        _apply_list(context, source, columns, report)
    if context.scoping.renames_repeats:
        _number_repeats(source)


def _apply_list(context: Context, source: Source, columns: Sequence[exp.Expr], report: bool) -> None:
    names = [context.name(column) for column in columns]
    if source.open:
        # Positions are not known, so each name may be any column.
        source.fields = [Field(name, None, source) for name in names]
        return
    if len(names) > len(source.fields) and report:
        report_long_list(context, label(source), columns, len(source.fields), [source])
    for column, name in zip(source.fields, names, strict=False):
        column.name = name
    source.fields += [Field(name, None, source) for name in names[len(source.fields) :]]


def report_long_list(
    context: Context, name: str, columns: Sequence[exp.Expr], width: int, about: Sequence[Source] = ()
) -> None:
    message = f"{len(columns)} columns are named for {name}, which has {width}."
    context.fault(columns[width], "column-count", message, "Name no more columns than there are.", about=about)


def _table(context: Context, node: exp.Expr, lateral: Scope) -> Source:
    relation, parts = context.names.relations[id(node)], dotted(node)
    alias = alias_of(context, node) or context.name(parts[-1])
    shape = context.shapes.get(relation)
    if shape is None:
        source = _array_column(context, node, alias, lateral) or _missing(context, node, alias)
    else:
        source = Source("table", node, alias, open=shape.open, table=shape.name, relation=shape.relation)
        source.fields = [Field(name, kind, source, name) for name, kind in shape.columns]
    rename(context, source, column_list(node))
    return source


def _missing(context: Context, node: exp.Expr, alias: str) -> Source:
    relation, parts, span = context.names.relations[id(node)], dotted(node), context.bound.parsed.span
    name = ".".join(relation)
    message = f"There is no table {name}, or you have no grant on it."
    hint = (
        context.hint(name, lambda: (alias_of(context, cte) for cte in _ctes_around(node))) if len(parts) == 1 else None
    )
    context.bound.faults.append(Fault(span(parts[0])[0], span(parts[-1])[1], "unknown-table", message, hint, name))
    return Source("missing", node, alias, open=True, relation=relation)


def _ctes_around(node: exp.Expr) -> Iterator[exp.CTE]:
    """Those before it, as far as a hint needs to know."""
    while node.parent is not None:
        if isinstance(node, exp.CTE):
            yield from node.parent.expressions[: node.index]
        elif not isinstance(node, exp.With) and (clause := node.parent.args.get("with_")):
            yield from clause.expressions
        node = node.parent


def _array_column(context: Context, node: exp.Expr, alias: str, lateral: Scope) -> Source | None:
    """BigQuery and Redshift unnest an array that is named like a table: `from orders o, o.items`."""
    names = [context.name(part) for part in dotted(node)]
    if not context.profile.lenient or len(names) < 2 or not any(level.called(names[0]) for level in lateral.levels()):
        return None
    found = find(context, node, names, lateral)
    if len(found) != 1:
        return None
    source = Source("function", node, alias, open=True, arguments=(node.this,))
    context.bound.referents[id(node.this)] = found[0]
    source.assumed[alias] = Field(alias, None, source)
    return source


def _cte(context: Context, node: exp.Expr, definition: exp.CTE) -> Source:
    cte = context.bind_cte(context, definition)
    source = Source("query" if cte.query else "recursion", node, alias_of(context, node) or context.name(node.this))
    if query := cte.query or cte.anchor:
        _of_query(context, source, query)
    else:
        source.open = True
    if cte.query is None:
        cte.readers.append(source)
    rename(context, source, column_list(definition), report=False)
    source.fields += [Field(name, None, source) for name in _search_columns(context, definition)]
    rename(context, source, column_list(node))
    return source


def _search_columns(context: Context, definition: exp.CTE) -> list[str]:
    """Those that SEARCH and CYCLE add."""
    clause = definition.parent
    search = clause.args.get("search") if clause and clause.expressions[-1] is definition else None
    added = [search.args.get("expression"), search.args.get("using")] if search else []
    return [context.name(name) for name in added if name] + context.names_added(definition.args["alias"].this)


def _of_query(context: Context, source: Source, query: Query) -> Source:
    source.query, source.open = query, query.open
    source.fields = [Field(output.name, output.type, source, output=output) for output in query.outputs]
    return source


def _number_repeats(source: Source) -> None:
    taken: dict[str | None, int] = {}
    for column in source.fields:
        if (name := column.name) is None:
            continue
        while column.name in taken:
            taken[name] += 1
            column.name = f"{name}_{taken[name]}"
        taken[column.name] = 0
