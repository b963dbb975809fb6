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

    class Merged(models.TextChoices):
        MERGE_COMMIT = "merge_commit"
        FAST_FORWARD = "fast_forward"
        REWRITTEN = "squash_or_rebase"
        # The commit that brought it also brought changes that no change set has.
        WITH_MORE = "with_more"
        BENEATH = "beneath"
        UNKNOWN = "unknown"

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
    # How it went in, if not by an Apply of its own. These three mean nothing while it is open.
    merged = models.CharField(max_length=16, choices=Merged, blank=True, default="")
    merged_commit = models.CharField(max_length=64, blank=True, default="")
    merged_beneath = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # What was asked for and given when it was applied. None if an earlier release applied it.
    approvals = models.JSONField(null=True)
    # For a fork's branch, where the repository has its head. `branch` then holds a colon, as no branch's name can.
    fork_ref = models.TextField(blank=True, default="")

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
    class Whole(models.TextChoices):
        # For one run.
        ASKED = "asked"
        # Such a run refused it, so every run is one until it passes.
        HELD = "held"

    change_set = models.ForeignKey(ChangeSet, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    head = models.CharField(max_length=64)
    tree = models.CharField(max_length=64)
    subject = models.TextField(blank=True)
    # The environment's tip as known before this head was.
    earlier_tip = models.CharField(max_length=64, blank=True)
    # The latest. Any other run of this revision counts for nothing.
    run = models.OneToOneField(Run, models.PROTECT, related_name="revision")
    # The latest that gave a verdict on the change itself. Once the target branch holds the change, no run can.
    last_judged = models.ForeignKey(Run, models.PROTECT, null=True, related_name="last_judged_of")
    # Of the latest run that got so far as to list them.
    items = models.JSONField(default=list)
    # The plane's gates that failed and have not passed since, as their results.
    failures = models.JSONField(default=list)
    # Why its run uses all the data, whatever the plane file's bound. Empty if it does not.
    whole = models.CharField(max_length=8, choices=Whole, blank=True, default="")
    # The last verdict that was recorded in the timeline.
    sentence = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["head"], name="revisions_by_head")]
        constraints = [models.UniqueConstraint(fields=["change_set", "number"], name="one_revision_for_a_number")]

    def __str__(self) -> str:
        return f"revision {self.number}"


class PlaneAnswer(models.Model):
    """The last that the plane gave for a change set. No page shows it, and it may be dropped at any time."""

    change_set = models.OneToOneField(ChangeSet, models.CASCADE, primary_key=True, related_name="+")
    # The run's, and that of the plane which answered.
    question = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=128)
    # JSON as text, as a run's report is.
    outcomes = models.TextField()
    read_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"answer for {self.pk}"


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
    # For an approval that was carried over: the revision that the reviewer saw, and whether its own has yet to pass.
    carried_from = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    awaits_pass = models.BooleanField(default=False)
    # What was approved, which stays when the revision is judged again. None from an earlier release.
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="approvals")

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
    # The few lines above the quoted one.
    context = models.JSONField(default=list)
    # The first comment of its thread. That one alone says whether the thread is resolved.
    reply_to = models.ForeignKey("self", models.CASCADE, null=True, related_name="replies")
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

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
    # Those that allowed it, for the change set to keep.
    approvals = models.JSONField(null=True)
    # Where the push was refused: what a worker is to merge in its place, when it asked the host, and why that failed.
    pull_request = models.ForeignKey("PullRequest", models.CASCADE, null=True, related_name="applications")
    asked_at = models.DateTimeField(null=True)
    refusal = models.TextField(blank=True, default="")

    def __str__(self) -> str:
        return f"push of {self.commit}"
