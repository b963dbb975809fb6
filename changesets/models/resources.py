"""What is on an environment's branch, and how it got there."""

from datetime import datetime

from django.db import models
from django.utils import timezone

from changesets.models.environment import Environment
from changesets.models.review import ChangeSet
from gates.models import Outcome, Run


class Resource(models.Model):
    # The kind of a row that stands for a file that does not load.
    BROKEN_FILE = "file"
    WARNINGS = (Outcome.FAILED, Outcome.UNREADABLE, Outcome.COULD_NOT_RUN)
    BLOCKS = "Every change set is blocked, but for one that mends this file."
    BLOCKS_NOTHING = "This is advice: nothing is held up."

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

    # An `inspection.Declaration`. None for an exposure or a broken file.
    declaration = models.JSONField(null=True)
    # The last direct push that left this SQL alone, but changed its declaration or something that it stands on.
    affected_by = models.CharField(max_length=64, blank=True, default="")
    affected_at = models.DateTimeField(null=True)
    # The tip before the pushes that it is judged for: what failed there already is not their doing.
    pushed_onto = models.CharField(max_length=64, blank=True, default="")
    # For a broken file: no change set passes but one that mends it.
    blocks = models.BooleanField(default=False)

    # The rest is set only for a model whose SQL was pushed straight to the branch, or that such a push broke.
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
        return bool(self.outcome) and self.change_set_id is None

    @property
    def pushed_in(self) -> str:
        """The commit that its outcome is owed to."""
        return self.affected_by or self.commit

    @property
    def pushed_at(self) -> datetime:
        return self.affected_at or self.changed_at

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
