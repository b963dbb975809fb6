"""The audit log."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from changesets.access.actor import Actor
from changesets.access.rights import is_site_admin
from changesets.models import AuditEvent, Environment
from changesets.queries.admin import administered
from changesets.storage.matching import equal, holding
from changesets.storage.text import storable

COLUMNS = ("id", "at", "actor", "via", "action", "environment", "change_set", "detail")
# What a spreadsheet takes for the start of a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
# What the page puts around and between values.
_PUNCTUATION = ",:·→…"


def events(
    actor: Actor,
    environment: str = "",
    account: str = "",
    action: str = "",
    change_set: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    text: str = "",
) -> QuerySet[AuditEvent]:
    """Latest first, of the environments that the actor is an admin of. Case never matters.

    `account` is who acted, the way they came (`server`, `token`), or the account acted on. `action` may be any part of
    one. Each word of `text` must be somewhere in the event.
    """
    names = Environment.objects.filter(pk__in=administered(actor)).values("name")
    found = AuditEvent.objects.all() if is_site_admin(actor) else AuditEvent.objects.filter(environment__in=names)
    if environment:
        found = found.filter(equal("environment", environment))
    if account:
        by_any_token = Q(via__istartswith=f"{storable(account)}:")
        places = ("actor", "via", "detail__account", "detail__user")
        found = found.filter(reduce(or_, (equal(each, account) for each in places), by_any_token))
    if change_set:
        found = found.filter(change_set=storable(change_set))
    found = found.filter(*(holding("action", word) for word in action.split()))
    found = found.alias(detail_text=Cast("detail", TextField()), at_text=Cast("at", TextField()))
    found = found.filter(*(_anywhere(bare) for word in text.split() if (bare := word.strip(_PUNCTUATION))))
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


def _anywhere(word: str) -> Q:
    places = ("actor", "via", "action", "environment", "change_set", "at_text", "detail_text")
    # As JSON spells it: SQLite keeps what is not ASCII escaped, and the page calls an empty value none.
    cases = {word, word.lower(), word.upper(), word.capitalize()}
    spellings = {json.dumps(each, ensure_ascii=escaped)[1:-1] for each in cases for escaped in (True, False)}
    if word.lower() == "none":
        spellings |= {f'"{side}": {empty}' for side in ("from", "to") for empty in ("null", '""', "[]")}
    tests = [holding(each, word) for each in places] + [holding("detail_text", each) for each in spellings - cases]
    return reduce(or_, tests)


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    texts = (f"'{text}" if text.startswith(_FORMULA) else text for text in map(str, cells))
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(texts)
    return line.getvalue()
