"""Who may do what, and see what. People and groups are Django's own; a superuser is an admin of every environment."""

from django.contrib.auth.models import Group, User
from django.db import models
from django.utils import timezone

from changesets.models.environment import Environment
from gates.grants import is_several_patterns


class Role(models.TextChoices):
    """Each may do all that the one before it may."""

    AUTHOR = "author"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def covers(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class TokenScope(models.TextChoices):
    """What a token may be used for, within its owner's roles. Every token may read."""

    READ = "read", "Read"
    PROPOSE = "propose", "Propose, revise, comment and close"
    SUBMIT = "submit", "Submit"
    REVIEW = "review", "Approve and request changes"
    APPLY = "apply", "Apply"
    SYNC = "sync", "Sync"
    UPLOAD = "upload", "Upload dbt artifacts and Metabase snapshots"
    ADMIN = "admin", "Administer"


class Agent(models.Model):
    """Marks an account that is no person."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="agent")

    def __str__(self) -> str:
        return self.user.username


class Membership(models.Model):
    """A role in an environment, for one account or for a group."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="memberships")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["environment", "user"], name="one_role_for_a_user"),
            models.UniqueConstraint(fields=["environment", "group"], name="one_role_for_a_group"),
            models.CheckConstraint(condition=models.Q(user=None) ^ models.Q(group=None), name="user_or_group"),
        ]

    def __str__(self) -> str:
        return f"{self.user or self.group}: {self.role}"


class Grant(models.Model):
    environment = models.ForeignKey(Environment, models.CASCADE, related_name="grants")
    group = models.ForeignKey(Group, models.CASCADE, related_name="grants")
    pattern = models.CharField(max_length=255)

    class Meta:
        ordering = ["pattern"]
        constraints = [models.UniqueConstraint(fields=["environment", "group", "pattern"], name="one_grant")]

    def __str__(self) -> str:
        return f"{self.group}: {self.pattern}"

    @property
    def is_several(self) -> bool:
        """Earlier releases stored such a one."""
        return is_several_patterns(self.pattern)


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    # SHA-256 of the secret, which is random and long, so needs no salt.
    digest = models.CharField(max_length=64, unique=True)
    # The secret's first characters, to tell tokens apart.
    prefix = models.CharField(max_length=16)
    scopes = models.JSONField(default=list)
    # None: every environment in which its owner has a role.
    environment = models.ForeignKey(Environment, models.CASCADE, null=True, related_name="tokens")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class SignInFailure(models.Model):
    """Both are digests: people type their password in the name's place."""

    account = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"failed sign-in at {self.at}"
