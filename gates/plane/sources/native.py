"""What a database knows of a table beyond its rows, for an engine of the same kind to take over.

Definitions hold values, such as an enum's labels. Like rows, they never leave the plane.
"""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Definition:
    """Something that a database must have before a column can be of some type."""

    kind: Literal["extension", "type", "collation"]
    schema: str
    name: str
    # Empty for what cannot be made, only found: it is built in, or comes with an extension.
    sql: str = field(default="", repr=False)
    # Whether the source finds its schema without being told. Operators are found no other way.
    on_path: bool = False


@dataclass(frozen=True)
class Locale:
    """How a database sorts text and folds its case."""

    collate: str
    ctype: str
    provider: str = "libc"
    # Of a provider other than libc.
    name: str | None = None
    rules: str | None = None


@dataclass(frozen=True)
class Trait:
    """A type or a collation."""

    # As a column's definition has it.
    sql: str
    # Each after those that it needs.
    needs: tuple[Definition, ...] = ()
    # A word for it, such as `enum`, if other kinds of engine have nothing that behaves as it does.
    peculiar: str | None = None
    # False if `needs` leave out some of its behaviour, such as an operator that its owner wrote.
    whole: bool = True


@dataclass(frozen=True)
class NativeColumn:
    # As declared.
    name: str
    # The ordinary type that its values are read as.
    stand_in: str
    # None where the stand-in has to do.
    type: Trait | None
    holds_text: bool = False
    # None for its type's own.
    collation: Trait | None = None
    # Its collation takes some different texts for equal.
    blurs: bool = False


@dataclass(frozen=True)
class NativeTable:
    # The engine that can take it.
    engine: str
    columns: tuple[NativeColumn, ...] = ()
    primary_key: tuple[str, ...] = ()
    # None for order by code point and case by Unicode, which every engine has.
    locale: Locale | None = None
    # The database's own types and collations by bare name, since SQL may name one that no column has.
    nameable: tuple[tuple[str, Trait], ...] = field(default=(), repr=False)
    # Row-level security stands between the plane's login and the rows.
    secured: bool = False
    # It has rows that the draw had no way to reach.
    cut_short: bool = False
