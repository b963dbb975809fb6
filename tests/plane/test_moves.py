"""The counts of before and after, held against DuckDB running the conditions that a cluster gets."""

import random
from collections import Counter

import duckdb
import pyarrow as pa
import pytest

from gates.plane.build.counts import count_moves
from gates.plane.compare.cells import move_conditions
from gates.plane.engines.interface import Kind, Result, ResultColumn
from gates.report.evidence import BeforeAfter, ColumnMoves

TEXTS = {
    Kind.INTEGER: ["0", "-1", "7", "9007199254740992", "9007199254740993"],
    Kind.DECIMAL: ["0.00", "0", "7", "7.0", "7.50", "7.5", "-1.25", "70", "NaN", "0.10000000000000000001", "0.1"],
    Kind.DOUBLE: [
        "0.0",
        "-0.0",
        "7.0",
        "7.0000000001",
        "7.1",
        "1e+13",
        "10000000000001.0",
        "inf",
        "-inf",
        "nan",
        "NaN",
    ],
    Kind.REAL: ["7.0", "7.00001", "7.1", "Infinity"],
    Kind.MOMENT: ["2024-01-01", "2024-01-02", "2024-01-01 10:00:00"],
    Kind.TEXT: ["", "a", "A", "7", "7.0"],
}


def side(keys, cells, kind, key_kind=Kind.INTEGER):
    columns = ResultColumn("id", key_kind, False, "", ""), ResultColumn("x", kind, False, "", "")
    return Result(columns, pa.table({"id": pa.array(keys, pa.string()), "x": pa.array(cells, pa.string())}))


def counted(old, new):
    return count_moves(BeforeAfter("m", key=("id",)), old, new, (), None)


@pytest.mark.parametrize("now", TEXTS)
@pytest.mark.parametrize("was", TEXTS)
def test_every_pair_of_values_moves_as_it_does_in_sql(was, now):
    pairs = [(a, b) for a in (*TEXTS[was], None) for b in (*TEXTS[now], None)]
    keys, order = [str(n) for n in range(len(pairs))], random.Random(0).sample(range(len(pairs)), len(pairs))
    old = side(keys, [a for a, _ in pairs], was)
    new = side([keys[n] for n in order], [pairs[n][1] for n in order], now)
    are_exact = {was, now} <= {Kind.INTEGER, Kind.DECIMAL}
    cell = r"regexp_replace(x, '\.0*$|(\.\d*[1-9])0+$', '\1')" if are_exact else "x"
    with duckdb.connect() as judge:
        judge.register("one", old.rows).register("other", new.rows)
        asked = ", ".join(f"count(*) filter ({each})" for each in move_conditions("x", old.columns[1], new.columns[1]))
        sides = (f"(select id, {cell} as x from {name})" for name in ("one", "other"))
        expected = judge.execute("select {} from {} a join {} b using (id)".format(asked, *sides)).fetchone()
    counts = counted(old, new)
    assert counts.columns == {"x": ColumnMoves(*expected)}
    assert (counts.rows_added, counts.rows_removed, counts.rows_changed) == (0, 0, expected[0])


@pytest.mark.parametrize("seed", range(30))
def test_rows_that_share_a_key_pair_once_each_in_any_order(seed):
    chance = random.Random(seed)
    old, new = (
        [(chance.choice([None, "1", "2", "3"]), chance.choice([None, "a", "b"])) for _ in range(chance.randrange(8))]
        for _ in "ab"
    )

    def result(rows, shuffled=False):
        rows = chance.sample(rows, len(rows)) if shuffled else rows
        return side([key for key, _ in rows], [cell for _, cell in rows], Kind.TEXT)

    counts = counted(result(old), result(new))
    were, are = (Counter(key for key, _ in rows) for rows in (old, new))
    assert (counts.rows_removed, counts.rows_added) == ((were - are).total(), (are - were).total())
    assert counts.repeated_keys == sum(times > 1 for key, times in are.items() if key)
    assert counted(result(old, True), result(new, True)) == counts
    same = counted(result(old), result(old, True))
    assert (same.only_before, same.only_after) == (0, 0)


def test_a_key_pairs_with_the_same_number_in_another_type():
    counts = counted(
        side(["7", "70"], ["a", "b"], Kind.TEXT), side(["70.00", "7.00"], ["b", "c"], Kind.TEXT, Kind.DECIMAL)
    )
    assert (counts.rows_added, counts.rows_removed, counts.rows_changed) == (0, 0, 1)
