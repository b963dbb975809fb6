"""The snapshot file. It knows no project, so one snapshot serves every branch; SQL is bound when impact runs."""

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from gates.errors import PlainError

MAX_BYTES = 128 * 2**20
_REMEDY = "Take a new one with `rl metabase-extract`."


def _in_utc(moment: datetime) -> datetime:
    if not 2000 <= moment.year < 3000:
        raise ValueError
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]
# Database, schema and table, as the warehouse stores them. A part that it has no use for is empty.
TableName = tuple[str, str, str]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Read(Entry):
    table: TableName
    # None for the table as a whole.
    column: str | None = None


class Card(Entry):
    id: int
    name: str
    reads: tuple[Read, ...] = ()
    # A native card's SQL with its tags filled in: with all of its optional clauses, and then with fewer.
    sql: tuple[str, ...] = ()
    # The cards that it is built on.
    cards: tuple[int, ...] = ()
    # Why it may read more than is listed here.
    problem: str | None = None


class Dashboard(Entry):
    id: int
    name: str
    url: str | None = None
    cards: tuple[int, ...] = ()
    # What its filters read.
    reads: tuple[Read, ...] = ()
    meta: dict[str, Any] = {}
    # Why its filters may read more than is listed here.
    problem: str | None = None


class Snapshot(Entry):
    format: Literal["redline-metabase"] = "redline-metabase"
    version: Literal[1] = 1
    taken_at: Moment
    # Every table that Metabase knows in the databases that were read.
    tables: tuple[TableName, ...] = ()
    cards: tuple[Card, ...]
    dashboards: tuple[Dashboard, ...]


@lru_cache(maxsize=2)
def read_snapshot(content: bytes) -> Snapshot:
    """Ours, or Parrant's. Raises `PlainError`: a snapshot that cannot be read must not pass for an empty one."""
    document = _document(content)
    try:
        if "provenance" in document:
            from gates.impact.metabase.parrant import from_parrant

            return from_parrant(document)
        if document.get("format") != "redline-metabase":
            raise PlainError(f"This file is no Metabase snapshot. {_REMEDY}")
        if document.get("version") != 1:
            raise PlainError("The Metabase snapshot is of a version that this release cannot read. Upgrade Redline.")
        return Snapshot.model_validate(document)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))[:80]
        raise PlainError(f"The Metabase snapshot is not valid at `{place}`. {_REMEDY}") from None


def _document(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise PlainError(f"The Metabase snapshot is over the limit of {MAX_BYTES // 2**20} MB.")
    try:
        document = json.loads(content)
        # Half of a surrogate pair loads, and then cannot be stored or printed.
        json.dumps(document, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise PlainError(f"The Metabase snapshot is not JSON, or is cut short. {_REMEDY}") from None
    return document if isinstance(document, dict) else {}
