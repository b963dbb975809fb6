"""One CSV file to a Parquet file of text, with numbers and dates spelled the way SQL reads them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from gates.plane.sources.csv.spelling import MOMENTS, Speller
from gates.plane.sources.csv.table import SURE_NULLS, CsvTable, read_table
from gates.plane.sources.extract import LINE, DataFault, Demand, check_time, pick
from gates.plane.sources.names import Names
from gates.plane.sources.settings import CsvSettings
from gates.plane.sources.text_file import batches, write_text
from gates.project.model import Column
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
    """Returns the number of rows."""
    return _convert(path, shown, settings, demand, target, pick)[0]


def convert_all(
    paths: Sequence[Path], shown: Sequence[str], settings: CsvSettings, demand: Demand, targets: Sequence[Path]
) -> int:
    """The files of one table, as far as the demand goes. Returns how many. A column is NULL where a file lacks it."""
    if len(paths) == 1:
        convert(paths[0], shown[0], settings, demand, targets[0])
        return 1
    headers: list[list[str]] = []
    left = demand.rows
    while len(headers) < len(paths) and left > 0:
        at = len(headers)
        count, header = _convert(paths[at], shown[at], settings, replace(demand, rows=left), targets[at], _pick_present)
        left -= count
        headers.append(header)
    done = len(headers)

    def later_headers() -> Iterator[list[str]]:
        for at in range(done, len(paths)):
            check_time(demand.deadline)
            with read_table(paths[at], shown[at], settings, demand.columns) as table:
                yield table.header

    _check_headers(headers, later_headers(), shown, demand.columns)
    return done


def _check_headers(
    read: list[list[str]], later: Iterator[list[str]], shown: Sequence[str], columns: Sequence[Column]
) -> None:
    """Each column must be in some file. A file that shares no name with the others would give rows of only NULLs."""
    missing, names, seen = list(columns), set(), set()
    for at, header in enumerate(chain(read, later)):
        if tuple(header) not in seen:
            seen.add(tuple(header))
            spellings = Names(header)
            found = {column.name: spellings.find(column.name) for column in columns}
            missing = [column for column in missing if not found[column.name]]
            if any(header[position].strip() for positions in found.values() for position in positions):
                names.update(header)
        if not missing and at + 1 >= len(read):
            break
    pick((), missing)
    known = Names(sorted(names))
    for header, name in zip(read, shown, strict=False):
        if names and not any(map(known.find, filter(str.strip, header))):
            raise DataFault(f"has none of its columns in {name}: give that file a header, or move it out of the folder")


def _pick_present(header: Sequence[str], columns: Sequence[Column]) -> list[int | None]:
    names = Names(header)
    present = [column for column in columns if names.find(column.name)]
    positions = {column.name: at for column, at in zip(present, pick(header, present), strict=True)}
    return [positions.get(column.name) for column in columns]


def _convert(
    path: Path,
    shown: str,
    settings: CsvSettings,
    demand: Demand,
    target: Path,
    find: Callable[[Sequence[str], Sequence[Column]], Sequence[int | None]],
) -> tuple[int, list[str]]:
    """The number of rows, and the header. Where its conventions turn out to differ, the file is read again."""
    columns = demand.needed

    def write(conventions: Sequence[str], nulls: frozenset[str]) -> tuple[int, list[Speller], CsvTable]:
        spellers = [
            Speller(column.name, family(column.type), settings, convention, nulls)
            for column, convention in zip(columns, conventions, strict=True)
        ]
        names = [column.name for column in columns]
        with read_table(path, shown, settings, demand.columns) as table:
            positions = demand.of_needed(find(table.header, demand.columns))
            count = write_text(
                target, [*names, LINE], _respelled(table, positions, spellers, demand.rows), demand.deadline
            )
        return count, spellers, table

    def witnesses(kinds: Collection[Family | None]) -> list[Speller]:
        """What the other columns of these kinds show. A value must not depend on which columns the SQL reads."""
        needed = {column.name for column in columns}
        others = {
            at: Speller(column.name, kind, settings, _assume(kind, settings), assumed[1])
            for at, column in enumerate(demand.columns)
            if column.name not in needed and (kind := family(column.type)) in kinds
        }
        if others:
            with read_table(path, shown, settings, demand.columns) as table:
                positions = find(table.header, demand.columns)
                for _ in _respelled(table, [positions[at] for at in others], list(others.values()), demand.rows):
                    check_time(demand.deadline)
        return list(others.values())

    assumed = [_assume(family(column.type), settings) for column in columns], frozenset(settings.nulls or ())
    count, spellers, table = write(*assumed)
    known = [*spellers, *witnesses({kind for speller in spellers for kind in _kinds_to_ask(speller)})]
    found = [_settle(speller, known, table.delimiter, shown) for speller in spellers], _nulls(known, shown, settings)
    return (count if found == assumed else write(*found)[0]), table.header


def _respelled(
    table: CsvTable, positions: Sequence[int | None], spellers: list[Speller], rows: int
) -> Iterator[list[Any]]:
    present = sorted({at for at in positions if at is not None})
    # The other cells are let go at once, so that a batch of a wide file has as many rows as one of a narrow file.
    kept = map(itemgetter(*present, -1) if present else itemgetter(slice(-1, None)), islice(table.rows, rows))
    for batch in batches(kept, len(present)):
        *picked, lines = zip(*batch, strict=True)
        cells = dict(zip(present, picked, strict=True))
        columns = [
            [None] * len(lines) if at is None else speller.respell(cells[at], lines)
            for at, speller in zip(positions, spellers, strict=True)
        ]
        yield [*columns, lines]


def _assume(kind: Family | None, settings: CsvSettings) -> str:
    if kind in MOMENTS:
        return "month-first" if settings.dates == "month-first" else "day-first"
    return settings.decimal or "point"


def _is_set(speller: Speller) -> bool:
    settings = speller.settings
    return bool(settings.decimal) if speller.family in NUMBERS else settings.dates in ("day-first", "month-first")


def _kinds_to_ask(speller: Speller) -> Collection[Family]:
    """The kinds of column that may settle what its own cells leave open."""
    if speller.is_text:
        return set(Family) - {Family.TEXT} if speller.null_words and speller.settings.nulls is None else ()
    if _is_set(speller) or speller.votes or "two readings" not in speller.doubts:
        return ()
    return NUMBERS if speller.family in NUMBERS else MOMENTS


def _settle(speller: Speller, all_spellers: list[Speller], delimiter: str, shown: str) -> str:
    """What is set; else what the column's own cells prove; else what the file's other columns all prove."""
    for kind in ("serial", "short year"):
        if kind in speller.doubts:
            raise _ambiguous(kind, speller, speller.doubts[kind][0], shown)
    is_number = speller.family in NUMBERS
    if _is_set(speller):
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
