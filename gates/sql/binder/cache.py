"""Binds each statement once for each set of tables that it is given, and within a budget."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

from gates.common.cache import SizedCache
from gates.profiles import profile_of
from gates.project.model import Relation
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.binder.bound import Bound, Shape
from gates.sql.binder.statement import bind
from gates.sql.names import TableNames, table_names
from gates.sql.parse import CACHED_CHARACTERS, Parsed, parse

MAX_SECONDS = 10
_BINDINGS_OF_A_TEXT = 4


@dataclass
class Unbound:
    """A statement and the relations that it names. A binding depends on nothing else but their shapes, and
    grants only decide which shapes are given, so one author's view is never served to another."""

    parsed: Parsed
    names: TableNames
    relations: tuple[Relation, ...]
    _bindings: list[tuple[list[Shape | None], Bound]] = field(default_factory=list)

    def bind(self, shape_of: Callable[[Relation], Shape | None]) -> Bound:
        shapes = [shape_of(relation) for relation in self.relations]
        for known, bound in self._bindings:
            if known == shapes:
                return bound
        digest = hashlib.sha256(self.parsed.text.encode(errors="surrogatepass")).hexdigest()
        try:
            with budget(f"bind {digest} {self.parsed.dialect}", MAX_SECONDS):
                bound = bind(self.parsed, self.names, dict(zip(self.relations, shapes, strict=True)))
        except (BudgetSpent, AttributeError, LookupError, TypeError, ValueError):
            # sqlglot makes half-built trees of some broken SQL. With no query, it reads as unresolved everywhere.
            return Bound(self.parsed, tables=tuple(dict.fromkeys(shape.name for shape in shapes if shape)))
        self._bindings = [(shapes, bound), *self._bindings[: _BINDINGS_OF_A_TEXT - 1]]
        return bound


_RECENT: SizedCache[Unbound] = SizedCache(CACHED_CHARACTERS)


def unbound(text: str, dialect: str) -> Unbound:
    if known := _RECENT.get((text, dialect)):
        return known
    parsed = parse(text, dialect)
    names = TableNames({}, {}) if parsed.tree is None else table_names(parsed.tree, profile_of(dialect))
    statement = Unbound(parsed, names, tuple(dict.fromkeys(names.relations.values())))
    return _RECENT.put((text, dialect), statement, len(text))


def forget() -> None:
    _RECENT.clear()
