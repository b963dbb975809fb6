from collections.abc import Iterator, Mapping

from sqlglot import exp

from gates.dialect.outline import Use
from gates.dialect.rule import Refusal, Rule, Subject
from gates.profiles import Profile
from gates.sql.parse import parse


def check(subject: Subject) -> Iterator[Refusal]:
    # SQL with another engine's habits is still told of its unnamed outputs, in the same run.
    grammar = subject.profile.grammar
    others = grammar.foreign_parsers if grammar and _is_foreign(subject) else ()
    attempts = (parse(subject.text, dialect) for dialect in (subject.dialect, *others))
    parsed = next((each for each in attempts if each.first is not None or each.faults[0].kind != "syntax"), None)
    if parsed is None or parsed.first is None or subject.outline.missteps:
        return
    for node in _unnamed(parsed.first, subject.profile):
        if isinstance(node, exp.Values | exp.Table | exp.Lateral | exp.Unnest):
            message, instead = "These columns have no names.", "Name them in the alias: SELECT * FROM … AS v(a, b)."
        else:
            message, instead = "This output column has no name.", "Add AS and a name after it."
        yield Refusal(Use("", *parsed.span(node)), message, instead)


def _is_foreign(subject: Subject) -> bool:
    return bool(subject.outline.constructs) and not subject.outline.missteps


def _unnamed(tree: exp.Expr, profile: Profile) -> Iterator[exp.Expr]:
    """Follows each `*` into the subqueries and CTEs that it stands for."""
    ctes: dict[str, list[exp.CTE]] = {}
    # With each query, how many of its first columns an alias list names.
    pending, seen = [(tree, 0)], set()
    while pending:
        node, renamed = pending.pop()
        if (id(node), renamed) in seen:
            continue
        seen.add((id(node), renamed))
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            ctes.setdefault(cte.alias.lower(), []).append(cte)
        renamed = max(renamed, len(node.alias_column_names) if isinstance(node.args.get("alias"), exp.Expr) else 0)
        if isinstance(node, exp.Select):
            for output in node.expressions[_positions_known(node, renamed) :]:
                if _is_star(output):
                    pending.extend((source, renamed) for source in _sources(node, output))
                elif not _is_named(output, profile):
                    yield output
        elif node.args.get("pivots"):
            continue
        elif isinstance(node, exp.Values):
            if profile.scoping.values_columns is None and renamed < len(node.expressions[0].expressions):
                yield node
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            pending.extend((cte, renamed) for cte in _cte(node, ctes))
        elif isinstance(node, exp.Table | exp.Unnest) or isinstance(node.this, exp.Func):
            if profile.compared and not renamed:  # each engine has its own names for them
                yield node
        elif isinstance(node, exp.SetOperation | exp.Subquery | exp.CTE | exp.Lateral):
            pending.append((node.this, renamed))


def _positions_known(select: exp.Select, renamed: int) -> int:
    """How many outputs an alias list surely covers. Past a star, they all get the benefit of the doubt."""
    return len(select.expressions) if any(map(_is_star, select.expressions[:renamed])) else renamed


def _is_star(output: exp.Expr) -> bool:
    return isinstance(output, exp.Star) or (isinstance(output, exp.Column) and output.is_star)


def _is_named(output: exp.Expr, profile: Profile) -> bool:
    wrappers = (exp.Paren,) if profile.scoping.output_names == "column" else (exp.Paren, exp.Cast)
    while isinstance(output, wrappers):
        output = output.this
    if isinstance(output, exp.Dot):
        return isinstance(output.expression, exp.Identifier | exp.Star)
    spread = profile.scoping.column_patterns and _spreads(output)
    return spread or isinstance(output, exp.Alias | exp.Aliases | exp.Column | exp.PositionalColumn)


def _spreads(output: exp.Expr) -> bool:
    """DuckDB's `COLUMNS(…)` and `* LIKE '…'` give one output for each column that they match."""
    if isinstance(output, exp.Explode) and (isinstance(output.this, exp.Struct) or output.expressions):
        return True  # a struct's members
    inner = output.walk(prune=lambda node: isinstance(node, exp.Query))
    return any(
        isinstance(node, exp.Columns) or (_is_star(node) and isinstance(node.parent, exp.Binary)) for node in inner
    )


def _sources(select: exp.Select, star: exp.Expr) -> list[exp.Expr]:
    holders = [select.args.get("from_"), *(select.args.get("joins") or ())]
    sources = [holder.this for holder in holders if holder]
    wanted = star.text("table").lower()
    return [source for source in sources if not wanted or source.alias_or_name.lower() == wanted]


def _cte(table: exp.Table, ctes: Mapping[str, list[exp.CTE]]) -> list[exp.CTE]:
    """The one that the name refers to, if any: the nearest whose WITH holds here."""
    namesakes = [] if table.db else ctes.get(table.name.lower(), [])
    node: exp.Expr = table
    while namesakes and (parent := node.parent):
        if isinstance(parent, exp.With):
            visible = [cte for cte in namesakes if cte.parent is parent]
            visible = [cte for cte in visible if parent.args.get("recursive") or (cte.index or 0) < (node.index or 0)]
        else:
            own = parent.args.get("with_")
            visible = [cte for cte in namesakes if cte.parent is own and own is not node]
        if visible:
            return visible[:1]
        node = parent
    return []


RULE = Rule(
    name="named-outputs",
    summary="Each output column has a name: it is a column, or has an alias. Engines make up different names for "
    "the others.",
    bad="select s, count(*) from t group by s",
    good="select s, count(*) as n from t group by s",
    check=check,
)
