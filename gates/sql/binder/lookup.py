"""From a column's name, qualified or not, to what it stands for."""

from collections.abc import Sequence

from sqlglot import exp

from gates.profiles.words import is_date_part
from gates.sql.binder.bound import Field, Guess, Member, Merged, Output, Referent, Source, Spread, Word
from gates.sql.binder.context import Context
from gates.sql.binder.scope import Scope, assume
from gates.sql.coercion import member_type
from gates.sql.hints import typed
from gates.sql.names import dotted
from gates.sql.types import Family

# Where engines choose between an alias and a column of the same name by rules too fine to lean on.
_CONTESTED = frozenset({"having", "qualify", "order"})


def resolve(context: Context, node: exp.Expr, scope: Scope) -> Referent | None:
    """Records a fault where there is no one answer."""
    parts = dotted(node)
    if not all(isinstance(part, exp.Identifier) for part in parts):
        return everything_in(scope)
    names = [context.name(part) for part in parts]
    found = find(context, node, names, scope)
    if len(found) == 1:
        return found[0]
    if not found and _is_no_column(context, node, names):
        return Word(names[-1])
    if found:
        report_ambiguous(context, node, names[-1], found)
    elif len(names) == 1:
        _report_column(context, node, names[0], scope)
    else:
        _report_qualified(context, node, names, scope)
    return None


def _is_no_column(context: Context, node: exp.Expr, names: list[str]) -> bool:
    """A collation, a Unicode normal form, a sequence's next value, or what Snowflake tells of a stream's row."""
    if isinstance(node.parent, exp.Collate):
        return node.arg_key == "expression"
    if isinstance(node.parent, exp.Normalize | exp.Anonymous) and names[-1] in ("nfc", "nfd", "nfkc", "nfkd"):
        return True
    return context.profile.lenient and (names[1:][-1:] == ["nextval"] or names[-1].startswith("metadata$"))


def find(context: Context, node: exp.Expr, names: list[str], scope: Scope) -> list[Referent]:
    """None, the one, or the several between which the name is ambiguous."""
    if len(names) == 1:
        return _unqualified(context, node, names[0], scope)
    members = context.scoping.dotted_members
    for size in range(len(names) - 1, 0 if members else len(names) - 2, -1):
        if found := _qualified(context, names[:size], names[size], scope):
            return [_member(column, names[size + 1 :]) for column in found]
    if not members:
        return []
    if names[0] == "alias" and len(names) == 2 and names[1] in scope.aliases:
        return [scope.aliases[names[1]]]
    holders = _unqualified(context, node, names[0], scope, rows=False)
    return [_member(holder, names[1:]) for holder in holders if _may_have_member(holder, names[1])]


def sources_called(context: Context, qualifier: list[str], level: Scope) -> list[Source]:
    called = level.called(qualifier[-1])
    if len(qualifier) == 1:
        return called
    return [source for source in called if _spelled(context, source, qualifier)]


def whole_row(source: Source) -> Spread:
    return Spread(tuple(source.fields), (source,) if source.open else ())


def everything_in(scope: Scope) -> Spread:
    return Spread(tuple(scope.columns()), tuple(scope.rest()))


def one_of(name: str, candidates: list[Referent]) -> Referent:
    return candidates[0] if len(candidates) == 1 else Guess(name, tuple(candidates))


def _unqualified(context: Context, node: exp.Expr, name: str, scope: Scope, rows: bool = True) -> list[Referent]:
    # Open sources on the way out might have the name too, and would then win.
    maybe: list[Referent] = []
    for level in scope.levels():
        if name in level.words:
            return [Word(name)]
        found = _at_level(context, node, name, level)
        if len(found) > 1 and not maybe:
            return found
        if not found or isinstance(found[0], Output):
            maybe += [assume(source, name) for source in level.rest()]
        if found:
            return [one_of(name, maybe + found)]
    scoping = context.scoping
    if rows and scoping.whole_rows:
        maybe += next(([whole_row(called[0])] for level in scope.levels() if (called := level.called(name))), [])
    if maybe:
        return [one_of(name, maybe)]
    if dotted(node)[0].args.get("quoted"):
        # Most engines name an expression after its text, as in "sum(x)".
        nameless: list[Referent] = [column for column in scope.columns() if column.name is None]
        return [Guess(name, tuple(nameless))] if nameless and scoping.names_by_text else []
    is_unit = context.profile.lenient and is_date_part(name) and isinstance(node.parent, exp.Anonymous)
    return [Word(name)] if name in scoping.keywords or is_unit else []


def _at_level(context: Context, node: exp.Expr, name: str, level: Scope) -> list[Referent]:
    columns: list[Referent] = [*level.named(name)]
    if len(columns) > 1 and context.scoping.using_column_wins:
        columns = [column for column in columns if isinstance(column, Merged)] or columns
    if len(columns) > 1 and context.scoping.unnest_names_element:
        columns = [each for each in columns if _is_element(each, name)] or columns
    alias = level.aliases.get(name)
    if alias is None:
        return columns
    if not columns or (len(columns) > 1 and context.profile.lenient):
        return [alias]
    same = alias.referent or (alias.expression and context.bound.referent(alias.expression))
    if len(columns) > 1 or same is columns[0] or _is_aggregated(node):
        return columns
    if level.clause in context.scoping.aliases_first:
        return [alias]
    return [Guess(name, (columns[0], alias))] if level.clause in _CONTESTED else columns


def _is_element(column: Referent, name: str) -> bool:
    return isinstance(column, Field) and column.source.kind == "function" and column.source.alias == name


