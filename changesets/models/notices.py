"""Where notices go, and the outbox."""

from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from changesets.models.environment import Environment, new_secret


class Topic(models.TextChoices):
    REVIEW_REQUESTED = "review_requested", "Review requested"
    VERDICT_CHANGED = "verdict_changed", "Verdict changed"
    NEW_WARNING = "new_warning", "New warning"
    POLICY_NOTIFY = "policy_notify", "The policy's notify"


class Destination(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email", "E-mail"
        WEBHOOK = "webhook", "Webhook"

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="destinations")
    # A policy's `notify` finds it by this, as its target or else its channel.
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=16, choices=Kind)
    # A URL, which is often a secret, or e-mail addresses. With none, e-mail goes to the people concerned.
    address = models.TextField(blank=True)
    secret = models.CharField(max_length=128, default=new_secret)
    topics = models.JSONField(default=list)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["environment", "name"], name="one_destination_for_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def shown_address(self) -> str:
        if self.kind == self.Kind.EMAIL:
            return self.address or "The people concerned"
        url = urlsplit(self.address)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}/…"


class Notice(models.Model):
    """Saved with the event that it tells of, and delivered later."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="notices")
    topic = models.CharField(max_length=32)
    # Set where the same notice must not go twice.
    key = models.CharField(max_length=64, blank=True, db_index=True)
    subject = models.TextField()
    text = models.TextField()
    # The page it is about, from the server's root.
    path = models.TextField(blank=True)
    facts = models.JSONField(default=dict)
    recipients = models.JSONField(default=list)
    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"], name="outbox")]

    def __str__(self) -> str:
        return self.subject
