"""A statement with every name in it resolved. Values here are shared through a cache: nobody changes them.

All but `Shape` and `Fault` compare and hash by identity, so two uses of one table are two sources.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from gates.sql.indirect import IndirectRead
from gates.sql.parse import Parsed
from gates.sql.types import SqlType


@dataclass(frozen=True, slots=True)
class Shape:
    """A table or model, as a query that reads it sees it."""

    name: str
    relation: tuple[str, ...]
    columns: tuple[tuple[str, SqlType | None], ...]
    # It may have more columns than these.
    open: bool = False


@dataclass(eq=False, slots=True)
class Source:
    """One item of a FROM clause.

    `table`: a table or model, named by `table`. `query`: a CTE, subquery or VALUES, which is `query`.
    `recursion`: a CTE that reads itself; `query` is the whole of that CTE. `function`: UNNEST and the like, of
    `arguments`. `derived`: a pivot or an aliased join, made of `inner`. `missing`: there is a fault for it.
    """

    kind: Literal["table", "query", "recursion", "function", "derived", "missing"]
    node: exp.Expr
    alias: str | None
    fields: list[Field] = field(default_factory=list)
    # It may have more columns than `fields`.
    open: bool = False
    table: str | None = None
    relation: tuple[str, ...] = ()
    query: Query | None = None
    arguments: tuple[exp.Expr, ...] = ()
    inner: tuple[Source, ...] = ()
    # Fields of an open source that the SQL names, and that are taken on trust.
    assumed: dict[str, Field] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Field:
    """A column that a source offers."""

    # After any column alias list.
    name: str | None
    type: SqlType | None
    source: Source
    # For a table, its own name for the column. For an assumed field, the name that was assumed.
    column: str | None = None
    # For a query, the output behind it. None if assumed.
    output: Output | None = None
    # For a derived source, what it is made of. With `kept`, it is its one input unchanged.
    inputs: tuple[Referent, ...] = ()
    kept: bool = False


@dataclass(eq=False, slots=True)
class Merged:
    """A column of USING or NATURAL: `right` in a RIGHT join, whichever is not NULL in a FULL join, else `left`."""

    name: str
    type: SqlType | None
    left: Referent
    right: Referent
    side: str


@dataclass(eq=False, slots=True)
class Guess:
    """A column of one of several open sources, or of an outer query: there is no telling which."""

    name: str
    candidates: tuple[Referent, ...]
    type: None = None


@dataclass(eq=False, slots=True)
class Member:
    """`a.b.c`, where `a` is a column that holds a struct."""

    of: Referent
    path: tuple[str, ...]
    type: SqlType | None


@dataclass(eq=False, slots=True)
class Spread:
    """Many columns at once: a table's name as a value, `t.*` inside an expression, or `COLUMNS(...)`."""

    columns: tuple[Referent, ...]
    # Open sources, whose unknown columns it takes too.
    rest: tuple[Source, ...] = ()
    type: None = None


@dataclass(eq=False, slots=True)
class Word:
    """Parsed as a column, but none: a lambda's parameter, a date part, `current_user`."""

    name: str
    type: None = None


@dataclass(eq=False, slots=True)
class Output:
    """A column of a query's result. It has an `expression`, or else a `referent`, or else `arms`."""

    # None where the SQL gives it none.
    name: str | None
    type: SqlType | None
    # Where it is written: the select item with its alias, or the star.
    node: exp.Expr
    # Without the alias.
    expression: exp.Expr | None = None
    # What a star stands for here.
    referent: Referent | None = None
    # In a set operation, the output of each arm that has one; in VALUES, of each row.
    arms: tuple[Output, ...] = ()


Referent = Field | Merged | Guess | Member | Spread | Word | Output


@dataclass(eq=False, slots=True)
class Join:
    """`node` has the kind, the side and ON. A comma is a join too."""

    node: exp.Join
    left: tuple[Source, ...]
    right: tuple[Source, ...]
    # What USING or NATURAL equates.
    merged: tuple[Merged, ...] = ()


@dataclass(eq=False, slots=True)
class Query:
    """`select`; `set`, of two `arms`; `values`; `wrapped`, one arm in parentheses with its own ORDER BY or LIMIT;
    `opaque`, anything else, such as DuckDB's PIVOT statement. Plain parentheses make no query of their own."""

    kind: Literal["select", "set", "values", "wrapped", "opaque"]
    node: exp.Expr
    # Stars and USING expanded.
    outputs: list[Output] = field(default_factory=list)
    # It may have more columns than `outputs`: those of `rest`, or of an open arm.
    open: bool = False
    rest: list[Source] = field(default_factory=list)
    # In the order written, nested joins flattened; `joins` has the nesting, inner ones first.
    sources: list[Source] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)
    arms: tuple[Query, ...] = ()


@dataclass(frozen=True, slots=True)
class Fault:
    """A name that does not resolve, at `text[start:end]`."""

    start: int
    end: int
    rule: str
    message: str
    instead: str | None = None
    # The name that was looked for.
    name: str = ""
    # The tables and models that its words name, or take a column's name from.
    mentions: tuple[str, ...] = ()


@dataclass(eq=False, slots=True, weakref_slot=True)
class Bound:
    parsed: Parsed
    # None if it is no query, does not parse, or ran out of its budget.
    query: Query | None = None
    # Names of the tables and models that it reads, also in unused CTEs, in the order written.
    tables: tuple[str, ...] = ()
    faults: list[Fault] = field(default_factory=list)
    # Every query in it, inner ones first.
    queries: list[Query] = field(default_factory=list)
    # By `id` of the node; use the methods.
    referents: dict[int, Referent] = field(default_factory=dict)
    sources: dict[int, Source] = field(default_factory=dict)
    subqueries: dict[int, Query] = field(default_factory=dict)
    windows: dict[int, exp.Window] = field(default_factory=dict)
    types: dict[int, SqlType] = field(default_factory=dict)
    # With any, it may read more than `tables`.
    indirect_reads: tuple[IndirectRead, ...] = ()

    @property
    def outputs(self) -> list[Output]:
        return self.query.outputs if self.query else []

    @property
    def open(self) -> bool:
        """Whether it may have more columns than `outputs`."""
        return self.query is None or self.query.open

    @property
    def resolved(self) -> bool:
        return self.query is not None and not self.faults and not self.indirect_reads

    def referent(self, node: exp.Expr) -> Referent | None:
        """For a column or `t.*`; an ordinal or an alias gives an `Output`. None for other nodes, and for a fault."""
        return self.referents.get(id(node))

    def source(self, node: exp.Expr) -> Source | None:
        """For an item of FROM or JOIN."""
        return self.sources.get(id(node))

    def query_of(self, node: exp.Expr) -> Query | None:
        """For a SELECT, set operation, VALUES or CTE, or parentheses around one."""
        return self.subqueries.get(id(node))

    def window(self, node: exp.Window) -> exp.Window | None:
        """The definition in the WINDOW clause that `node` builds on. It may build on another."""
        return self.windows.get(id(node))

    def type_of(self, node: exp.Expr) -> SqlType | None:
        """As far as it is certain on every engine of the dialect. A quoted literal is text until it meets a type."""
        return self.types.get(id(node))
