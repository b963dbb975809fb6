"""An example as tables for people: the made-up rows, and the results with what differs marked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from console.render.plain import plain
from console.render.sentence import Name, Sentence, say
from gates.common.words import counted, in_a_row
from gates.profiles import profile_of
from gates.report.examples import EngineExample, Example, Rows
from gates.report.impact import Impact

MADE_UP = "These rows are made up from the SQL. None comes from your data."
_MOST_ROWS = 12
_MOST_COLUMNS = 10
_LONGEST_VALUE = 60

Row = dict[str, str | None]


@dataclass(frozen=True)
class Cell:
    value: str | None
    differs: bool = False

    @property
    def text(self) -> str:
        """Quotes show what the eye would miss: a blank at either end, no text at all, or the word NULL."""
        if (value := self.value) is None:
            return "NULL"
        value = value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 1]}…"
        return f"'{value}'" if value != value.strip() or value.upper() in ("", "NULL") else value


@dataclass(frozen=True)
class Grid:
    label: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # What stands below the rows, or in their place.
    remark: str = ""


@dataclass(frozen=True)
class Shown:
    model: str
    sentence: Sentence
    inputs: Sequence[Grid]
    results: Sequence[Grid]
    remark: str


def shown(example: Example | EngineExample) -> Shown:
    if isinstance(example, Example):
        sides = {"the old SQL": example.before, "the new SQL": example.after}
        labels = ["Before", "After"]
    else:
        sides = {profile_of(engine).label: rows for engine, rows in example.results.items()}
        labels = list(sides)
    results, differing = list(sides.values()), example.differing_columns
    columns = _columns(results, differing)
    others = [next((each for each in results if each is not rows), rows) for rows in results]
    grids = [_result(*each, columns, differing) for each in zip(labels, results, others, strict=True)]
    left_out = len({name for rows in results for name in rows.columns} - set(columns))
    remark = f"{counted(left_out, 'column')} of the result {'is' if left_out == 1 else 'are'} not shown." * bool(
        left_out
    )
    inputs = [
        _grid(name, rows.columns, [list(map(Cell, row)) for row in rows.rows]) for name, rows in example.tables.items()
    ]
    return Shown(example.model, _sentence(example, sides, grids), inputs, grids, remark)


def reasons_for_none(impact: Impact) -> list[Sentence]:
    stopped = [say("The search for examples could not finish.")] * (impact.example_search == "stopped")
    return [*(say("No example for ", Name(each.model), f". {each.sentence}") for each in impact.no_example), *stopped]


def as_lines(example: Shown) -> Iterator[str]:
    """For a terminal. A cell that differs stands between asterisks."""
    yield plain(str(example.sentence))
    for grid in (*example.inputs, *example.results):
        yield ""
        yield plain(grid.label)
        cells = ([f"*{cell.text}*" if cell.differs else cell.text for cell in row] for row in grid.rows)
        lines = [list(map(plain, line)) for line in (grid.columns, *cells)] if grid.rows else []
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        yield from ("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        yield from [f"  {grid.remark}"] * bool(grid.remark)
    yield from ("", example.remark) if example.remark else ()


def _columns(results: Sequence[Rows], differing: Collection[str]) -> list[str]:
    """Those that differ, and then those that hold something."""
    names = list(dict.fromkeys(name for rows in results[::-1] for name in rows.columns))
    filled = {name for rows in results for row in _records(rows) for name, value in row.items() if value is not None}
    telling = [name for name in names if name in differing or name in filled] or names[:3]
    kept = sorted(telling, key=lambda name: name not in differing)[:_MOST_COLUMNS]
    return [name for name in telling if name in kept]


def _result(label: str, ours: Rows, theirs: Rows, columns: Sequence[str], differing: Collection[str]) -> Grid:
    if ours.error_class:
        return Grid(label, (), (), f"An error: {ours.error_class.replace('_', ' ')}.")
    names = [name for name in columns if name in ours.columns]
    types = dict(zip(theirs.columns, theirs.types, strict=False))
    retyped = {name for name, kind in zip(ours.columns, ours.types, strict=False) if types.get(name, kind) != kind}
    rows = []
    for row, partner in _paired(_records(ours), _records(theirs)):
        marked = {name for name in differing if partner and (row.get(name) != partner.get(name))}
        marked = set(names) if partner is None else marked or retyped.intersection(differing)
        rows.append([Cell(row[name], name in marked) for name in names])
    return _grid(label, names, sorted(rows, key=lambda row: not any(cell.differs for cell in row)))


def _paired(ours: Sequence[Row], theirs: Sequence[Row]) -> list[tuple[Row, Row | None]]:
    """Each row with the most alike of the other side's, while those last."""
    pairs = ((at, other) for at in range(len(ours)) for other in range(len(theirs)))
    partners: dict[int, int] = {}
    for at, other in sorted(pairs, key=lambda pair: -len(ours[pair[0]].items() & theirs[pair[1]].items())):
        if at not in partners and other not in partners.values():
            partners[at] = other
    return [(row, theirs[partners[at]] if at in partners else None) for at, row in enumerate(ours)]


def _grid(label: str, columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Grid:
    more = len(rows) - _MOST_ROWS
    remark = f"And {counted(more, 'more row')}." if more > 0 else "" if rows else "No rows."
    return Grid(label, columns, rows[:_MOST_ROWS], remark)


def _records(rows: Rows) -> list[Row]:
    return [dict(zip(rows.columns, row, strict=True)) for row in rows.rows]


def _sentence(example: Example | EngineExample, sides: dict[str, Rows], grids: Sequence[Grid]) -> Sentence:
    count = sum(len(rows.rows) for rows in example.tables.values())
    given = "With no rows at all" if not count else "With this one row" if count == 1 else f"With these {count} rows"
    if len({(len(rows.rows), rows.error_class) for rows in sides.values()}) > 1 or not example.differing_columns:
        return say(f"{given}, ", in_a_row(f"{label} {_gives(rows)}" for label, rows in sides.items()), ".")
    name = example.differing_columns[0]
    cells = [[row[grid.columns.index(name)] for row in grid.rows] for grid in grids if name in grid.columns]
    values = [next((cell.text for cell in column if cell.differs), None) for column in cells]
    if len(values) < len(sides) or None in values:
        return say(f"{given}, the results differ in ", Name(name), ".")
    if len(set(values)) == 1:
        types = (rows.types[rows.columns.index(name)] for rows in sides.values())
        values = [f"{value} as {kind}" for value, kind in zip(values, types, strict=True)]
    told = in_a_row(f"{label} gives {value}" for label, value in zip(sides, values, strict=True))
    return say(f"{given}, {told} for ", Name(name), ".")


def _gives(rows: Rows) -> str:
    return (
        "raises an error" if rows.error_class else f"gives {counted(len(rows.rows), 'row') if rows.rows else 'no row'}"
    )
