"""A unit test's rows as SQL. dbt asks the warehouse for their types; here the engine takes them from the real input."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from gates.profiles.profile import Profile
from gates.project.names import quote

Rows = Sequence[Mapping[str, Any]]


class Fixtures(Protocol):
    def given(self, rows: Rows, relation: str) -> str:
        """Every column of the relation, in its order and with its types; NULL where a row names no value."""

    def expected(self, rows: Rows, actual: str) -> str:
        """The columns that the rows name, with the types that they have in `actual`."""

    def compared(self, columns: Sequence[str], table: str) -> str:
        """The rows of a table in a form that EXCEPT ALL takes."""


def fixtures_for(profile: Profile) -> Fixtures | None:
    return _Casts() if profile.dbt.fixtures == "casts" else _Records() if profile.dbt.fixtures else None


def columns_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


class _Casts:
    """DuckDB. Like dbt's `try_cast` there, a value that does not fit its column becomes NULL."""

    def given(self, rows: Rows, relation: str) -> str:
        selects = (
            f"select typed.*{f' replace ({self._cells(row)})' if row else ''} {_null_row(relation)}" for row in rows
        )
        return "\nunion all\n".join(selects) or f"select * from {relation} where false"

    def expected(self, rows: Rows, actual: str) -> str:
        return "\nunion all\n".join(f"select {self._cells(row)} {_null_row(actual)}" for row in rows)

    def compared(self, columns: Sequence[str], table: str) -> str:
        return f"select {_of(table, columns)} from {table}"

    def _cells(self, row: Mapping[str, Any]) -> str:
        cells = ((quote(name), self._literal(value)) for name, value in row.items())
        return ", ".join(f"try(cast_to_type({value}, typed.{name})) as {name}" for name, value in cells)

    def _literal(self, value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(self._literal, value))}]"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{_string(str(key))}: {self._literal(each)}" for key, each in value.items()) + "}"
        return _string(value) if isinstance(value, str) else json.dumps(value)


class _Records:
    """PostgreSQL, which reads text as whatever type is wanted of it."""

    def given(self, rows: Rows, relation: str) -> str:
        fields = (", ".join(f"{json.dumps(name)}: {_as_field(value)}" for name, value in row.items()) for row in rows)
        records = "[" + ", ".join(f"{{{each}}}" for each in fields) + "]"
        # The function passes over a name that the table lacks, which dbt refuses.
        named = "".join(f" and typed.{quote(name)} is null" for name in columns_of(rows))
        return (
            f"select given.* from (select 1 as one) as one left join {relation} as typed on false\n"
            f"cross join json_populate_recordset(typed, {_string(records)}) as given where true{named}"
        )

    def expected(self, rows: Rows, actual: str) -> str:
        texts = ([_as_text(value) for value in row.values()] for row in rows)
        selects = ("select " + ", ".join("null" if each is None else _string(each) for each in row) for row in texts)
        return "\nunion all\n".join((f"select {_of(actual, columns_of(rows))} from {actual} where false", *selects))

    def compared(self, columns: Sequence[str], table: str) -> str:
        # Not every type can be compared, `json` for one.
        cells = ", ".join(f"to_jsonb({table}.{quote(name)}) as {quote(name)}" for name in columns)
        return f"select {cells} from {table}"


def _null_row(relation: str) -> str:
    return f"from (select 1 as one) as one left join (select * from {relation} where false) as typed on true"


def _of(table: str, columns: Sequence[str]) -> str:
    return ", ".join(f"{table}.{quote(name)}" for name in columns)


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _as_text(value: object) -> str | None:
    """`4.0` suits an integer column, as it does in a cast."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _as_field(value: object) -> str:
    """As JSON. A document that is written as text goes in as itself, or a JSON column would hold a string."""
    text = _as_text(value)
    with suppress(ValueError):
        if text and isinstance(json.loads(text), dict | list):
            return text
    return json.dumps(text)
