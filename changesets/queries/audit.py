"""The audit log."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from django.db.models import QuerySet

from changesets.actor import Actor
from changesets.models import AuditEvent, Environment
from changesets.queries.admin import administered
from changesets.rights import is_site_admin
from changesets.text import storable

COLUMNS = ("id", "at", "actor", "via", "action", "environment", "change_set", "detail")
# What a spreadsheet takes for the start of a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def events(
    actor: Actor,
    environment: str = "",
    account: str = "",
    action: str = "",
    change_set: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEvent]:
    """Latest first, of the environments that the actor is an admin of. `action` may be a prefix, such as `token`."""
    names = Environment.objects.filter(pk__in=administered(actor)).values("name")
    found = AuditEvent.objects.all() if is_site_admin(actor) else AuditEvent.objects.filter(environment__in=names)
    texts = {"environment": environment, "actor": account, "action__startswith": action, "change_set": change_set}
    found = found.filter(**{lookup: storable(value) for lookup, value in texts.items() if value})
    times = {"at__gte": since, "at__lt": until}
    return found.filter(**{lookup: value for lookup, value in times.items() if value}).order_by("-id")


def as_record(event: AuditEvent) -> dict[str, object]:
    return {column: getattr(event, column) for column in COLUMNS} | {"at": event.at.isoformat()}


def as_json(found: QuerySet[AuditEvent]) -> Iterator[str]:
    """One document, in pieces for a streaming response."""
    yield '{"schema_version": 1, "events": ['
    for position, event in enumerate(found.iterator()):
        yield f"{',' if position else ''}\n{json.dumps(as_record(event))}"
    yield "\n]}\n"


def as_csv(found: QuerySet[AuditEvent]) -> Iterator[str]:
    yield _csv_line(COLUMNS)
    for event in found.iterator():
        yield _csv_line((as_record(event) | {"detail": json.dumps(event.detail)}).values())


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    texts = (f"'{text}" if text.startswith(_FORMULA) else text for text in map(str, cells))
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(texts)
    return line.getvalue()
