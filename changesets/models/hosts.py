"""An environment's git host, its pull requests, and what the host has been told of them."""

from django.contrib.auth.models import Group, User
from django.db import models
from django.utils import timezone

from changesets.models.environment import Environment


class GitHosts(models.QuerySet["GitHost"]):
    def in_use(self) -> "GitHosts":
        return self.filter(removed_at=None)

    def retire(self) -> None:
        """In place of deleting one: a worker first takes its green statuses back, which needs the token."""
        self.try_now()
        self.in_use().update(removed_at=timezone.now())

    def try_now(self) -> None:
        """After a change of settings, which may have mended what failed."""
        self.update(next_listing_at=timezone.now(), paused_until=None, limited_until=None, failures=0)
        for told in (CommitStatus, PullRequest):
            told.objects.filter(host__in=self).exclude(error="").update(retry_at=None)


class GitHost(models.Model):
    """`kind`, `url` and `project` never change. For another project, retire this row and add one."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="hosts")
    kind = models.CharField(max_length=16)
    url = models.TextField()
    project = models.TextField()
    # Never shown or logged.
    token = models.TextField()
    # The comment shows what this group may see. None: states and fixed sentences alone.
    comment_group = models.ForeignKey(Group, models.SET_NULL, null=True, related_name="+")
    removed_at = models.DateTimeField(null=True)

    next_listing_at = models.DateTimeField(default=timezone.now)
    # Listings are numbered as they start, so that a slow one is not stored over a later one.
    listings_started = models.PositiveBigIntegerField(default=0)
    listing_stored = models.PositiveBigIntegerField(default=0)
    listed_at = models.DateTimeField(null=True)
    listing_error = models.TextField(blank=True)

    # The one worker that may write to the project now.
    held_by = models.CharField(max_length=32, blank=True)
    held_until = models.DateTimeField(null=True)
    # Why nothing can be written to the host, how often in a row, and when that is tried again.
    delivery_error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    paused_until = models.DateTimeField(null=True)
    # The host's rate limit, before which it is asked nothing at all.
    limited_until = models.DateTimeField(null=True)

    objects = GitHosts.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["environment"], condition=models.Q(removed_at=None), name="one_host_for_an_environment"
            )
        ]

    def __str__(self) -> str:
        return f"{self.project} at {self.url}"

    @property
    def is_limited(self) -> bool:
        return self.limited_until is not None and self.limited_until > timezone.now()

    @property
    def error(self) -> str:
        if self.is_limited:
            return f"The git host's rate limit is reached, until {self.limited_until:%H:%M} UTC."
        return self.listing_error or self.delivery_error


class HostLogin(models.Model):
    """An account's name on the git hosts. Change it inside `locked_everywhere`, so that pull requests follow."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="host_login")
    # In lower case: no host tells logins apart by case.
    login = models.CharField(max_length=255, unique=True)

    def __str__(self) -> str:
        return self.login


class Delivery(models.Model):
    """One thing that is written to the host."""

    # Of what the host is known to have. Empty while that is not known, as during a write.
    digest = models.CharField(max_length=64, blank=True)
    # Why the host would not take it, a digest of what it would not take, and when that is tried again.
    error = models.TextField(blank=True)
    refused = models.CharField(max_length=64, blank=True)
    retry_at = models.DateTimeField(null=True)
    # When a write last ended with no clear answer. It may yet land on top of later ones, so those are repeated.
    doubted_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class PullRequest(Delivery):
    """As last read from the host. What is delivered for it is the comment."""

    host = models.ForeignKey(GitHost, models.CASCADE, related_name="pull_requests")
    number = models.PositiveBigIntegerField()
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    # Its author's, in lower case.
    login = models.TextField(blank=True)
    # open, closed or merged.
    state = models.CharField(max_length=8)
    draft = models.BooleanField(default=False)
    head = models.CharField(max_length=64, blank=True, db_index=True)
    branch = models.TextField()
    from_fork = models.BooleanField(default=False)
    # Where the environment's repository has its head.
    ref = models.TextField()
    target = models.TextField()
    merge_commit = models.CharField(max_length=64, blank=True)
    url = models.TextField(blank=True)
    # Where the host keeps its statuses, if not on the commit. In a new place they must be set again.
    statuses_in = models.TextField(blank=True)

    change_set = models.ForeignKey("ChangeSet", models.SET_NULL, null=True, related_name="pull_requests")
    # That change set was made for it, and so belongs to whoever has its author's login.
    proposed = models.BooleanField(default=False)
    # That change set was closed on its account, and is reopened when the cause is gone.
    closed_it = models.BooleanField(default=False)
    # It is no longer open into the environment's branch, and the change set has followed that.
    ended = models.BooleanField(default=False)
    # Its merge put its head itself into the branch's history, so that commit can never bring anything again.
    in_target = models.BooleanField(default=False)
    # It has ended, the host has been told, and nothing is left to do.
    settled = models.BooleanField(default=False)
    comment_id = models.PositiveBigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "number"], name="one_pull_request_for_a_number")]

    def __str__(self) -> str:
        return f"pull request {self.number}"

    @property
    def is_followed(self) -> bool:
        return self.state == "open" and self.host.removed_at is None and self.target == self.host.environment.branch


class CommitStatus(Delivery):
    """A status belongs to the commit, and so to each pull request that has or will have that head."""

    host = models.ForeignKey(GitHost, models.CASCADE, related_name="statuses")
    commit = models.CharField(max_length=64, db_index=True)
    context = models.CharField(max_length=32)
    # Of the pull request that it was last written for.
    number = models.PositiveBigIntegerField()
    # The last that was written, or tried.
    state = models.CharField(max_length=8, blank=True)
    writes = models.PositiveIntegerField(default=0)
    # The commit is no open pull request's head, and the host has been told all.
    settled = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "commit", "context"], name="one_status_for_a_commit")]
        indexes = [models.Index(fields=["host", "settled"], name="statuses_to_watch")]

    def __str__(self) -> str:
        return f"{self.context} of {self.commit}"
