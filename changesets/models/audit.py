"""The record of every action. The database itself refuses to change a row of it."""

from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from changesets.errors import Refused

NEVER_EDITED = "An audit event is never edited or deleted."


class AuditEvents(models.QuerySet["AuditEvent"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise Refused(NEVER_EDITED)

    def delete(self) -> NoReturn:
        raise Refused(NEVER_EDITED)


class AuditEvent(models.Model):
    """It holds names and no keys, so that it outlives what it tells of."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    # An account's name. Empty for the server itself, and for `rl admin`.
    actor = models.CharField(max_length=150, blank=True)
    # browser, token:PREFIX, operator or server.
    via = models.CharField(max_length=32)
    # Such as `change_set.approved`.
    action = models.CharField(max_length=64)
    environment = models.CharField(max_length=64, blank=True)
    change_set = models.CharField(max_length=29, blank=True, db_index=True)
    detail = models.JSONField(default=dict)

    objects = AuditEvents.as_manager()

    def __str__(self) -> str:
        return f"{self.action} by {self.actor or self.via}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk is not None:
            raise Refused(NEVER_EDITED)
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Refused(NEVER_EDITED)
