"""Functions in FROM. One whose columns are not known here is open: any name is taken on trust."""

from sqlglot import exp

from gates.profiles import PORTABLE
from gates.sql.binder.bound import Field, Source
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.scope import Scope
from gates.sql.coercion import BIGINT, TEXT
from gates.sql.parse import sqlglot_dialect
from gates.sql.types import NUMBERS, Family, SqlType, parse_type

_Columns = list[tuple[str | None, SqlType | None]]

_TEXT_ROWS = frozenset({"regexp_split_to_table", "string_to_table", "json_object_keys", "jsonb_object_keys"})


def function_source(context: Context, node: exp.Expr, scope: Scope, alias: str | None, names: list[exp.Expr]) -> Source:
    if isinstance(node, exp.AtIndex | exp.Alias | exp.Column | exp.Pivot):
        return _array_with_index(context, node, scope)
    calls = _calls(node)
    for call in calls:
        # Not the call itself, which for UNNEST also holds its alias.
        for argument in call.expressions if isinstance(call, exp.Unnest) else [call]:
            bind_expression(context, argument, scope)
    source = Source("function", node, alias, arguments=tuple(calls))
    call = calls[0] if len(calls) == 1 else node
    if isinstance(call, exp.Unnest) and context.scoping.unnest_names_element:
        return _named_element(context, source, call, names)
    own_name = context.written_word(call) if isinstance(call, exp.Func) and not context.profile.lenient else None
    source.alias = alias or own_name
    columns = _columns(context, call, own_name, source.alias)
    offset = call.args.get("offset") if isinstance(call, exp.Unnest) else None
    if isinstance(offset, exp.Identifier):  # sqlglot moves the last name of the list there
        names = [*names, offset]
    if columns is None:
        # A list with types, or one of LATERAL VIEW, is complete.
        source.open = not (names and (isinstance(names[0], exp.ColumnDef) or node.args.get("view")))
        columns = []
    elif offset or node.args.get("ordinality"):
        columns.append(("ordinality", BIGINT))
    source.fields = [Field(name, kind, source) for name, kind in columns]
    _name_columns(context, source, names)
    if own_name and not names and source.fields and context.scoping.function_names_its_column:
        source.assumed[own_name] = source.fields[0]
    return source


def _calls(node: exp.Expr) -> list[exp.Expr]:
    if several := node.args.get("rows_from"):
        return [call for item in several for call in _calls(item)]
    if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) and isinstance(node.this, exp.Expr):
        return _calls(node.this)
    return [node.expression if isinstance(node, exp.Dot) else node]


def _name_columns(context: Context, source: Source, names: list[exp.Expr]) -> None:
    if len(names) > len(source.fields):
        source.fields += [Field(None, None, source) for _ in names[len(source.fields) :]]
    for column, name in zip(source.fields, names, strict=False):
        if isinstance(name, exp.ColumnDef):
            declared = name.kind.sql(sqlglot_dialect(PORTABLE)) if name.kind else None
            column.name, column.type = context.name(name.this), parse_type(declared)
        else:
            column.name = context.name(name)


def _columns(context: Context, call: exp.Expr, own_name: str | None, alias: str | None) -> _Columns | None:
    """A function of one column gives it the alias's name."""
    scoping, type_of = context.scoping, context.bound.type_of
    if isinstance(call, exp.Explode) and scoping.flatten_columns:
        return [(name, None) for name in scoping.flatten_columns]
    if context.profile.lenient:
        return None
    if isinstance(call, exp.Unnest | exp.Explode):
        arrays = call.expressions if isinstance(call, exp.Unnest) else [call.this]
        kinds = [kind.element if (kind := type_of(array)) else None for array in arrays]
        return [(alias if len(kinds) == 1 else own_name, kind) for kind in kinds]
    if isinstance(call, exp.GenerateSeries):
        return [(alias, _series_type(context, call))]
    if own_name in _TEXT_ROWS:
        return [(alias, TEXT)]
    if own_name in ("generate_subscripts", "regexp_matches"):
        return [(alias, None)]
    if own_name and own_name in scoping.function_columns:
        return [(name, None) for name in scoping.function_columns[own_name]]
    return None


def _series_type(context: Context, call: exp.Expr) -> SqlType | None:
    start = context.bound.type_of(call.args["start"])
    if start is None:
        return None
    if start.family in NUMBERS:
        rules = context.profile.all_type_rules
        return BIGINT if rules and all(each.long_series for each in rules) else SqlType(Family.NUMBER)
    return SqlType(Family.TIMESTAMP) if start.family in (Family.DATE, Family.TIMESTAMP) else None


def _named_element(context: Context, source: Source, call: exp.Unnest, names: list[exp.Expr]) -> Source:
    """The alias names the element, and a struct's members are columns."""
    array = context.bound.type_of(call.expressions[0]) if call.expressions else None
    element = array.element if array else None
    source.alias = context.name(names[0]) if names else None
    whole = Field(source.alias, element, source)
    if element is None or element.family is Family.STRUCT:
        members = element.members if element else ()
        source.open = not members
        source.fields = [Field(name, kind, source) for name, kind in members]
        if source.alias:
            source.assumed[source.alias] = whole
    else:
        source.fields = [whole]
    if offset := call.args.get("offset"):
        source.fields.append(Field(context.name(offset) if isinstance(offset, exp.Expr) else "offset", BIGINT, source))
    return source


def _array_with_index(context: Context, node: exp.Expr, scope: Scope) -> Source:
    """Redshift's `o.items as item at position`, also after UNPIVOT."""
    names: list[exp.Expr] = []
    array = node
    while isinstance(array, exp.AtIndex | exp.Alias | exp.Pivot) and isinstance(array.this, exp.Expr):
        names[:0] = [name for key in ("alias", "expression") if (name := array.args.get(key))]
        array = array.this
    bind_expression(context, array, scope)
    source = Source("function", node, None, arguments=(array,))
    source.fields = [Field(context.name(name), None, source) for name in names]
    return source
