"""Part of `benchmarks.speed`: copies the one change set of RL_HOME up to 100 and 10,000, and times pages at each."""

import json
import os
from collections.abc import Sequence
from copy import copy
from datetime import timedelta
from functools import partial

import django
from django.test import Client

from benchmarks.measure import medians, timed

SIZES = (100, 10_000)
STATES = ("draft", "submitted", "approved", "applied", "applied", "closed")


def grow(to: int) -> None:
    """Half of them stay open, and none is the viewer's own, so that half of those wait for their review."""
    from django.contrib.auth.models import User
    from django.db import transaction

    from changesets.models import AuditEvent, ChangeSet
    from changesets.models.review import new_change_set_id

    first = ChangeSet.objects.select_related("current__run").get(branch="edit")
    events = list(AuditEvent.objects.filter(change_set=first.pk))
    other, _ = User.objects.get_or_create(username="another-author")
    with transaction.atomic():
        for number in range(ChangeSet.objects.count(), to):
            change_set, revision, run = copy(first), copy(first.revision), copy(first.revision.run)
            run.pk = revision.pk = change_set.current = None
            run.save()
            change_set.pk, change_set.branch, change_set.state = new_change_set_id(), f"b{number}", STATES[number % 6]
            change_set.author = change_set.submitter = other
            change_set.updated_at -= timedelta(minutes=number)
            change_set.save(force_insert=True)
            revision.change_set, revision.run = change_set, run
            revision.save()
            ChangeSet.objects.filter(pk=change_set.pk).update(current=revision)
            for event in map(copy, events):
                event.pk, event.change_set = None, change_set.pk
                event.save()


def copy_database(size: int) -> str:
    from django.db import connection

    path = f"{connection.settings_dict['NAME']}-{size}"
    with connection.cursor() as cursor:
        cursor.execute("vacuum into %s", [path])
    return path


def measure(client: Client, url: str, databases: Sequence[str]) -> list[tuple[int, float]]:
    """Queries and seconds on each database. They take turns, since a machine's speed drifts."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    counts = {}

    def seconds_on(database: str, _round: int) -> float:
        connection.close()
        connection.settings_dict["NAME"] = database
        connection.ensure_connection()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(url, follow=True).status_code
        if status != 200:
            raise SystemExit(f"{url} answered {status}.")
        counts[database] = len(queries)
        return timed(lambda: client.get(url, follow=True))

    seconds = medians({each: partial(seconds_on, each) for each in databases}, 40)
    return [(counts[each], seconds[each]) for each in databases]


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    django.setup()
    from django.contrib.auth.models import User
    from django.urls import reverse

    from changesets.models import ChangeSet

    pages = {"The list": "/", "A change set": reverse("change_set", args=[ChangeSet.objects.get().pk])}
    client, databases = Client(SERVER_NAME="127.0.0.1"), []
    client.force_login(User.objects.get(username="author"))
    for size in SIZES:
        grow(size)
        databases.append(copy_database(size))
    print(json.dumps({page: measure(client, url, databases) for page, url in pages.items()}))


if __name__ == "__main__":
    main()
