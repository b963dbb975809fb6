"""The tables and views of one schema on Spark or Trino. The cluster chooses the rows, and only those are copied."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from gates.plane.clusters.connection import Connection
from gates.plane.engines.common_types import TypeTree
from gates.plane.failure import ErrorClass, Failure
from gates.plane.section import expand
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault, Demand, Extract, Interrupted, OutOfTime
from gates.plane.sources.types import declarable
from gates.project.model import Column, Relation

if TYPE_CHECKING:
    from gates.plane.clusters.client import Client, Columns

# The largest LIMIT.
_MOST = 2**31 - 1
_BUCKETS = 2**40
# A few more rows than are needed, so that chance leaves enough.
_MARGIN = 1.05
_LOOK_SECONDS = 600


class ClusterSource(Source):
    @property
    def connection(self) -> Connection:
        found: Connection = getattr(self.settings, self.settings.kind)
        return found

    def relation(self, table: str) -> Relation:
        return (*self._schema, table)

    def tables(self) -> Sequence[str]:
        try:
            with self._client.within(_LOOK_SECONDS):
                return self._client.tables(self._schema)
        except Failure as failure:
            lacks = failure.error_class in (ErrorClass.UNKNOWN_NAME, ErrorClass.INVALID_QUERY)
            raise self.unreachable(
                f"there is no schema {'.'.join(self._schema)}" if lacks else _said(failure)
            ) from None

    def typed_names(self, stored: Sequence[str]) -> list[str]:
        return [name.lower() for name in stored]

    def version(self, table: str) -> None:
        return None

    def columns(self, table: str) -> tuple[Column, ...]:
        return tuple(Column(name, declarable(str(kind))) for name, kind in self._described(table))

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        rows = f"(select 1 as one from {self._name(table)} limit {min(most, _MOST)}) as counted"
        with self._reading(deadline):
            return self._numbers(rows if most <= _MOST else self._name(table), "count(*)")[0]

    def extract(self, table: str, demand: Demand) -> Extract:
        import pyarrow.parquet as pq

        from gates.plane.clusters.rows import Typing

        stored = self._described(table)
        names = demand.names_in([name for name, _ in stored], exact=True)
        columns = [(name, kind) for name, kind in stored if name in names.values()]
        listed = ", ".join(self._client.spelling.quoted(name) for name, _ in columns)
        file = demand.folder / "0.parquet"
        with closing(Typing(columns)) as typing, self._reading(demand.deadline):
            # A share that gives too few rows would pass for the whole table.
            for condition in dict.fromkeys((self._share(table, stored, demand.rows), "true")):
                query = f"select {listed} from {self._name(table)} where {condition} limit {min(demand.rows, _MOST)}"
                rows = 0
                with pq.ParquetWriter(file, typing.schema) as writer:
                    for batch in self._client.texts(query, columns):
                        writer.write_table(typing.typed(batch))
                        rows += batch.num_rows
                if rows == demand.rows:
                    break
        return Extract((file,), types=typing.as_text, names=names)

    def close(self) -> None:
        if "_client" in self.__dict__:
            self._client.close()

    def _share(self, table: str, columns: "Columns", rows: int) -> str:
        """A condition that rows from all over the table meet. Tables with one first key keep the same values of it."""
        spelling = self._client.spelling
        plain = [(name, kind) for name, kind in columns if not kind.parts and not (kind.own and kind.name == "VARCHAR")]
        texts = [f"coalesce({spelling.as_text(spelling.quoted(name), kind)}, '')" for name, kind in plain[:16]]
        if not texts:
            return "true"
        total, keys = self._numbers(self._name(table), "count(*)", spelling.about_distinct(texts[0]))
        if total <= rows * _MARGIN:
            return "true"
        share = rows * _MARGIN / total
        # With few values in a share, chance would decide its size.
        hashed = spelling.hashed(texts[:1] if keys * share >= 10_000 else texts)
        return f"abs({hashed} % {_BUCKETS}) < {int(_BUCKETS * share)}"

    def _numbers(self, rows: str, *aggregates: str) -> list[int]:
        listed = ", ".join(
            f"cast({each} as {self._client.spelling.text}) as n{at}" for at, each in enumerate(aggregates)
        )
        return [int(each or 0) for each in self._client.cells(f"select {listed} from {rows}")]

    def _described(self, table: str) -> Sequence[tuple[str, TypeTree]]:
        with self._reading(time.monotonic() + _LOOK_SECONDS):
            return self._client.columns(f"select * from {self._name(table)}")

    def _name(self, table: str) -> str:
        return self._client.spelling.quoted(*self.relation(table))

    @cached_property
    def _schema(self) -> Relation:
        """A source's own name may hold its catalog too."""
        stored, catalog = expand(self.settings.stored_schema or ""), self.connection.catalog_name()
        if catalog:
            return *catalog, stored or self.schema.split(".")[-1]
        return tuple((stored or self.schema).split("."))

    @cached_property
    def _client(self) -> "Client":
        try:
            return self.connection.connect()
        except Failure as failure:
            raise self.unreachable(_said(failure)) from None

    @contextmanager
    def _reading(self, deadline: float) -> Iterator[None]:
        try:
            with self._client.within(deadline - time.monotonic()):
                yield
        except Failure as failure:
            if failure.error_class is ErrorClass.TIME_LIMIT and time.monotonic() >= deadline:
                raise OutOfTime from None
            fault = DataFault if failure.error_class.is_fault_of_sql else Interrupted
            raise fault(f"cannot be read from its cluster ({str(failure).replace('_', ' ')})") from None


def _said(failure: Failure) -> str:
    detail = (failure.detail or str(failure).replace("_", " ")).rstrip(".")
    return detail[:1].lower() + detail[1:]