def _is_aggregated(node: exp.Expr) -> bool:
    around = node.find_ancestor(exp.AggFunc, exp.Select)
    return isinstance(around, exp.AggFunc) and not isinstance(around.parent, exp.Window)


def _qualified(context: Context, qualifier: list[str], name: str, scope: Scope) -> list[Referent]:
    for level in scope.levels():
        sources = sources_called(context, qualifier, level)
        found: list[Referent] = [column for source in sources for column in _fields_named(source, name)]
        if not found and (maybe := [source for source in sources if source.open]):
            return [one_of(name, [assume(source, name) for source in maybe])]
        if found or (sources and not context.scoping.qualifiers_look_outwards):
            return found
    return []


def _fields_named(source: Source, name: str) -> list[Field]:
    fields = [column for column in source.fields if column.name == name]
    return fields or ([source.assumed[name]] if name in source.assumed else [])


def _spelled(context: Context, source: Source, qualifier: list[str]) -> bool:
    """Whether `schema.table` names this source, which it does only if the source has no alias."""
    if source.node.args.get("alias"):
        return False
    relation = [part.lower() if context.profile.exact_table_names else part for part in source.relation]
    return source.kind == "missing" or relation[-len(qualifier) :] == qualifier


def _member(holder: Referent, path: list[str]) -> Referent:
    if not path:
        return holder
    kind = holder.type
    for name in path:
        kind = member_type(kind, name)
    return Member(holder, tuple(path), kind)


def _may_have_member(holder: Referent, name: str) -> bool:
    kind = holder.type
    if kind is not None and kind.members:
        return any(member == name.lower() for member, _ in kind.members)
    return kind is None or kind.family in (Family.STRUCT, Family.MAP, Family.JSON, Family.ARRAY)


def label(source: Source) -> str:
    if source.table and source.table.rpartition(".")[2] == source.alias:
        return source.table
    if source.table and source.alias:
        return f"{source.alias} ({source.table})"
    return source.alias or "the subquery"


def _owners(column: Referent) -> list[Source]:
    if isinstance(column, Merged):
        return _owners(column.left)
    return [column.source] if isinstance(column, Field) else []


def report_ambiguous(context: Context, node: exp.Expr, name: str, found: Sequence[Referent]) -> None:
    owners = list(dict.fromkeys(source for column in found for source in _owners(column)))
    if len(owners) < 2:
        message = f"{typed(name)} is ambiguous: more than one column has that name."
        context.fault(node, "ambiguous-column", message, "Give each of them a name of its own.", name)
        return
    message = f"{typed(name)} is ambiguous: it is in {' and '.join(label(source) for source in owners[:4])}."
    spellings = dict.fromkeys(f"{typed(source.alias)}.{typed(name)}" for source in owners[:4] if source.alias)
    instead = f"Write {' or '.join(spellings)}." if len(spellings) > 1 else "Give each table an alias, and use it."
    context.fault(node, "ambiguous-column", message, instead, name, owners[:4])


def _report_column(context: Context, node: exp.Expr, name: str, scope: Scope) -> None:
    sources = next((found for level in scope.levels() if (found := level.sources())), [])
    place = f" in {' or '.join(label(source) for source in sources)}" if 0 < len(sources) <= 4 else " here"
    select = node.find_ancestor(exp.Select)
    items = select.expressions if select else []
    aliased = (item for item in items if isinstance(item, exp.Alias) and context.name(item.args["alias"]) == name)
    if any(item is not node.find_ancestor(exp.Alias) for item in aliased):
        instead: str | None = "An output's alias cannot be used here. Repeat its expression, or name it in a subquery."
    else:
        instead = context.hint(
            name, lambda: [*scope.aliases, *(column.name for level in scope.levels() for column in level.columns())]
        )
    if instead is None and any(column.name is None for source in sources for column in source.fields):
        instead = "If it is an expression of a subquery, give it an alias there."
    if instead is None and dotted(node)[0].args.get("quoted") and context.profile.rules_known:
        instead = "Double quotes make a name. If this is text, put it in single quotes."
    in_view = (source for level in scope.levels() for source in level.sources())
    context.fault(node, "unknown-column", f"There is no column {typed(name)}{place}.", instead, name, in_view)


def _report_qualified(context: Context, node: exp.Expr, names: list[str], scope: Scope) -> None:
    *qualifier, name = names
    source = next((found[0] for level in scope.levels() if (found := sources_called(context, qualifier, level))), None)
    if source is None:
        report_qualifier(context, node, qualifier, scope)
        return
    others = [owner.alias for column in scope.named(name) for owner in _owners(column) if owner.alias]
    instead = (
        f"Did you mean {typed(others[0])}.{typed(name)}?"
        if others
        else context.hint(name, lambda: (column.name for column in source.fields))
    )
    message = f"There is no column {typed(name)} in {label(source)}."
    context.fault(node, "unknown-column", message, instead, name, [source])


def report_qualifier(context: Context, node: exp.Expr, qualifier: list[str], scope: Scope) -> None:
    sources = [source for level in scope.levels() for source in level.sources()]
    renamed = [source.alias for source in sources if source.relation[-1:] == (qualifier[-1],) and source.alias]
    instead = (
        f"That table is called {typed(renamed[0])} here."
        if renamed
        else context.hint(qualifier[-1], lambda: (source.alias for source in sources))
    )
    message = f"No table called {'.'.join(typed(part) for part in qualifier)} is in view here."
    context.fault(node, "unknown-qualifier", message, instead, qualifier[-1], sources if instead else ())
