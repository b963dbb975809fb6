"""A change set, its revisions, and what people said of them."""

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone
from ulid import ULID

from changesets.models.environment import Environment
from gates.models import Run


def new_change_set_id() -> str:
    return f"cs_{ULID()}"


class ChangeSet(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        APPROVED = "approved"
        APPLIED = "applied"
        CLOSED = "closed"

    IN_REVIEW = (State.SUBMITTED, State.APPROVED)
    OPEN = (State.DRAFT, *IN_REVIEW)

    id = models.CharField(primary_key=True, max_length=29, default=new_change_set_id)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="change_sets")
    branch = models.CharField(max_length=255)
    branch_missing = models.BooleanField(default=False)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, related_name="change_sets")
    submitter = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    # Null only inside the transaction that makes the change set.
    current = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="current_of")
    applied_commit = models.CharField(max_length=64, blank=True)
    # None for one that was merged on the git host.
    applied_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["-updated_at"], name="change_sets_latest"),
            models.Index(fields=["state", "-updated_at"], name="change_sets_by_state"),
            models.Index(fields=["author", "-updated_at"], name="change_sets_by_author"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["environment", "branch"],
                condition=models.Q(state__in=["draft", "submitted", "approved"]),
                name="one_open_change_set_for_a_branch",
            )
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def revision(self) -> "Revision":
        assert self.current is not None
        return self.current


class Revision(models.Model):
    change_set = models.ForeignKey(ChangeSet, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    head = models.CharField(max_length=64)
    tree = models.CharField(max_length=64)
    subject = models.TextField(blank=True)
    # The environment's tip as known before this head was.
    earlier_tip = models.CharField(max_length=64, blank=True)
    # The latest. Any other run of this revision counts for nothing.
    run = models.OneToOneField(Run, models.PROTECT, related_name="revision")
    # Of the latest run that got so far as to list them.
    items = models.JSONField(default=list)
    # The plane's gates that failed and have not passed since, as their results.
    failures = models.JSONField(default=list)
    # The last verdict that was recorded in the timeline.
    sentence = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["head"], name="revisions_by_head")]
        constraints = [models.UniqueConstraint(fields=["change_set", "number"], name="one_revision_for_a_number")]

    def __str__(self) -> str:
        return f"revision {self.number}"


class Review(models.Model):
    class Kind(models.TextChoices):
        APPROVAL = "approval"
        CHANGES_REQUESTED = "changes_requested"

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    kind = models.CharField(max_length=32, choices=Kind)
    body = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    voided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.kind} by {self.reviewer}"


class Comment(models.Model):
    """On the whole change set, or on a line if it has a path."""

    class Side(models.TextChoices):
        NEW = "new"
        OLD = "old"

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    body = models.TextField()
    path = models.TextField(blank=True)
    line = models.PositiveIntegerField(null=True)
    side = models.CharField(max_length=8, choices=Side, default=Side.NEW)
    # The file's content when the comment was made, to follow the line through later revisions, and the line's text.
    blob = models.CharField(max_length=64, blank=True)
    quoted = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"comment by {self.author}"


class Application(models.Model):
    """An Apply under way. It is saved before the push, so that a crash after the push loses nothing."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="applications")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT)
    commit = models.CharField(max_length=64)
    onto = models.CharField(max_length=64)
    started_at = models.DateTimeField(default=timezone.now)
    # The push ended with no clear answer, so the commit may yet turn up on the branch.
    in_doubt = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"push of {self.commit}"
