"""Trino, with a schema of the run's own in a scratch catalog."""

import json
import math
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise

import pyarrow as pa
from sqlglot.tokenizer_core import TokenType

from gates.plane.clusters.client import Columns
from gates.plane.clusters.engine import ClusterEngine
from gates.plane.engines.interface import BATCH_ROWS, Opening, Result
from gates.plane.engines.trino.client import TrinoClient
from gates.plane.engines.trino.types import literal
from gates.plane.failure import ErrorClass, Failure
from gates.sql.parse import Parsed

# By default a statement may have a million characters.
_STATEMENT_CHARACTERS = 900_000
_SCRATCH = re.compile(r"redline_run_(\d+)_[0-9a-f]{16}")
# No run takes so long, so such a schema is from a machine that went down and never came back.
_ABANDONED_SECONDS = 2 * 86_400
# Trino's own. Any other table function is a connector's, and may hand a statement to another database.
_TABLE_FUNCTIONS = ("sequence", "exclude_columns")
_UNBOUNDED = "Its login may not set the session properties query_max_memory and query_max_run_time."


class Trino(ClusterEngine):
    dialect = "trino"
    client: TrinoClient

    def __init__(self, opening: Opening) -> None:
        self._catalog = opening.variables["catalog"]
        self._stand_ins: dict[str, str] = {}
        scratch = f"redline_run_{int(time.time())}_{secrets.token_hex(8)}"
        super().__init__(opening, TrinoClient(opening.address, opening.variables), scratch)
        try:
            for schema in self.client.schemas((self._catalog,)):
                if (found := _SCRATCH.fullmatch(schema)) and time.time() - int(found[1]) > _ABANDONED_SECONDS:
                    with suppress(Failure):  # it may be another login's
                        self.remove(schema)
            self.client.rows(f"create schema {self.quoted(self._catalog, scratch)}")
        except Failure:
            self.close()
            raise Failure(ErrorClass.ENGINE_DOWN, "No schema can be made in its `catalog`.") from None
        try:
            with self._bounded(query_max_memory=f"{opening.bounds.memory_bytes}B"):
                self.client.rows("select 1")
        except Failure as failure:
            # Later, an author's SQL would get the blame for it.
            if failure.error_class is ErrorClass.NOT_PERMITTED:
                self.close()
                raise Failure(ErrorClass.ENGINE_DOWN, _UNBOUNDED) from None

    @property
    def cluster(self) -> str:
        return f"{self.opening.address} {self._catalog}"

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        with self._bounded(query_max_memory=f"{self.opening.bounds.memory_bytes}B"):
            return super().run(sql, search_path)

    @contextmanager
    def on_all_the_data(self) -> Iterator[None]:
        with self._bounded(), super().on_all_the_data():
            yield

    @contextmanager
    def _bounded(self, **bounds: str) -> Iterator[None]:
        """The server then stops it too, should this process be gone."""
        usual, seconds = self.client.properties, math.ceil(self.opening.bounds.seconds) + 1
        self.client.properties = {**usual, **bounds, "query_max_run_time": f"{seconds}s"}
        try:
            yield
        finally:
            self.client.properties = usual

    def store(self, name: str, texts: pa.Table, values: Sequence[str]) -> str:
        """Rows go as JSON, which the server reads many times faster than VALUES."""
        table = self.quoted(self._catalog, self.scratch, name)
        listed = ", ".join(f"{value} as {cell}" for value, cell in zip(values, texts.column_names, strict=True))
        cells = ", ".join(f"cells[{place}] as {cell}" for place, cell in enumerate(texts.column_names, 1))
        for number, document in enumerate(_documents(texts, _STATEMENT_CHARACTERS - len(listed) - len(cells))):
            rows = f"unnest(cast(json_parse({document}) as array(array(varchar)))) as given (cells)"
            verb = f"insert into {table}" if number else f"create table {table} as"
            self.client.rows(f"{verb} select {listed} from (select {cells} from {rows})")
        return table

    def stand_in(self, columns: Columns) -> str:
        """A table, since the planner drops whatever is joined to a query that it knows to be empty."""
        if (nulls := self.nulls(columns)) not in self._stand_ins:
            table = self.quoted(self._catalog, self.scratch, self.new_name())
            try:
                self.client.rows(f"create table {table} as {nulls} with no data")
            except Failure as failure:
                raise Failure(
                    ErrorClass.LOAD_FAILED if failure.error_class.is_fault_of_sql else failure.error_class
                ) from None
            self._stand_ins[nulls] = table
        return f"select * from {self._stand_ins[nulls]}"

    def discard(self, stored: str) -> None:
        self.client.rows(f"drop table {stored}")

    def remove(self, scratch: str) -> None:
        if scratch in self.client.schemas((self._catalog,)):
            for table in self.client.tables((self._catalog, scratch)):
                self.client.rows(f"drop table if exists {self.quoted(self._catalog, scratch, table)}")
            self.client.rows(f"drop schema if exists {self.quoted(self._catalog, scratch)}")

    def check_text(self, parsed: Parsed) -> None:
        tokens = parsed.tokens
        for place, (token, following) in enumerate(pairwise(tokens)):
            if token.token_type is TokenType.TABLE and following.token_type is TokenType.L_PAREN:
                name, *after = [each.text.lower() for each in tokens[place + 2 : place + 4]] or [""]
                if after != ["("] or name not in _TABLE_FUNCTIONS:
                    raise Failure(ErrorClass.NOT_PERMITTED, None, token.start)

    def check_plan(self, query: str) -> None:
        ((plan,),) = self.client.rows(f"explain (type io, format json) {query}")
        for read in json.loads(plan)["inputTableColumnInfos"]:
            place = read["table"]["catalog"], read["table"]["schemaTable"]["schema"]
            if place != (self._catalog.lower(), self.scratch):
                raise Failure(ErrorClass.NOT_PERMITTED)


def _documents(texts: pa.Table, characters: int) -> Iterator[str]:
    """As literals. There is at least one."""
    rows: list[str] = []
    size = 0
    for batch in texts.to_batches(BATCH_ROWS):
        for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row = json.dumps(cells, separators=(",", ":"))
            length = len(row) + row.count("'") + 1
            if rows and size + length > characters:
                yield literal(f"[{','.join(rows)}]")
                rows, size = [], 0
            rows.append(row)
            size += length
    yield literal(f"[{','.join(rows)}]")
