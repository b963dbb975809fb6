"""What the steps of binding one statement share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from gates.project.model import Relation
from gates.sql.binding.scope import Scope
from gates.sql.bound import Bound, Fault, Query, Shape, Source
from gates.sql.habits import Habits
from gates.sql.hints import did_you_mean
from gates.sql.names import TableNames, name_of

# Looking for a near name is the slow part of a fault, and nobody reads this far.
_HINTED_FAULTS = 100


@dataclass(eq=False)
class Cte:
    outer: Scope | None
    started: bool = False
    # While it is being bound: the arms so far, and the sources by which it reads itself.
    anchor: Query | None = None
    readers: list[Source] = field(default_factory=list)
    query: Query | None = None


@dataclass(eq=False)
class Context:
    bound: Bound
    habits: Habits
    names: TableNames
    shapes: Mapping[Relation, Shape | None]
    # Queries hold expressions and sources, which hold queries: these two close the circle.
    bind_query: Callable[["Context", exp.Expr, Scope | None], Query]
    bind_cte: Callable[["Context", exp.CTE], Cte]
    ctes: dict[int, Cte] = field(default_factory=dict)

    def name(self, identifier: exp.Expr) -> str:
        return name_of(identifier, self.habits)

    def fault(self, node: exp.Expr, rule: str, message: str, instead: str | None = None, name: str = "") -> None:
        self.bound.faults.append(Fault(*self.bound.parsed.span(node), rule, message, instead, name))

    def hint(self, name: str, known: Callable[[], Iterable[str | None]]) -> str | None:
        if len(self.bound.faults) >= _HINTED_FAULTS:
            return None
        return did_you_mean(name, {other for other in known() if other})

    def written_word(self, node: exp.Expr) -> str:
        """A function's name as written, which sqlglot does not always keep."""
        if isinstance(node, exp.Anonymous):
            return node.name.lower()
        start, end = node.meta_get("start"), node.meta_get("end")
        text = self.bound.parsed.written(node) if start is None else self.bound.parsed.text[start : end + 1]
        return text.partition("(")[0].strip().lower()
