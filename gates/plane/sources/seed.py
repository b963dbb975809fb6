"""A dbt seed, from the file that came with the job."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from gates.plane.sources.base import Source
from gates.plane.sources.extract import LINE, Demand, Extract
from gates.plane.sources.settings import SourceSettings
from gates.plane.sources.text_file import write_text
from gates.project.model import Column, Seed, Table
from gates.project.seeds import is_blank, read_seed, records_of
from gates.sql.types import NUMBERS, Family, family


class SeedSource(Source):
    def __init__(self, table: Table, seed: Seed) -> None:
        super().__init__(table.name, SourceSettings(files="."), Path())
        self._table, self._seed = table, seed

    def tables(self) -> Sequence[str]:
        return [self._table.name]

    def columns(self, table: str) -> tuple[Column, ...]:
        return tuple(Column(column.name, column.type or "text") for column in self._table.columns or ())

    def version(self, table: str) -> str:
        return hashlib.sha256(f"{self._seed.delimiter}\n{self._seed.text}".encode()).hexdigest()

    def extract(self, table: str, demand: Demand) -> Extract:
        columns, rows = self.columns(table), read_seed(self._seed)[1]
        cells = [[_as_read(row[at], family(column.type)) for row in rows] for at, column in enumerate(columns)]
        lines = [line for line, _ in records_of(self._seed)[1:]]
        file = demand.folder / "seed.parquet"
        write_text(file, [*(column.name for column in columns), LINE], [[*cells, lines]], demand.deadline)
        return Extract((file,), (self._table.file,))


def _as_read(cell: str | None, kind: Family | None) -> str | None:
    if cell is None or kind is Family.TEXT:
        return cell
    return None if is_blank(cell) else re.sub(r"[\s,%$£€¥]", "", cell) if kind in NUMBERS else cell
