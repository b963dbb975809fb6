"""The names that are in view at a place in a query."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from gates.sql.binder.bound import Field, Merged, Output, Source

Column = Field | Merged


@dataclass(eq=False, slots=True)
class Namespace:
    """What some items of a FROM clause offer. It grows as they are joined."""

    sources: list[Source] = field(default_factory=list)
    # What `*` stands for.
    columns: list[Column] = field(default_factory=list)
    rest: list[Source] = field(default_factory=list)
    by_name: dict[str | None, list[Column]] = field(default_factory=dict)
    by_alias: dict[str | None, list[Source]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source) -> Namespace:
        space = cls([source], list(source.fields), [source] if source.open else [], {}, {source.alias: [source]})
        for column in source.fields:
            space.by_name.setdefault(column.name, []).append(column)
        for name, column in source.assumed.items():
            space.by_name.setdefault(name, [column])
        return space

    def add(self, other: Namespace) -> None:
        self.sources += other.sources
        self.columns += other.columns
        self.rest += other.rest
        for name, columns in other.by_name.items():
            self.by_name.setdefault(name, []).extend(columns)
        for alias, sources in other.by_alias.items():
            self.by_alias.setdefault(alias, []).extend(sources)


@dataclass(eq=False, slots=True)
class Scope:
    """One level of nesting. `outer` is where a correlated name is looked for."""

    outer: Scope | None = None
    spaces: tuple[Namespace, ...] = ()
    clause: str = ""
    # The outputs that this clause may name.
    aliases: dict[str, Output] = field(default_factory=dict)
    windows: dict[str, exp.Window] = field(default_factory=dict)
    # Names that stand for no column, such as the variable of a list comprehension.
    words: frozenset[str] = frozenset()

    def levels(self) -> Iterator[Scope]:
        level: Scope | None = self
        while level is not None:
            yield level
            level = level.outer

    def named(self, name: str) -> list[Column]:
        return [column for space in self.spaces for column in space.by_name.get(name, ())]

    def called(self, alias: str) -> list[Source]:
        return [source for space in self.spaces for source in space.by_alias.get(alias, ())]

    def sources(self) -> list[Source]:
        return [source for space in self.spaces for source in space.sources]

    def columns(self) -> list[Column]:
        return [column for space in self.spaces for column in space.columns]

    def rest(self) -> list[Source]:
        return [source for space in self.spaces for source in space.rest]


def assume(source: Source, name: str) -> Field:
    """The column of an open source that must be there if the SQL is valid."""
    if name not in source.assumed:
        source.assumed[name] = Field(name, None, source, column=name)
    return source.assumed[name]
