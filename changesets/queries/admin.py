"""Environments, people, tokens and the health of planes."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import Group, User
from django.db.models import Count, F, Prefetch, QuerySet

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment
from changesets.access.rights import environments_with, is_site_admin, require_site_admin, roles_of
from changesets.errors import Forbidden
from changesets.models import (
    AuditEvent,
    Destination,
    Environment,
    GitHost,
    Grant,
    Membership,
    MetabaseUpload,
    Notice,
    Role,
    Token,
    TokenScope,
)
from gates.models import PlaneRecord, Run, WorkerRecord


@dataclass(frozen=True)
class Health:
    environment: Environment
    # None: it has no plane, and dry runs read as unsupported. Else see `.info`, `.fault`, `.seen_at`, `.is_alive`.
    plane: PlaneRecord | None
    # Runs that no worker has taken, and runs in hand.
    queued: int
    running: int
    metabase_taken_at: datetime | None


@dataclass(frozen=True)
class DestinationState:
    destination: Destination
    last_notice: Notice | None


@dataclass(frozen=True)
class EnvironmentSettings:
    environment: Environment
    health: Health
    memberships: list[Membership]
    grants: list[Grant]
    destinations: list[DestinationState]


def environments(actor: Actor) -> list[tuple[Environment, Role]]:
    """With the actor's role in each. `repository_url` and `webhook_secret` are not for showing."""
    roles = roles_of(actor)
    return [(environment, roles[environment.pk]) for environment in Environment.objects.filter(pk__in=roles)]


def health(actor: Actor) -> list[Health]:
    """Of the environments that the actor is an admin of."""
    planes = {plane.environment: plane for plane in PlaneRecord.objects.all()}
    runs = Run.objects.filter(stage__in=Run.UNDER_WAY).values_list("environment", "stage").annotate(Count("pk"))
    counts = {(environment, stage): count for environment, stage, count in runs}
    snapshots = dict(MetabaseUpload.objects.values_list("environment_id", "taken_at"))
    return [
        Health(
            environment=each,
            plane=planes.get(each.name),
            queued=counts.get((each.name, Run.Stage.QUEUED), 0),
            running=sum(counts.get((each.name, stage), 0) for stage in (Run.Stage.ON_WORKER, Run.Stage.ON_PLANE)),
            metabase_taken_at=snapshots.get(each.pk),
        )
        for each in Environment.objects.filter(pk__in=administered(actor))
    ]


def workers(actor: Actor) -> list[WorkerRecord]:
    administered(actor)
    return list(WorkerRecord.objects.order_by("name"))


def environment_settings(actor: Actor, name: str) -> EnvironmentSettings:
    environment = find_environment(actor, name, Role.ADMIN, TokenScope.ADMIN)
    return EnvironmentSettings(
        environment=environment,
        health=next(each for each in health(actor) if each.environment == environment),
        memberships=list(
            environment.memberships.select_related("user", "group").order_by("group__name", "user__username")
        ),
        grants=list(environment.grants.select_related("group").order_by("group__name", "pattern")),
        destinations=[
            DestinationState(each, each.notices.order_by("id").last()) for each in environment.destinations.all()
        ],
    )


def warnings_are_moving(actor: Actor) -> bool:
    """Whether a push to a branch that the actor administers has yet to be read, or judged."""
    own = Environment.objects.filter(pk__in=environments_with(actor, Role.ADMIN))
    # In this order: reading a branch ends by queueing its pushes.
    unread = own.filter(sync_error="").exclude(tip="").exclude(scanned_tip=F("tip"))
    return unread.exists() or own.filter(resources__next_run__isnull=False).exists()


def webhook_secrets_made(environment: Environment) -> int:
    made = AuditEvent.objects.filter(environment=environment.name, action="environment.webhook_secret_rotated")
    return made.filter(at__gte=environment.created_at).count()


def git_hosts(actor: Actor) -> QuerySet[GitHost]:
    """`token` is not for showing."""
    hosts = GitHost.objects.in_use().filter(environment__in=administered(actor))
    return hosts.select_related("environment", "comment_group").order_by("environment__name")


def host_tokens_given(environment: Environment) -> int:
    events = AuditEvent.objects.filter(environment=environment.name, action__in=("git_host.added", "git_host.updated"))
    return events.filter(at__gte=environment.created_at, detail__changes__has_key="token").count()


def people(actor: Actor) -> QuerySet[User]:
    """For any admin, to give roles to. An agent has the attribute `agent`."""
    administered(actor)
    held = Membership.objects.select_related("environment", "group")
    roles, through = Prefetch("memberships", held), Prefetch("groups__memberships", held)
    accounts = User.objects.select_related("agent", "host_login")
    return accounts.prefetch_related(roles, "groups", through).order_by("username")


def roles_held(user: User) -> list[Membership]:
    """Of one of `people`: their own, and those of their groups."""
    held = [*user.memberships.all(), *(each for group in user.groups.all() for each in group.memberships.all())]
    return sorted(held, key=lambda each: (each.environment.name, -Role.values.index(each.role), str(each.group or "")))


def side_effects(before: User, after: User) -> list[str]:
    """What came with a change to an account, in sentences."""
    sentences = []
    if before.is_superuser != after.is_superuser:
        sentences.append(f"It {'is in' if after.is_superuser else 'is not in'} the group admins now.")
    if before.is_active != after.is_active:
        sentences.append("It is signed out, and its tokens are revoked for good.")
    return sentences


def groups(actor: Actor) -> QuerySet[Group]:
    administered(actor)
    return Group.objects.prefetch_related("user_set").order_by("name")


def tokens(actor: Actor, *, everyones: bool = False) -> QuerySet[Token]:
    found = Token.objects.select_related("user", "environment").order_by("-id")
    if not everyones:
        return found.filter(user=actor.account)
    require_site_admin(actor)
    return found


def administered(actor: Actor) -> list[int]:
    """The ids of the actor's environments as an admin. Refuses who is an admin of nothing."""
    found = [] if actor.is_agent else environments_with(actor, Role.ADMIN)
    if not found and not is_site_admin(actor):
        raise Forbidden("That takes the admin role.")
    return found
