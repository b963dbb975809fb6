"""An environment, and what is uploaded to it."""

import secrets

from django.db import models
from django.utils import timezone

from changesets.repository.address import without_credentials


def new_secret() -> str:
    return secrets.token_hex(32)


class Environment(models.Model):
    """Its row is the lock for every write to its change sets."""

    name = models.CharField(max_length=64, unique=True)
    # May hold a password. Show `repository` instead.
    repository_url = models.TextField()
    branch = models.CharField(max_length=255, default="main")
    # The project's, from the repository's top, which is ".". It follows a move. Empty until it has been found.
    folder = models.TextField(blank=True, default="")
    # A plane that the workers run themselves. Empty: the one that announces itself, if any does.
    plane_file = models.TextField(blank=True)
    required_approvals = models.PositiveSmallIntegerField(default=1)
    allow_self_approval = models.BooleanField(default=False)
    # Over a revision whose own diff is unchanged, as after a rebase.
    keep_approvals = models.BooleanField(default=False)
    metabase_stale_hours = models.PositiveIntegerField(default=24)
    # How long the report of a superseded revision stays. 0 is for ever.
    keep_reports_days = models.PositiveIntegerField(default=0)
    # Signs the git host's calls.
    webhook_secret = models.CharField(max_length=128, default=new_secret)
    created_at = models.DateTimeField(default=timezone.now)

    # The branch as last seen. Empty while it is missing.
    tip = models.CharField(max_length=64, blank=True)
    tip_tree = models.CharField(max_length=64, blank=True)
    synced_at = models.DateTimeField(null=True)
    sync_error = models.TextField(blank=True)
    next_sync_at = models.DateTimeField(default=timezone.now)
    # The tip that `resources` describes. Emptied to have the branch read again.
    scanned_tip = models.CharField(max_length=64, blank=True)
    # The last tip whose project could be read. What was pushed since has yet to be followed to its readers.
    followed_tip = models.CharField(max_length=64, blank=True, default="")
    # Something moved that results depend on, and a worker has yet to look for the stale ones.
    inputs_moved = models.BooleanField(default=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def repository(self) -> str:
        return without_credentials(self.repository_url)


class ArtifactUpload(models.Model):
    """dbt's artifacts, compressed. They belong to a tree, so they serve any commit or merge with the same files."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="artifacts")
    tree = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)
    manifest = models.BinaryField()
    catalog = models.BinaryField(null=True)
    uploaded_at = models.DateTimeField(default=timezone.now)
    # dbt's id of the compile. Empty if the manifest names none, or an earlier release stored it.
    invocation = models.CharField(max_length=64, blank=True, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["environment", "tree"], name="one_upload_for_a_tree")]

    def __str__(self) -> str:
        return f"artifacts of {self.commit}"


class DbtTree(models.Model):
    """A tree that holds a dbt project. Trees with the same `sources` compile alike, so they share their artifacts."""

    tree = models.CharField(max_length=64, primary_key=True)
    # A digest of all its files but those that dbt cannot read.
    sources = models.CharField(max_length=64, db_index=True)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"tree {self.tree}"


class MetabaseUpload(models.Model):
    """The latest snapshot, compressed."""

    environment = models.OneToOneField(Environment, models.CASCADE, related_name="metabase")
    digest = models.CharField(max_length=64)
    content = models.BinaryField()
    taken_at = models.DateTimeField()
    uploaded_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Metabase snapshot of {self.taken_at:%Y-%m-%d}"
