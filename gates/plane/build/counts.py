"""How a model's rows moved with the change, in counts. Rows that have a key are paired by it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.compare import results
from gates.plane.compare.cells import cell_moves, without_zeros
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import NUMBERS, Kind, Result
from gates.plane.failure import Failure
from gates.plane.run import tables
from gates.project.model import Seed
from gates.project.seeds import read_seed
from gates.report.evidence import BeforeAfter, ColumnMoves


def count_moves(
    counts: BeforeAfter, old: Result, new: Result, unsteady: Collection[str], comparer: Comparer
) -> BeforeAfter:
    """On the columns that both sides have: that one came or went is known without running."""
    shared = [name for name in new.rows.column_names if name in old.rows.column_names and name not in unsteady]
    if counts.key and set(counts.key) <= set(new.rows.column_names):
        counts = replace(counts, repeated_keys=_repeated(new, counts.key))
    if not counts.key or not set(counts.key) <= set(shared):
        return _as_multisets(replace(counts, key=()), old, new, shared, comparer)
    values = [name for name in shared if name not in counts.key]
    keys = new.rows.select(counts.key)
    is_unique = not counts.repeated_keys and not any(column.null_count for column in keys.columns)
    # Most edits leave each row in its place.
    in_place = is_unique and keys.equals(old.rows.select(counts.key))
    pairs = None if in_place else _pairs(old, new, counts.key, values)
    kinds = [{column.name: column for column in side.columns} for side in (old, new)]
    paired, columns, anything = len(pairs[0]) if pairs else new.rows.num_rows, {}, None
    for name in values:
        before, after = old.rows[name], new.rows[name]
        before, after = (before.take(pairs[0]), after.take(pairs[1])) if pairs else (before, after)
        if before.equals(after):
            continue
        moves = cell_moves(before, after, kinds[0][name], kinds[1][name])
        if _count(moves[0]):
            columns[name] = ColumnMoves(*map(_count, moves))
            anything = moves[0] if anything is None else pc.or_(anything, moves[0])
    added, removed = new.rows.num_rows - paired, old.rows.num_rows - paired
    changed = 0 if anything is None else _count(anything)
    counts = replace(counts, rows_added=added, rows_removed=removed, rows_changed=changed, columns=columns)
    return replace(counts, only_before=removed + changed, only_after=added + changed, differing_columns=tuple(columns))


def seed_moves(name: str, old: Seed, new: Seed) -> BeforeAfter:
    """From the two files, on the columns that both have."""
    (old_names, old_rows), (new_names, new_rows) = read_seed(old), read_seed(new)
    shared = [name for name in new_names if name in old_names]
    was, now = (
        Counter(tuple(row[at] for at in map(names.index, shared)) for row in rows)
        for names, rows in ((old_names, old_rows), (new_names, new_rows))
    )
    removed, added = (was - now).total(), (now - was).total()
    counts = BeforeAfter(name, len(old_rows), len(new_rows), removed, added, whole=True)
    return replace(counts, rows_added=added, rows_removed=removed, rows_changed=0)


def began_to_repeat(old: Result, new: Result) -> str | None:
    """A column that told the old rows apart, and whose values now come more than once."""
    if new.rows.num_rows <= old.rows.num_rows or old.rows.num_rows < 2:
        return None
    shared = (name for name in new.rows.column_names if name in old.rows.column_names)
    unique = (name for name in shared if pc.count_distinct(old.rows[name]).as_py() == old.rows.num_rows)
    return next((name for name in unique if _repeated(new, (name,))), None)


def _as_multisets(counts: BeforeAfter, old: Result, new: Result, shared: list[str], comparer: Comparer) -> BeforeAfter:
    if not shared:
        return counts
    moved = comparer.attempt(results.movement, tables.only(old, shared), tables.only(new, shared))
    if isinstance(moved, Failure):
        return counts
    removed, added, columns = moved
    counts = replace(counts, rows_added=added, rows_removed=removed, rows_changed=0)
    return replace(counts, only_before=removed, only_after=added, differing_columns=columns)


def _count(flags: pa.ChunkedArray) -> int:
    return int(pc.sum(flags).as_py() or 0)


def _repeated(result: Result, key: Sequence[str]) -> int:
    """As in a `unique` test, a key with a NULL in it repeats nothing."""
    rows = result.rows.select(key).drop_null()
    texts = rows.column(0) if len(key) == 1 else _one_text(rows)
    return _count(pc.greater(texts.value_counts().field("counts"), 1))


def _one_text(rows: pa.Table) -> pa.Array:
    """Each cell has its length in front, so that no two rows give one text."""
    cells = []
    for column in (each.combine_chunks().cast(pa.string()) for each in rows.columns):
        cells += [pc.binary_length(column).cast(pa.string()).fill_null("-"), column.fill_null("")]
    return pc.binary_join_element_wise(*cells, ":")


def _pairs(old: Result, new: Result, key: Sequence[str], values: Sequence[str]) -> tuple[pa.Array, pa.Array]:
    """The places of the rows that pair, on each side."""
    places = pc.index_in(_keys(new, key, values), _keys(old, key, values))
    return places.drop_null(), pc.indices_nonzero(places.is_valid())


def _keys(result: Result, key: Sequence[str], values: Sequence[str]) -> pa.Array:
    """Each row's key as one text. Rows that share one are numbered by their values."""
    fractions = {each.name for each in result.columns if each.kind in NUMBERS - {Kind.INTEGER} and not each.is_array}
    # 7 and 7.00 are one key.
    parts = [without_zeros(result.rows[name]) if name in fractions else result.rows[name] for name in key]
    keys = _one_text(pa.table(parts, names=list(key)))
    if pc.count_distinct(keys).as_py() == len(keys):
        return keys
    rows = pa.table([keys, *(result.rows[name] for name in values)], names=list(map(str, range(len(values) + 1))))
    order = pc.sort_indices(rows, [(name, "ascending") for name in rows.column_names])
    ordered = keys.take(order)
    places = pc.subtract(pc.rank(ordered, tiebreaker="first"), pc.rank(ordered, tiebreaker="min"))
    numbered = pc.binary_join_element_wise(places.cast(pa.string()), ordered, "#")
    return pc.if_else(pc.equal(places, 0), ordered, numbered).take(pc.sort_indices(order))
