"""An engine on a cluster. Each run has tables of its own there, and an author's query reads them through CTEs."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from itertools import count

import pyarrow as pa

from gates.plane.clusters import leftovers, rows
from gates.plane.clusters.client import Client, Columns, offsets_from
from gates.plane.clusters.redirect import parsed_query, redirect
from gates.plane.clusters.views import with_clause
from gates.plane.engines.common_types import tree_of
from gates.plane.engines.interface import Kind, Lacks, Load, Opening, Relation, Result, ResultColumn, within_bounds
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition
from gates.sandbox import farewell
from gates.sql.parse import Parsed

# The others say something of the cluster, and not of the rows.
_OF_THE_CLUSTER = (ErrorClass.ENGINE_LOST, ErrorClass.MEMORY_LIMIT, ErrorClass.TIME_LIMIT)


class ClusterEngine(ABC):
    dialect: str

    def __init__(self, opening: Opening, client: Client, scratch: str) -> None:
        """`scratch` names all that this run will have on the cluster."""
        self.opening, self.client, self.version, self.scratch = opening, client, client.version, scratch
        self.spelling = client.spelling
        # By relation: where it is stored, and the query that reads it under its own names.
        self.tables: dict[Relation, tuple[str, str]] = {}
        self._numbers = count(1)
        # No author can know it, so none of their names can take the place of ours.
        self._prefix = f"redline_{secrets.token_hex(6)}_"
        leftovers.sweep(self.cluster, self.remove)
        self._claim: leftovers.Claim | None = leftovers.Claim(self.cluster, scratch)
        farewell.STEPS.append(self.close)

    @property
    @abstractmethod
    def cluster(self) -> str:
        """Tells it from others. It holds no secret."""

    @abstractmethod
    def store(self, name: str, texts: pa.Table, values: Sequence[str]) -> str:
        """Keep `values`, which are SQL over the columns of `texts`, as columns of the same names. Gives the table."""

    @abstractmethod
    def discard(self, stored: str) -> None: ...

    @abstractmethod
    def remove(self, scratch: str) -> None:
        """All that a run has on the cluster, this one or one that crashed."""

    @abstractmethod
    def check_text(self, parsed: Parsed) -> None:
        """Refuses what the cluster would act on as soon as it looks at the query."""

    @abstractmethod
    def check_plan(self, query: str) -> None:
        """Refuses a query that reaches beyond the run's tables. The cluster says, since it may parse otherwise."""

    def define(self, definitions: Sequence[Definition]) -> Lacks:
        return Lacks(frozenset(definitions), self.opening.locale is not None)

    def load(self, table: Load) -> None:
        texts, values = rows.as_texts(table, self.opening.bounds), []
        for cell, (name, kind) in zip(texts.column_names, rows.types_of(table, texts), strict=True):
            value, own = self.spelling.from_text(cell, kind), table.own_types.get(name)
            values.append(f"cast({value} as {own})" if own and own != self.spelling.type_name(kind) else value)
        try:
            stored = self.store(self.new_name(), texts, values)
        except Failure as failure:
            known = failure.error_class in _OF_THE_CLUSTER
            raise Failure(failure.error_class if known else ErrorClass.LOAD_FAILED) from None
        named = zip(texts.column_names, table.rows.column_names, strict=True)
        listed = ", ".join(f"{cell} as {self.quoted(name)}" for cell, name in named)
        self.tables[table.relation] = stored, f"select {listed} from {stored}"

    def drop(self, relation: Relation) -> None:
        self.discard(self.tables.pop(relation)[0])

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        tables = {relation: query for relation, (_, query) in self.tables.items()}
        with (
            self.client.within(self.opening.bounds.seconds),
            self.vetted(sql, search_path, tables) as (query, columns),
            closing(self.client.texts(query, columns)) as stream,
        ):
            batches = within_bounds(stream, self.opening.bounds)
        schema = pa.schema([(f"c{place}", pa.string()) for place in range(len(columns))])
        return Result(self.described(columns), pa.Table.from_batches([each.cast(schema) for each in batches], schema))

    @contextmanager
    def vetted(
        self, sql: str, search_path: Sequence[str], tables: Mapping[Relation, str]
    ) -> Iterator[tuple[str, Columns]]:
        """The author's query over `tables`, which are queries of ours, and its columns. Failures are in its terms."""
        names = {relation: self.new_name() for relation in tables}
        parsed = parsed_query(sql, self.dialect)
        self.check_text(parsed)
        redirected = redirect(parsed, names, search_path)
        read = {name: tables[relation] for relation, name in names.items() if re.search(rf"{name}\b", redirected.text)}
        opening = f"{with_clause(read)}select * from (\n"
        query = f"{opening}{redirected.text}\n) as model"
        try:
            with offsets_from(len(opening)):
                columns = self.client.columns(query)
                self.check_plan(query)
                yield query, columns
        except Failure as failure:
            shown = {name: ".".join(relation) for relation, name in names.items()}
            detail = failure.detail and re.sub(rf"{self._prefix}\d+", lambda at: shown.get(at[0], "…"), failure.detail)
            raise Failure(failure.error_class, detail, redirected.origin(failure.offset)) from None

    def nulls(self, columns: Columns) -> str:
        cells = (f"cast(null as {self.spelling.type_name(kind)}) as {self.quoted(name)}" for name, kind in columns)
        return f"select {', '.join(cells)}"

    def stand_in(self, columns: Columns) -> str:
        """A query of these columns that reads nothing real, for `check_plan`."""
        return f"{self.nulls(columns)} limit 0"

    def on_all_the_data(self) -> AbstractContextManager[None]:
        """For a query on the real tables, whose memory is the cluster's to bound."""
        return self.client.within(self.opening.bounds.seconds)

    def described(self, columns: Columns) -> tuple[ResultColumn, ...]:
        found = (self.spelling.column(name, kind) for name, kind in columns)
        return tuple(replace(each, may_be_rounded=each.kind is Kind.DECIMAL) for each in found)

    def new_name(self) -> str:
        return f"{self._prefix}{next(self._numbers)}"

    def own_type(self, common_type: str) -> str:
        return self.spelling.type_name(tree_of(common_type))

    def quoted(self, *parts: str) -> str:
        return self.spelling.quoted(*parts)

    def close(self) -> None:
        claim, self._claim = self._claim, None
        if claim is None:
            return
        farewell.STEPS.remove(self.close)
        is_removed = False
        with suppress(Failure):
            self.client.cancel()
            self.remove(self.scratch)
            is_removed = True
        claim.release(is_removed)
        self.client.close()
