"""What is on an environment's branch, and how it got there."""

from django.db import models
from django.utils import timezone

from changesets.models.environment import Environment
from changesets.models.review import ChangeSet
from gates.models import Outcome, Run


class Resource(models.Model):
    # The kind of a row that stands for a file that does not load.
    BROKEN_FILE = "file"
    WARNINGS = (Outcome.FAILED, Outcome.UNREADABLE, Outcome.COULD_NOT_RUN)

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="resources")
    name = models.TextField()
    kind = models.CharField(max_length=32)
    file = models.TextField()
    digest = models.CharField(max_length=128, blank=True)
    # For dbt, of the files that it is compiled from.
    source_digest = models.CharField(max_length=64, blank=True)
    # The tables and models that take a grant to see it.
    stands_on = models.JSONField(default=list)
    owners = models.JSONField(default=list)
    engines = models.JSONField(null=True)
    # The tip at which this SQL was first seen.
    commit = models.CharField(max_length=64)
    changed_at = models.DateTimeField(default=timezone.now)
    # The applied change set that its SQL came from.
    change_set = models.ForeignKey(ChangeSet, models.PROTECT, null=True, related_name="resources")

    # The rest is set only for an asset or view whose SQL was pushed straight to the branch.
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    # The run that gave the outcome, and the one under way. Several resources may share one.
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="judged_resources")
    next_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="waiting_resources")

    class Meta:
        ordering = ["name", "kind"]
        indexes = [models.Index(fields=["outcome", "environment"], name="resources_by_outcome")]
        constraints = [models.UniqueConstraint(fields=["environment", "name", "kind"], name="one_resource")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_direct(self) -> bool:
        return bool(self.outcome)

    @property
    def is_warning(self) -> bool:
        return self.outcome in self.WARNINGS


class ReviewedSql(models.Model):
    """SQL that an applied change set brought, kept until the branch is next scanned."""

    change_set = models.ForeignKey(ChangeSet, models.CASCADE, related_name="+")
    name = models.TextField()
    digest = models.CharField(max_length=128, blank=True)

    def __str__(self) -> str:
        return self.name
