"""A prober that can also be given row numbers: to look up their keys, or to show no other rows."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa

from gates.plane.sampling.blocks import Piece
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.take import kept_rows


class RowProber(Prober):
    def kept_rows(self, view: str, wanted: Sequence[int], cap: int) -> list[int]:
        return kept_rows(self._connection, self._extracts[view], wanted, cap)

    def look_up(self, query: str, given: Collection[int]) -> list[tuple[Any, ...]] | None:
        """The query may read the numbers as `given(n)`. None if it does not run. The caller charges for its rows."""
        self._give(given)
        kept = self.keep(Piece(query))
        if kept is None:
            return None
        rows = self.read(kept[0], "*")
        self.drop(kept[:1])
        return rows

    def look_at_rows(self, rows: Mapping[str, Collection[int]]) -> None:
        """Have these views show just these rows, until the next `look_at`. Raises `WorkSpent`."""
        for view, numbers in rows.items():
            self._give(numbers)
            self._show(view, "true", self.length(view))
            if kept := self.keep(Piece(f"SELECT * FROM (SELECT * FROM {view}) WHERE n IN (SELECT n FROM given)")):
                self._connection.execute(f"DROP TABLE IF EXISTS {view}_rows")
                self._connection.execute(f"ALTER TABLE {kept[0]} RENAME TO {view}_rows")
                self._connection.execute(f"CREATE OR REPLACE VIEW {view} AS FROM {view}_rows")
                self._shown[view] = "given", len(numbers)

    def _give(self, numbers: Collection[int]) -> None:
        self._connection.register("given", pa.table({"n": pa.array(sorted(numbers), pa.int64())}))
