"""A run as a leased row, and what is known of the planes and workers that do the runs."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from gates.common.serial import from_json
from gates.plane.job import PlaneInfo

# Planes and workers report every few seconds.
SILENCE = timedelta(seconds=20)


class Outcome(models.TextChoices):
    """A verdict in one word, for lists and filters. It decides nothing."""

    RUNNING = "running"
    PASSED = "passed"
    # Allowed, though there were no gates or some did not run.
    UNCHECKED = "unchecked"
    FAILED = "failed"
    # By impact, the policy, a conflict or a missing branch.
    BLOCKED = "blocked"
    UNREADABLE = "unreadable"
    COULD_NOT_RUN = "could_not_run", "Could not run"


class Run(models.Model):
    """One judgement. Messages only wake a worker: this row says what is to be done, and who has it until when."""

    class Stage(models.TextChoices):
        QUEUED = "queued"
        ON_WORKER = "on_worker"
        ON_PLANE = "on_plane"
        DONE = "done"
        SUPERSEDED = "superseded"

    class Priority(models.IntegerChoices):
        AWAITED = 0
        STALE = 1
        ADVICE = 2

    UNDER_WAY = (Stage.QUEUED, Stage.ON_WORKER, Stage.ON_PLANE)

    environment = models.CharField(max_length=64)
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.QUEUED)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.AWAITED)
    attempt = models.PositiveSmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    # What was judged, set when a worker takes the run. A result counts only while these hold.
    inputs = models.JSONField(null=True)
    tree = models.CharField(max_length=64, blank=True)
    # JSON as text: PostgreSQL's own type reorders keys.
    report = models.TextField(blank=True)
    # The report's verdict and states, so that a list need not load it.
    summary = models.JSONField(null=True)
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.RUNNING)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # From when a worker may look for examples, once the run is done. None when they are in the report.
    examples_due = models.DateTimeField(null=True, default=timezone.now)
    # A digest of what it asked the plane.
    question = models.CharField(max_length=64, blank=True, default="")
    # Where it took an earlier answer of the plane: when the run that got that answer began.
    data_read_at = models.DateTimeField(null=True)
    # `report` is empty since then. `summary` still has the verdict.
    report_removed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["stage", "priority", "id"], name="run_queue")]

    def __str__(self) -> str:
        return f"run {self.pk}"


class PlaneRecord(models.Model):
    """What an environment's plane last announced."""

    environment = models.CharField(max_length=64, unique=True)
    announced = models.JSONField(null=True)
    fingerprint = models.CharField(max_length=128)
    # Why a plane file that the workers run themselves does not load.
    fault = models.TextField(blank=True)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"plane of {self.environment}"

    @property
    def info(self) -> PlaneInfo | None:
        return from_json(PlaneInfo, self.announced) if self.announced else None

    @property
    def is_alive(self) -> bool:
        return not self.fault and timezone.now() - self.seen_at < SILENCE


class WorkerRecord(models.Model):
    name = models.CharField(max_length=255, unique=True)
    release = models.CharField(max_length=32)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at < SILENCE
