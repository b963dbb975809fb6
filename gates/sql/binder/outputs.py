"""A select list: its names, and what its stars stand for."""

import re

from sqlglot import exp

from gates.sql.binder.bound import Field, Member, Merged, Output, Query, Referent, Source, Spread
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression, starred
from gates.sql.binder.lookup import everything_in
from gates.sql.binder.scope import Scope
from gates.sql.hints import typed
from gates.sql.names import dotted, unparenthesized
from gates.sql.types import Family

# Nodes that PostgreSQL names after what is inside them.
_WRAPPERS = (exp.Cast, exp.Collate, exp.Bracket, exp.Window, exp.Filter, exp.WithinGroup, exp.Paren)


def bind_outputs(context: Context, query: Query, scope: Scope, aliases: dict[str, Output]) -> None:
    """Adds to `aliases` as it goes, which is how a later item comes to see an earlier one."""
    for item in query.node.expressions:
        expression = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
        if _is_star(expression) and expression is item:
            query.outputs += _star(context, query, item, item, scope)
            continue
        kind = bind_expression(context, expression, scope)
        if isinstance(item, exp.Aliases):
            query.outputs += [Output(context.name(name), None, item, expression) for name in item.expressions]
        elif context.scoping.column_patterns and (many := _many_columns(expression)):
            _columns_of_pattern(context, query, item, many, scope)
        elif _spreads_out(context, item):
            _leave_open(query, item)
        else:
            name = context.name(item.args["alias"]) if expression is not item else _own_name(context, item)
            query.outputs.append(Output(name, kind, item, expression))
            if name is not None and (expression is not item or context.profile.lenient):
                aliases[name] = query.outputs[-1]
    if excluded := query.node.args.get("exclude"):  # Redshift's, of the whole list
        query.outputs = _without(context, query.outputs, excluded, bool(query.rest))
    if query.node.args.get("kind") == "VALUE" and query.outputs:  # BigQuery's: a struct's members become the columns
        _leave_open(query, query.outputs.pop().node)
    query.open = bool(query.rest)


def _is_star(node: exp.Expr) -> bool:
    if isinstance(node, exp.Dot):
        return isinstance(node.expression, exp.Star)
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column) and isinstance(node.this, exp.Star))


def _leave_open(query: Query, item: exp.Expr) -> None:
    query.rest.append(Source("function", item, None, open=True, arguments=(item,)))


def _star(context: Context, query: Query, item: exp.Expr, node: exp.Expr, scope: Scope) -> list[Output]:
    star = dotted(node)[-1]
    row = _row(context, node, scope)
    if row is not None:
        context.bound.referents[id(node)] = row
    if isinstance(row, Spread):
        columns, rest = list(row.columns), list(row.rest)
    else:
        members = row.type.members if row and row.type else ()
        columns, rest = [Member(row, (name,), kind) for name, kind in members if row], []
    if star.args.get("ilike") or (not columns and not isinstance(row, Spread)):
        _leave_open(query, node)
        return []
    query.rest += rest
    outputs = [Output(_name_of(column), column.type, item, referent=column) for column in columns]
    if excluded := star.args.get("except_"):
        outputs = _without(context, outputs, excluded, bool(rest))
    for replacement in star.args.get("replace") or []:
        name = context.name(replacement.args.get("alias") or replacement)
        new = Output(name, bind_expression(context, replacement.unalias(), scope), replacement, replacement.unalias())
        old = _matching(context, outputs, replacement.args.get("alias") or replacement, bool(rest))
        outputs = [new if output in old else output for output in outputs] if old else [*outputs, new]
    for renaming in star.args.get("rename") or []:
        name = context.name(renaming.args.get("alias") or renaming)
        old = _matching(context, outputs, renaming.unalias(), bool(rest))
        for output in old:
            output.name = name
        if rest and not old:
            outputs.append(Output(name, bind_expression(context, renaming.this, scope), renaming, renaming.this))
    return outputs


def _row(context: Context, node: exp.Expr, scope: Scope) -> Referent | None:
    if isinstance(node, exp.Star):
        if not scope.sources():
            context.fault(node, "unknown-column", "There is no table here for * to stand for.", "Add a FROM clause.")
            return None
        return everything_in(scope)
    if isinstance(node, exp.Column):
        return starred(context, node, scope)
    bind_expression(context, node.this, scope)
    return context.bound.referent(unparenthesized(node.this))


