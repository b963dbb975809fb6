"""Two results as multisets of rows, with columns paired by name."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.compare.canonical import Values, canonical
from gates.plane.engines.interface import Result

_DIGEST_DIGITS = 32
# A result's cells in canonical spelling, by column name.
Cells = Mapping[str, pa.Array]


@dataclass(frozen=True)
class ResultDiff:
    only_left: int
    only_right: int
    differing_columns: tuple[str, ...]
    digests: tuple[str, str]
    # The columns that match only at the scale that an engine rounds to, each with that scale.
    rounded: tuple[tuple[str, int], ...] = ()

    @property
    def matched(self) -> bool:
        return self.digests[0] == self.digests[1]


def fresh_key() -> bytes:
    """Without a secret key, a one-row result could be guessed and then confirmed by its digest."""
    return secrets.token_bytes(32)


def compare(left: Result, right: Result, key: bytes) -> ResultDiff:
    """A column that one side lacks is a difference."""
    ours, theirs = _cells(left, right)
    rows = _rows(ours, left.rows.num_rows), _rows(theirs, right.rows.num_rows)
    digests = _digest(key, left, rows[0]), _digest(key, right, rows[1])
    if digests[0] == digests[1]:
        return ResultDiff(0, 0, (), digests)
    differing = _differing(ours, theirs)
    names = dict.fromkeys(column.name for column in (*left.columns, *right.columns))
    listed = tuple(name for name in names if name in differing or name not in ours)
    return ResultDiff(_surplus(*rows), _surplus(*rows[::-1]), listed, digests)


def movement(before: Result, after: Result) -> tuple[int, int, tuple[str, ...]]:
    """Rows only before, rows only after, and the columns that changed."""
    if before.columns == after.columns and before.rows.equals(after.rows):
        return 0, 0, ()
    compared = compare(before, after, fresh_key())
    same_count = before.rows.num_rows == after.rows.num_rows
    columns = compared.differing_columns if same_count else changed_columns(before, after)
    return compared.only_left, compared.only_right, columns


def changed_columns(before: Result, after: Result) -> tuple[str, ...]:
    """Where rows came or went, a column changed only if the shorter side has a value that the longer lacks."""
    short, long = _cells(*sorted((before, after), key=lambda result: result.rows.num_rows))
    return tuple(
        column.name
        for column in after.columns
        if column.name in short and _surplus(short[column.name], long[column.name])
    )


def _cells(left: Result, right: Result) -> tuple[Cells, Cells]:
    lefts, rights = _values(left), _values(right)
    pairs = {name: canonical(lefts[name], rights[name]) for name in sorted(lefts.keys() & rights.keys())}
    return {name: _framed(one) for name, (one, _) in pairs.items()}, {
        name: _framed(other) for name, (_, other) in pairs.items()
    }


def _values(result: Result) -> dict[str, Values]:
    return {
        column.name: Values(texts.combine_chunks(), column.kind, column.is_array, column.common_type)
        for column, texts in zip(result.columns, result.rows.columns, strict=True)
    }


def _framed(texts: pa.Array) -> pa.Array:
    """NULL becomes a byte that no UTF-8 text holds."""
    return texts.cast(pa.binary()).fill_null(b"\xfe")


def _rows(cells: Cells, count: int) -> pa.Array:
    """One value for each row, sorted. Its cells end in another byte that no text holds."""
    if not cells:
        return pa.repeat(pa.scalar(b"", pa.binary()), count)
    return pc.binary_join_element_wise(*cells.values(), b"", b"\xff").sort()


def _digest(key: bytes, result: Result, rows: pa.Array) -> str:
    names = sorted(column.name for column in result.columns)
    digest = hmac.new(key, ascii((names, len(rows))).encode(), hashlib.sha256)
    if len(rows) and (data := rows.buffers()[2]) is not None:
        digest.update(memoryview(data)[: pc.sum(pc.binary_length(rows)).as_py()])
    return digest.hexdigest()[:_DIGEST_DIGITS]


def _surplus(these: pa.Array, those: pa.Array) -> int:
    """How many of these are left when each of those takes away one equal to it."""
    ours, theirs = these.value_counts(), those.value_counts()
    places = pc.index_in(ours.field("values"), theirs.field("values"))
    left = pc.subtract(ours.field("counts"), theirs.field("counts").take(places).fill_null(0))
    return int(pc.sum(pc.max_element_wise(left, 0)).as_py() or 0)


def _differing(ours: Cells, theirs: Cells) -> set[str]:
    def agree(names: Sequence[str]) -> bool:
        one, other = (_rows({name: cells[name] for name in names}, 0) for cells in (ours, theirs))
        return bool(one.equals(other))

    alike = [name for name in ours if agree([name])]
    if agree(alike):
        return ours.keys() - alike
    # These hold the same values, but in other rows, as when ties are numbered.
    moved = [name for name in alike if agree([other for other in alike if other != name])]
    return ours.keys() - alike | set(moved or alike)
