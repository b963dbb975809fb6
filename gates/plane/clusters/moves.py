"""How the rows of one view differ from another's, counted on the cluster. This runs in the engine's sandbox."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gates.plane.clusters.views import View, numbers
from gates.plane.compare.cells import move_conditions
from gates.plane.engines.interface import Kind
from gates.report.evidence import BeforeAfter, ColumnMoves

if TYPE_CHECKING:
    from gates.plane.clusters.engine import ClusterEngine

_FLOATS = (Kind.DOUBLE, Kind.REAL)
# Each takes five outputs, and an engine allows only so many.
_COLUMNS_AT_ONCE = 200


def count_moves(
    engine: "ClusterEngine", counts: BeforeAfter, old: View, new: View, unsteady: Collection[str]
) -> tuple[BeforeAfter, str | None]:
    """As `build.counts.count_moves`, for `counts` that have the numbers of rows. Also a column that began to repeat."""
    names = [[each.name for each in side.columns] for side in (old, new)]
    shared = [name for name in names[1] if name in names[0] and name not in unsteady]
    if counts.key and set(counts.key) <= set(names[1]):
        counts = replace(counts, repeated_keys=_repeated(engine, new, counts.key))
    if counts.key and set(counts.key) <= set(shared):
        return _paired(engine, counts, old, new, [name for name in shared if name not in counts.key]), None
    if not shared:
        return replace(counts, key=()), None
    cells = ", ".join(f"c{at}" for at in range(len(shared)))
    grouped = f"(select sum(side) as net from {_both(engine, old, new, shared)} group by {cells}) as grouped"
    ((removed, added),) = numbers(engine, (old, new), ("sum(greatest(-net, 0))", "sum(greatest(net, 0))"), grouped)
    changed, repeating = by_column(engine, old, new, shared) if removed or added else ((), ())
    if not changed and (removed or added) and counts.rows_before == counts.rows_after:
        changed = tuple(shared)  # each has the same values, but in other rows
    counts = replace(counts, key=(), rows_added=added, rows_removed=removed, rows_changed=0)
    has_grown = (counts.rows_after or 0) > (counts.rows_before or 0) > 1
    counts = replace(counts, only_before=removed, only_after=added, differing_columns=changed)
    return counts, next(iter(repeating), None) if has_grown else None


def by_column(
    engine: "ClusterEngine", old: View, new: View, names: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns in which each side has a value that the other lacks, and those that were unique and now are not."""
    places = ", ".join(f"({at})" for at in range(len(names)))
    cell = f"case place {' '.join(f'when {at} then c{at}' for at in range(len(names)))} end"
    cells = f"select place, {cell} as cell, side from {_both(engine, old, new, names)}"
    cells += f" cross join (values {places}) as places (place)"
    values = "select place, cell, count_if(side < 0) as was, count_if(side > 0) as now"
    values += f" from ({cells}) as cells group by place, cell"
    asked = (
        "place",
        "least(count_if(was > now), count_if(now > was))",
        "count_if(was > 1 or (was > 0 and cell is null))",
        "count_if(now > 1 and cell is not null)",
    )
    found = sorted(numbers(engine, (old, new), asked, f"({values}) as counted group by place"))
    changed = tuple(names[at] for at, moved, _, _ in found if moved)
    return changed, tuple(names[at] for at, _, repeated, repeats in found if repeats and not repeated)


