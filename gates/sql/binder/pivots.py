"""PIVOT, UNPIVOT and MATCH_RECOGNIZE, which make new columns of the ones before them."""

from sqlglot import exp

from gates.sql.binder.bound import Field, Merged, Referent, Source, Spread
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.lookup import everything_in
from gates.sql.binder.outputs import columns_matched
from gates.sql.binder.scope import Namespace, Scope
from gates.sql.binder.sources import alias_of, column_list, rename


def pivoted(context: Context, pivot: exp.Expr, space: Namespace, outer: Scope | None) -> Source:
    scope = Scope(outer, (space,))
    alias = alias_of(context, pivot) or (space.sources[0].alias if len(space.sources) == 1 else None)
    source = Source("derived", pivot, alias, inner=tuple(space.sources))
    fields = pivot.args.get("fields")
    if not isinstance(pivot, exp.Pivot) or not fields or not all(isinstance(field, exp.In) for field in fields):
        source.open = True
        return source
    unpivot = bool(pivot.args.get("unpivot"))
    read = [item for field in fields for item in (field.expressions if unpivot else [field.this])]
    used = _used(context, read if unpivot else [*read, *pivot.expressions], scope)
    if group := pivot.args.get("group"):
        keys = _used(context, group.expressions, scope)
        kept = [key for key in keys if isinstance(key, Field | Merged)]
    elif any(isinstance(referent, Spread) for referent in used):
        kept = []  # there is no telling which are left
    else:
        kept = [column for column in space.columns if column not in used]
    source.fields = [Field(column.name, column.type, source, inputs=(column,), kept=True) for column in kept]
    made = _unpivoted_names(pivot, fields) if unpivot else _pivoted_names(context, pivot, fields)
    source.fields += [Field(context.name(name), None, source, inputs=tuple(used)) for name in made]
    source.open = bool(space.rest) or not made or any(isinstance(referent, Spread) for referent in used)
    if names := column_list(pivot):
        if not made and not space.rest and len(names) > len(kept):
            # The list names the new columns too, whatever they would have been called.
            source.fields += [Field(None, None, source, inputs=tuple(used)) for _ in names[len(kept) :]]
            source.open = False
        rename(context, source, names)
    return source


def _used(context: Context, expressions: list[exp.Expr], scope: Scope) -> list[Referent]:
    for expression in expressions:
        bind_expression(context, expression, scope)
    used: list[Referent] = []
    for node in (
        part for each in expressions for part in each.walk(prune=lambda part: bool(context.bound.referent(part)))
    ):
        referent = context.bound.referent(node)
        pattern = node.this if isinstance(node, exp.Columns) else node
        matched = columns_matched(context, node, pattern, scope) if isinstance(referent, Spread) else []
        columns = [output.referent for output in matched if output.referent]
        used += columns if columns and len(columns) == len(matched) else [referent] if referent else []
    return used if expressions else [everything_in(scope)]


def _unpivoted_names(pivot: exp.Pivot, fields: list[exp.In]) -> list[exp.Expr]:
    labels = [name for field in fields for name in field.this.find_all(exp.Identifier)]
    values = [name for item in pivot.expressions for name in item.find_all(exp.Identifier)]
    return [*values, *labels] if pivot.args.get("value_columns_first") else [*labels, *values]


def _pivoted_names(context: Context, pivot: exp.Pivot, fields: list[exp.In]) -> list[exp.Expr]:
    """Engines name the new columns in their own ways, so they are known only where the SQL names each one."""
    if len(fields) != 1 or len(pivot.expressions) != 1 or isinstance(pivot.expressions[0], exp.Alias):
        return []
    values = fields[0].expressions
    if all(isinstance(value, exp.PivotAlias) for value in values):
        return [value.args["alias"] for value in values]
    plain = all(isinstance(value, exp.PivotAlias | exp.Literal) for value in values)
    return list(pivot.args.get("columns") or []) if plain and context.profile.rules_known else []
