"""A connection to a cluster, for an engine or a source."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from gates.plane.clusters.spelling import ClusterSpelling
from gates.plane.engines.common_types import TypeTree
from gates.plane.engines.interface import Relation
from gates.plane.failure import ErrorClass, Failure

if TYPE_CHECKING:
    import pyarrow as pa

Columns = Sequence[tuple[str, TypeTree]]


class Client(ABC):
    """Each method raises only `Failure`. Only that of `columns` has the cluster's words, since it reads no row."""

    spelling: ClusterSpelling
    version: str

    @abstractmethod
    def columns(self, query: str) -> Columns: ...

    @abstractmethod
    def batches(self, query: str) -> Iterator["pa.RecordBatch"]:
        """Of a query whose every column is text. Closing the iterator cancels the query."""

    @abstractmethod
    def schemas(self, catalog: Relation) -> list[str]: ...

    @abstractmethod
    def tables(self, schema: Relation) -> list[str]: ...

    @abstractmethod
    def cancel(self) -> None:
        """For any thread."""

    @abstractmethod
    def close(self) -> None: ...

    def texts(self, query: str, columns: Columns) -> Generator["pa.RecordBatch", None, None]:
        names = [f"c{place}" for place in range(len(columns))]
        cells = (
            f"{self.spelling.as_text(name, kind)} as {name}" for name, (_, kind) in zip(names, columns, strict=True)
        )
        opening = f"select {', '.join(cells)} from ("
        with offsets_from(len(opening)):
            yield from self.batches(f"{opening}{query}\n) as result ({', '.join(names)})")

    def cells(self, query: str) -> list[str | None]:
        """The first row of a query whose every column is text."""
        batch = next(each for each in list(self.batches(query)) if each.num_rows)
        return [column[0].as_py() for column in batch.columns]

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Cancels on the cluster what is still running then."""
        over, late = threading.Event(), threading.Event()

        def watch() -> None:
            pause = min(seconds, threading.TIMEOUT_MAX)
            while not over.wait(pause):  # again and again, since the time may be up between two statements
                late.set()
                pause = 0.2
                with suppress(Failure):
                    self.cancel()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except Failure:
            if not late.is_set():
                raise
        finally:
            over.set()
            watcher.join()
        # A cancelled query may also end as if it had no more rows.
        if late.is_set():
            raise Failure(ErrorClass.TIME_LIMIT)


@contextmanager
def offsets_from(start: int) -> Iterator[None]:
    """For a query that was sent after `start` characters of ours."""
    try:
        yield
    except Failure as failure:
        offset = None if failure.offset is None else failure.offset - start
        raise Failure(failure.error_class, failure.detail, offset) from None


def offset_of(text: str, line: int, column: int) -> int:
    """Lines count from 1, and columns from 0."""
    return sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + column
