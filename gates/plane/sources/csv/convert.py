"""One CSV file to a Parquet file of text, with numbers and dates spelled the way SQL reads them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from gates.plane.config import CsvSettings
from gates.plane.sources.csv.spelling import MOMENTS, Speller
from gates.plane.sources.csv.table import SURE_NULLS, CsvTable, read_table
from gates.plane.sources.extract import LINE, DataFault, Demand, pick
from gates.plane.sources.text_file import batches, write_text
from gates.sql.types import NUMBERS, Family, family

_ADVICE = {
    "serial": "a date as a spreadsheet's count of days {place}: set `csv: {{dates: excel}}` on its source",
    "short year": 'a year of two digits {place}: set `csv: {{date_format: "%d/%m/%y"}}` or the like on its source',
    "dates": "a date that can be day first or month first {place}: "
    "set `csv: {{dates: day-first}}` or `month-first` on its source",
    "decimal": "a number whose separator can mark decimals or thousands {place}: "
    "set `csv: {{decimal: comma}}` or `point` on its source",
    "nulls": "a word {place} that stands for NULL in other columns, and may be text here: "
    "list the words that mean NULL as `csv: {{nulls: [...]}}` on its source",
}


def convert(path: Path, shown: str, settings: CsvSettings, demand: Demand, target: Path) -> int:
    """Returns the number of rows. Conventions show only as the file is read; where they differ, it is read again."""
    columns = demand.columns

    def write(conventions: Sequence[str], nulls: frozenset[str]) -> tuple[int, list[Speller], str]:
        spellers = [
            Speller(column.name, family(column.type), settings, convention, nulls)
            for column, convention in zip(columns, conventions, strict=True)
        ]
        names = [column.name for column in columns]
        with read_table(path, shown, settings, columns) as table:
            positions = pick(table.header, columns)
            count = write_text(
                target, [*names, LINE], _respelled(table, positions, spellers, demand.rows), demand.deadline
            )
        return count, spellers, table.delimiter

    assumed = [_assume(family(column.type), settings) for column in columns], frozenset(settings.nulls or ())
    count, spellers, delimiter = write(*assumed)
    found = [_settle(speller, spellers, delimiter, shown) for speller in spellers], _nulls(spellers, shown, settings)
    return count if found == assumed else write(*found)[0]


def _respelled(table: CsvTable, positions: list[int], spellers: list[Speller], rows: int) -> Iterator[list[Any]]:
    for batch in batches(islice(table.rows, rows), len(table.header)):
        *cells, lines = zip(*batch, strict=True)
        yield [*(speller.respell(cells[at], lines) for at, speller in zip(positions, spellers, strict=True)), lines]


def _assume(kind: Family | None, settings: CsvSettings) -> str:
    if kind in MOMENTS:
        return "month-first" if settings.dates == "month-first" else "day-first"
    return settings.decimal or "point"


def _settle(speller: Speller, all_spellers: list[Speller], delimiter: str, shown: str) -> str:
    """What is set; else what the column's own cells prove; else what the file's other columns all prove."""
    for kind in ("serial", "short year"):
        if kind in speller.doubts:
            raise _ambiguous(kind, speller, speller.doubts[kind][0], shown)
    is_number = speller.family in NUMBERS
    if speller.settings.decimal if is_number else speller.settings.dates in ("day-first", "month-first"):
        return speller.convention
    if speller.votes:
        return speller.votes.most_common(1)[0][0]
    if "two readings" not in speller.doubts:
        return speller.convention
    proven = {vote for other in all_spellers if (other.family in NUMBERS) == is_number for vote in other.votes}
    if len(proven) == 1:
        return proven.pop()
    line, cell = speller.doubts["two readings"]
    # Only decimal-comma countries write dates with dots, and they save with semicolons.
    if not is_number and cell[:3].count(".") and "month-first" not in proven:
        return "day-first"
    whole = speller.family in (Family.INTEGER, Family.LONG)
    if is_number and not proven and delimiter != ";" and ("." in cell or (whole and delimiter == ",")):
        return "point"
    raise _ambiguous("decimal" if is_number else "dates", speller, line, shown)


def _nulls(spellers: list[Speller], shown: str, settings: CsvSettings) -> frozenset[str]:
    """A word that stands for NULL among numbers and dates may do so among text too."""
    if settings.nulls is not None:
        return frozenset(settings.nulls)
    proven = {word for speller in spellers if not speller.is_text for word in speller.null_words}
    in_text = [(word, s) for s in spellers if s.is_text for word in sorted(proven & s.null_words.keys())]
    for word, speller in in_text:
        if word not in SURE_NULLS:
            raise _ambiguous("nulls", speller, speller.null_words[word], shown)
    return frozenset(word for word, _ in in_text)


def _ambiguous(kind: str, speller: Speller, line: int, shown: str) -> DataFault:
    return DataFault("has " + _ADVICE[kind].format(place=f"in column {speller.name} at line {line} of {shown}"))
