"""The names in a syntax tree, with their case settled."""

from dataclasses import dataclass

from sqlglot import exp

from gates.profiles import Profile
from gates.project.model import Relation

_QUALIFIED = (exp.Column, exp.Table)


def name_of(identifier: exp.Expr, habits: Profile) -> str:
    return habits.fold(identifier.name, bool(identifier.args.get("quoted")))


def dotted(node: exp.Expr) -> list[exp.Expr]:
    """The parts of a column, a table or a chain of dots, from left to right."""
    if isinstance(node, _QUALIFIED):
        parts: list[exp.Expr] = []
        for part in map(node.args.get, ("catalog", "db", "table", "this")):
            if type(part) is exp.Identifier:
                parts.append(part)
            elif part is not None and isinstance(part, exp.Expr):
                parts += dotted(part)
        return parts
    if isinstance(node, exp.Dot):
        return [*dotted(node.this), *dotted(node.expression)]
    return [node]


def unparenthesized(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


@dataclass(frozen=True)
class TableNames:
    """What each named item of a FROM clause asks for, by `id` of its node."""

    ctes: dict[int, exp.CTE]
    # In the order written.
    relations: dict[int, Relation]


def table_names(tree: exp.Expr, habits: Profile) -> TableNames:
    """Needs no catalog, so that models can be put in order before any is bound."""
    found = TableNames({}, {})
    finder = _CteFinder(habits)
    placed = []
    for table in tree.find_all(exp.Table):
        parts = dotted(table)
        if not parts or not all(isinstance(part, exp.Identifier) for part in parts):
            continue
        if len(parts) == 1 and (cte := finder.find(name_of(parts[0], habits), table)):
            found.ctes[id(table)] = cte
        else:
            relation = tuple(habits.fold_table(part.name, bool(part.args.get("quoted"))) for part in parts)
            placed.append((parts[-1].meta_get("start") or 0, id(table), relation))
    found.relations.update((key, relation) for _, key, relation in sorted(placed))
    return found


class _CteFinder:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._holders: dict[int, exp.Expr | None] = {}
        self._named: dict[int, dict[str, exp.CTE]] = {}

    def find(self, name: str, node: exp.Expr) -> exp.CTE | None:
        holder = self._holder(node)
        while holder is not None:
            inside = holder if isinstance(holder, exp.CTE) else None
            clause = holder.parent if inside else holder.args["with_"]
            assert isinstance(clause, exp.With) and clause.parent is not None
            cte = self._ctes(clause).get(name)
            if cte is not None and (inside is None or self._sees(inside, cte, bool(clause.args.get("recursive")))):
                return cte
            holder = self._holder(clause.parent)
        return None

    def _sees(self, reader: exp.CTE, cte: exp.CTE, recursive: bool) -> bool:
        if reader is cte:
            return (recursive or self._profile.scoping.always_recursive) and isinstance(
                cte.this.unnest(), exp.SetOperation
            )
        return (cte.index or 0) < (reader.index or 0) or (recursive and self._profile.scoping.reads_later_ctes)

    def _ctes(self, clause: exp.With) -> dict[str, exp.CTE]:
        if id(clause) not in self._named:
            named = (cte for cte in reversed(clause.expressions) if cte.alias)
            self._named[id(clause)] = {name_of(cte.args["alias"].this, self._profile): cte for cte in named}
        return self._named[id(clause)]

    def _holder(self, node: exp.Expr) -> exp.Expr | None:
        """The nearest CTE, or query with a WITH, above `node`. Remembered, as a long UNION is a deep tree."""
        passed = []
        above = node.parent
        while above is not None and not isinstance(above, exp.CTE) and not above.args.get("with_"):
            if id(above) in self._holders:
                above = self._holders[id(above)]
                break
            passed.append(id(above))
            above = above.parent
        self._holders.update(dict.fromkeys(passed, above))
        return above