def _paired(engine: "ClusterEngine", counts: BeforeAfter, old: View, new: View, values: Sequence[str]) -> BeforeAfter:
    def side(view: View) -> str:
        """Rows that share a key are numbered, so that each pairs with one at most."""
        keys = [f"coalesce('v' || {_text(engine, view, name)}, 'n')" for name in counts.key]
        texts = [_text(engine, view, name) for name in values]
        listed = [f"{each} as k{at}" for at, each in enumerate(keys)] + [f"{t} as c{at}" for at, t in enumerate(texts)]
        order = ", ".join(f"c{at}" for at in range(len(values))) or "k0"
        window = f"partition by {', '.join(f'k{at}' for at in range(len(keys)))} order by {order}"
        return (
            f"(select *, row_number() over ({window}) as copy from (select {', '.join(listed)} from {view.name}) as t)"
        )

    kinds = [{column.name: column for column in view.columns} for view in (old, new)]
    tests = [move_conditions(f"c{at}", kinds[0][name], kinds[1][name]) for at, name in enumerate(values)]
    same_key = "".join(f"a.k{at} = b.k{at} and " for at in range(len(counts.key)))
    pairs = f"{side(old)} as a join {side(new)} as b on {same_key}a.copy = b.copy"
    anything = " or ".join(each[0] for each in tests) or "1 = 0"
    columns: dict[str, ColumnMoves] = {}
    paired = changed = 0
    for start in range(0, max(len(values), 1), _COLUMNS_AT_ONCE):
        asked = ["1 = 1", anything, *(test for each in tests[start : start + _COLUMNS_AT_ONCE] for test in each)]
        ((paired, changed, *found),) = numbers(engine, (old, new), [f"count_if({each})" for each in asked], pairs)
        for at, name in enumerate(values[start : start + _COLUMNS_AT_ONCE]):
            columns |= {name: ColumnMoves(*found[5 * at : 5 * at + 5])} if found[5 * at] else {}
    # The tables may have grown since the rows were counted.
    added, removed = max((counts.rows_after or 0) - paired, 0), max((counts.rows_before or 0) - paired, 0)
    counts = replace(counts, rows_added=added, rows_removed=removed, rows_changed=changed, columns=columns)
    return replace(counts, only_before=removed + changed, only_after=added + changed, differing_columns=tuple(columns))


def _repeated(engine: "ClusterEngine", view: View, key: Sequence[str]) -> int:
    texts = [_text(engine, view, name) for name in key]
    filled = " and ".join(f"{each} is not null" for each in texts)
    rows = f"select 1 as one from {view.name} where {filled} group by {', '.join(texts)} having count(*) > 1"
    return numbers(engine, (view,), ("count(*)",), f"({rows}) as repeated")[0][0]


def _both(engine: "ClusterEngine", old: View, new: View, names: Sequence[str]) -> str:
    """The rows of both, as text. Floats keep nine digits and their cents: a sum's last ones depend on its order."""
    floats = {each.name for view in (old, new) for each in view.columns if each.kind in _FLOATS and not each.is_array}

    def rows(view: View, side: int) -> str:
        cells = (_text(engine, view, name, name in floats) for name in names)
        return (
            f"select {', '.join(f'{cell} as c{at}' for at, cell in enumerate(cells))}, {side} as side from {view.name}"
        )

    return f"({rows(old, -1)} union all {rows(new, 1)}) as sides"


def _text(engine: "ClusterEngine", view: View, name: str, as_float: bool = False) -> str:
    at = [each.name for each in view.columns].index(name)
    column, value, spelling = view.columns[at], engine.quoted(name), engine.spelling
    if as_float and column.kind in (*_FLOATS, Kind.INTEGER, Kind.DECIMAL) and not column.is_array:
        # The offset keeps amounts of whole cents away from the edges.
        number = f"cast({value} as double)"
        cents = f"cast(case when abs({number}) < 1e13 then floor({number} * 100 + 0.371) else 0 end as bigint)"
        digits = f"{spelling.to_nine_digits(value)} || ' ' || cast({cents} as {spelling.text})"
        return f"case when {value} is not null then {digits} end"
    text = spelling.as_text(value, view.types[at][1])
    is_decimal = column.kind is Kind.DECIMAL and not column.is_array
    return f"regexp_replace({text}, '[.]0*$|([.][0-9]*[1-9])0+$', '$1')" if is_decimal else text
