"""What every write is made of: the lock, and the audit event in the same transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import change_sets_in_full
from changesets.errors import NotFound
from changesets.models import AuditEvent, ChangeSet, Environment
from changesets.storage.text import storable_json

# Where `update` keeps a change set's facts as they were, until the audit event that tells of the update.
_BEFORE = "facts_before"


@contextmanager
def locked(environment_id: int) -> Iterator[Environment]:
    """A transaction that is alone in its environment. On SQLite every transaction is alone from its start."""
    with transaction.atomic():
        environment = Environment.objects.select_for_update(no_key=True).filter(pk=environment_id).first()
        if environment is None:
            raise NotFound("There is no environment of that name.")
        yield environment


@contextmanager
def locked_change_set(change_set: ChangeSet) -> Iterator[ChangeSet]:
    """The change set as it is once the lock is held."""
    with locked(change_set.environment_id):
        yield change_sets_in_full().get(pk=change_set.pk)


@contextmanager
def locked_everywhere() -> Iterator[None]:
    """For a change to people or groups, which may move results and approvals in any environment."""
    with transaction.atomic():
        list(Environment.objects.select_for_update(no_key=True).order_by("pk"))
        yield
        Environment.objects.update(inputs_moved=True)


def mark_moved(environment: Environment) -> None:
    Environment.objects.filter(pk=environment.pk).update(inputs_moved=True)


def audit(actor: Actor, action: str, subject: ChangeSet | Environment | None = None, /, **detail: object) -> None:
    assert connection.in_atomic_block, "An audit event belongs in the transaction of its action."
    change_set = subject if isinstance(subject, ChangeSet) else None
    environment = subject.environment if isinstance(subject, ChangeSet) else subject
    if change_set:
        detail = {"revision": change_set.revision.number} | detail
        if (before := vars(change_set).pop(_BEFORE, None)) and (changes := changed(before, _facts(change_set))):
            detail["changes"] = changes
    if detail.get("changes") == {}:
        del detail["changes"]
    AuditEvent.objects.create(
        actor=actor.user.username if actor.user else "",
        via=actor.via,
        action=action,
        environment=environment.name if environment else "",
        change_set=change_set.pk if change_set else "",
        detail=storable_json(detail),
    )


def changed(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, object]:
    """For an event's `changes`. What a removal took away goes in its `removed`. Neither may hold a secret."""
    return {name: {"from": before.get(name), "to": now} for name, now in after.items() if before.get(name) != now}


def update(change_set: ChangeSet, **columns: object) -> None:
    """The next audit event of the change set records from and to."""
    vars(change_set).setdefault(_BEFORE, _facts(change_set))
    columns["updated_at"] = timezone.now()
    for name, value in columns.items():
        setattr(change_set, name, value)
    change_set.save(update_fields=list(columns))


def _facts(change_set: ChangeSet) -> dict[str, object]:
    revision, submitter = change_set.current, change_set.submitter
    return {name: getattr(change_set, name) for name in ("state", "title", "description", "branch_missing")} | {
        "revision": revision and revision.number,
        "head": revision and revision.head,
        "submitter": submitter and submitter.username,
    }
