"""What the steps of binding one statement share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.profiles import Profile
from gates.profiles.scoping import Scoping
from gates.project.model import Relation
from gates.sql.binder.bound import Bound, Fault, Query, Shape, Source
from gates.sql.binder.scope import Scope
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
    # `profile`, under its released name.
    habits: Profile
    names: TableNames
    shapes: Mapping[Relation, Shape | None]
    # Queries hold expressions and sources, which hold queries: these two close the circle.
    bind_query: Callable[["Context", exp.Expr, Scope | None], Query]
    bind_cte: Callable[["Context", exp.CTE], Cte]
    ctes: dict[int, Cte] = field(default_factory=dict)

    @property
    def profile(self) -> Profile:
        return self.habits

    @property
    def scoping(self) -> Scoping:
        return self.habits.scoping

    def name(self, identifier: exp.Expr) -> str:
        return name_of(identifier, self.profile)

    def names_added(self, anchor: exp.Expr) -> list[str]:
        """By a clause that the parser was not shown."""
        tokens = self.bound.parsed.names_added.get(anchor.meta_get("start"), [])
        return [self.profile.fold(token.text, token.token_type is TokenType.IDENTIFIER) for token in tokens]

    def fault(
        self,
        node: exp.Expr,
        rule: str,
        message: str,
        instead: str | None = None,
        name: str = "",
        about: Iterable[Source] = (),
    ) -> None:
        """`about` are the sources that the words name, or take a hint from."""
        mentions = tuple(dict.fromkeys(source.table for source in about if source.table))
        self.bound.faults.append(Fault(*self.bound.parsed.span(node), rule, message, instead, name, mentions))

    def hint(self, name: str, known: Callable[[], Iterable[str | None]]) -> str | None:
        if len(self.bound.faults) >= _HINTED_FAULTS:
            return None
        return did_you_mean(name, {other for other in known() if other})

    def written_word(self, node: exp.Expr) -> str:
        """A function's name as written, which sqlglot does not always keep."""
        if isinstance(node, exp.Anonymous):
            return node.name.lower()
        if isinstance(node, exp.Unnest):
            return "unnest"
        start, end = node.meta_get("start"), node.meta_get("end")
        text = self.bound.parsed.written(node) if start is None else self.bound.parsed.text[start : end + 1]
        return text.partition("(")[0].strip().lower()
