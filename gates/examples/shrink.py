"""Takes away the rows and columns that a difference does not need, and makes the values that are left plain."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from gates.examples.formula import Cell, Slot
from gates.examples.inputs import Tables
from gates.examples.plan import Column, Plan

T = TypeVar("T")
# The outputs that differ on these tables. None where none does.
Differing = Callable[[Tables], Collection[str] | None]

_MOST_VALUES_TRIED = 16
_MOST_NULLS_TRIED = 6


def shrunk(tables: Tables, plan: Plan, differing: Differing) -> Tables:
    tables = _fewest_rows(tables, differing)
    shown = set(differing(tables) or ())

    def shows_as_much(these: Tables) -> bool:
        found = differing(these)
        return found is not None and shown <= set(found)

    plainer = _plain_values(_fewest_columns(tables, plan, shows_as_much), plan, shows_as_much)
    return plainer if plainer == tables else _fewest_rows(plainer, differing)


def telling_nulls(tables: Tables, plan: Plan, differing: Differing) -> set[Column]:
    """The columns of the edit that are all NULL, and must be: with a value there, the difference goes."""

    def filled(name: str, column: str) -> Tables:
        value = plan.pool(Cell(Slot(name, 0), column)).values[0]
        return {**tables, name: [{**row, column: value} for row in tables[name]]}

    empty = [
        (name, column)
        for name, column in sorted(plan.edited_columns | plan.edited_inputs)
        if tables[name] and all(row[column] is None for row in tables[name])
    ]
    return {each for each in empty[:_MOST_NULLS_TRIED] if differing(filled(*each)) is None}


def _fewest_rows(tables: Tables, differing: Differing) -> Tables:
    def only(places: Collection[tuple[str, int]]) -> Tables:
        return {name: [row for at, row in enumerate(rows) if (name, at) in places] for name, rows in tables.items()}

    kept = [(name, at) for name, rows in tables.items() for at in range(len(rows))]
    # A row may become needless when another has gone.
    while len(fewer := _fewest(kept, lambda places: differing(only(places)) is not None)) < len(kept):
        kept = fewer
    return only(kept)


def _fewest_columns(tables: Tables, plan: Plan, is_enough: Callable[[Tables], bool]) -> Tables:
    filled = [
        (name, column)
        for name, rows in tables.items()
        for column in plan.columns[name]
        if any(row[column] is not None for row in rows)
    ]
    # A NULL would often do in the place of an edited condition's column, and tell the reader less.
    fixed = plan.required | plan.edited_columns

    def only(columns: Collection[Column]) -> Tables:
        kept = {*columns, *fixed}
        return {
            name: [{column: value if (name, column) in kept else None for column, value in row.items()} for row in rows]
            for name, rows in tables.items()
        }

    loose = sorted((each for each in filled if each not in fixed), key=lambda each: each not in plan.needed)
    if is_enough(only(needed := [each for each in loose if each in plan.needed])):
        return only(_fewest(needed, lambda columns: is_enough(only(columns)), size=1))
    return only(_fewest(loose, lambda columns: is_enough(only(columns))))


def _plain_values(tables: Tables, plan: Plan, is_enough: Callable[[Tables], bool]) -> Tables:
    """Equal values are replaced together, since they may be a join's."""
    odd = {
        (value, pool.values[0]): pool
        for name, rows in tables.items()
        for row in rows
        for column, value in row.items()
        if value is not None and value not in (pool := plan.pool(Cell(Slot(name, 0), column))).plain
    }
    tries = [(old, first, new) for (old, first), pool in odd.items() for new in pool.values[:2]]
    for old, first, new in tries[:_MOST_VALUES_TRIED]:
        replaced = {
            name: [
                {
                    column: new if value == old and plan.pool(Cell(Slot(name, 0), column)).values[0] == first else value
                    for column, value in row.items()
                }
                for row in rows
            ]
            for name, rows in tables.items()
        }
        if replaced != tables and is_enough(replaced):
            tables = replaced
    return tables


def _fewest(parts: Sequence[T], is_enough: Callable[[Collection[T]], bool], size: int | None = None) -> list[T]:
    """Drops runs of them, from the end, and then shorter runs."""
    kept, size = list(parts), size or max(1, len(parts) // 4)
    while size:
        for end in range(len(kept), 0, -size):
            if is_enough(fewer := kept[: max(0, end - size)] + kept[end:]):
                kept = fewer
        size //= 2
    return kept