def _name_of(column: Referent) -> str | None:
    if isinstance(column, Member):
        return column.path[-1]
    return column.name if isinstance(column, Field | Merged) else None


def _without(context: Context, outputs: list[Output], excluded: list[exp.Expr], is_open: bool) -> list[Output]:
    gone = {output for node in excluded for output in _matching(context, outputs, node, is_open)}
    return [output for output in outputs if output not in gone]


def _matching(context: Context, outputs: list[Output], node: exp.Expr, is_open: bool) -> list[Output]:
    *qualifier, name = [context.name(part) for part in dotted(node)]
    found = [output for output in outputs if output.name == name]
    if qualifier:
        own = [each for each in found if isinstance(each.referent, Field) and each.referent.source.alias in qualifier]
        found = own or [each for each in found if not isinstance(each.referent, Field)]
    is_member = qualifier and any(output.name == qualifier[0] for output in outputs)
    if not found and not is_open and not is_member:
        hint = context.hint(name, lambda: (output.name for output in outputs))
        context.fault(node, "unknown-column", f"There is no column {typed(name)} among those of this *.", hint, name)
    return found


def _many_columns(expression: exp.Expr) -> exp.Expr | None:
    """DuckDB's COLUMNS(...) or `* LIKE ...`, either of which repeats the expression for each column."""
    for node in expression.walk(prune=lambda node: isinstance(node, exp.Query)):
        if isinstance(node, exp.Columns) and not node.args.get("unpack"):
            return node
        if isinstance(node, exp.Predicate | exp.RegexpFullMatch) and isinstance(node.args.get("this"), exp.Star):
            return node
    return None


def _columns_of_pattern(context: Context, query: Query, item: exp.Expr, many: exp.Expr, scope: Scope) -> None:
    named = isinstance(many, exp.Columns) and not isinstance(item, exp.Alias)
    if named and (outputs := columns_matched(context, item, many.this, scope)):
        query.outputs += _repeated(item, many, outputs)
    else:
        _leave_open(query, item)


def columns_matched(context: Context, item: exp.Expr, pattern: exp.Expr, scope: Scope) -> list[Output]:
    """What a star, or the argument of COLUMNS, stands for. Nothing where that is not certain."""
    if scope.rest():
        return []
    if _is_star(pattern):
        return _star(context, Query("select", item), item, pattern, scope)
    # Only patterns that mean the same to Python, and cannot run away. Names are folded here, so no capitals either.
    if pattern.is_string and re.fullmatch(r"[a-z0-9_|^$]*(\.\*[a-z0-9_|^$]*){0,3}", pattern.name):
        columns = [column for column in scope.columns() if re.search(pattern.name, column.name or "")]
        return [Output(each.name, each.type, item, referent=each) for each in columns]
    return []


def _repeated(item: exp.Expr, many: exp.Expr, outputs: list[Output]) -> list[Output]:
    return outputs if item is many else [Output(output.name, None, item, item) for output in outputs]


def _spreads_out(context: Context, item: exp.Expr) -> bool:
    """Whether UNNEST or EXPLODE in a select list may give several columns, named after a struct's members."""
    call = item.unalias()
    if not isinstance(call, exp.Explode | exp.Inline) or not context.scoping.unnest_spreads_structs:
        return False
    kind = context.bound.type_of(call.this)
    if context.profile.lenient:
        return call is item
    return bool(call.expressions) or (kind.family is Family.STRUCT if kind else call is item)


def _own_name(context: Context, item: exp.Expr) -> str | None:
    """The name of an item with no alias, if every engine of the dialect gives it the same."""
    node = unparenthesized(item)
    naming = context.scoping.output_names
    by_content = naming == "by_content"
    while isinstance(node, _WRAPPERS if by_content else exp.Cast if naming == "through_casts" else ()):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot) and isinstance(last := dotted(node)[-1], exp.Identifier):
        return context.name(last)
    if isinstance(node, exp.PositionalColumn) and (column := context.bound.referent(node)):
        return _name_of(column)
    if not by_content:
        return None
    if isinstance(node, exp.Subquery) and (inner := context.bound.query_of(node)) and inner.outputs:
        return inner.outputs[0].name
    if isinstance(node, exp.Case):
        default = node.args.get("default")
        return (_own_name(context, default) if default else None) or "case"
    if isinstance(node, exp.Array):
        return "array"
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        word = context.written_word(node)
        return "btrim" if word == "trim" else word if word.isidentifier() else None
    return None
