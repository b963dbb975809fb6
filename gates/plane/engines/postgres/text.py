"""PostgreSQL's text for values: what COPY reads and what a query gives."""

import io
import json
import re
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.csv

from gates.plane.engines.interface import Load

_ARRAY_TOKEN = re.compile(r'[{}]|"(?:[^"\\]|\\.)*"|[^{},"]+', re.DOTALL)
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS_IN_400_YEARS = 146_097
_TICKS_IN_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def array_as_json(literal: str) -> str:
    stack: list[list[Any]] = [[]]
    for token in _ARRAY_TOKEN.findall(literal, literal.index("{")):  # past any bounds: [0:1]={a,b}
        if token == "{":
            stack.append([])
        elif token == "}":
            done = stack.pop()
            stack[-1].append(done)
        elif token[0] == '"':
            stack[-1].append(re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL))
        else:
            stack[-1].append(None if token == "NULL" else token)
    return json.dumps(stack[0][0])


def as_csv(table: Load) -> bytes:
    """Arrow quotes every string and leaves NULL bare, which is how COPY tells them apart."""
    columns = []
    for column, common in zip(table.rows.columns, table.common_types, strict=True):
        if common.endswith("]"):
            typed = not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type))
            values = _texts(column) if typed else [text and json.loads(text) for text in column.to_pylist()]
            column = pa.array([None if value is None else _array_literal(value) for value in values], pa.string())
        elif not _arrow_writes(column):
            column = pa.array(_texts(column), pa.string())
        elif pa.types.is_timestamp(column.type):
            # The session is in UTC, and Arrow would need a time zone database to write a zone.
            plain = pa.timestamp(column.type.unit)
            column = pa.chunked_array([chunk.view(plain) for chunk in column.chunks], plain)
        columns.append(column)
    sink = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, table.rows.column_names), sink, options)
    return sink.getvalue()


def _array_literal(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ",".join(map(_array_literal, value)) + "}"
    return "NULL" if value is None else '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _arrow_writes(column: pa.ChunkedArray) -> bool:
    kind = column.type
    if pa.types.is_date32(kind) or pa.types.is_timestamp(kind):
        days = _ticks_in_day(kind)
        ticks = [tick for tick in _ticks(column) if tick is not None]
        # Arrow spells no year outside 1 to 9999 as PostgreSQL does.
        return not ticks or (min(ticks) // days + _EPOCH >= 1 and max(ticks) // days + _EPOCH <= date.max.toordinal())
    simple = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
    return any(test(kind) for test in (*simple, pa.types.is_string, pa.types.is_large_string, pa.types.is_time))


def _texts(column: pa.ChunkedArray) -> list[Any]:
    """Text for each value, and nested lists of it for arrays."""
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return [_texts(pa.chunked_array([item.values])) if item.is_valid else None for item in column]
    if pa.types.is_date32(kind) or pa.types.is_timestamp(kind):
        return [None if tick is None else _moment(tick, kind) for tick in _ticks(column)]
    return [None if value is None else _text(value) for value in column.to_pylist()]


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, pa.MonthDayNano):
        return f"{value.months} months {value.days} days {value.nanoseconds // 1000} microseconds"
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def _ticks(column: pa.ChunkedArray) -> list[int | None]:
    width = pa.int32() if pa.types.is_date32(column.type) else pa.int64()
    return [tick for chunk in column.chunks for tick in chunk.view(width).to_pylist()]


def _ticks_in_day(kind: pa.DataType) -> int:
    return 1 if pa.types.is_date32(kind) else 86_400 * _TICKS_IN_SECOND[kind.unit]


def _moment(tick: int, kind: pa.DataType) -> str:
    if abs(tick) >= 2 ** (kind.bit_width - 1) - 1:
        return "infinity" if tick > 0 else "-infinity"
    days, rest = divmod(tick, _ticks_in_day(kind))
    # The calendar repeats every 400 years, which brings any day within Python's reach.
    cycles, days = divmod(days, _DAYS_IN_400_YEARS)
    day = date.fromordinal(_EPOCH + days)
    year = day.year + 400 * cycles
    seconds, micros = divmod(rest * 86_400_000_000 // _ticks_in_day(kind), 10**6)
    clock = f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{micros:06}"
    return f"{year if year > 0 else 1 - year:04}-{day.month:02}-{day.day:02} {clock}{'' if year > 0 else ' BC'}"
