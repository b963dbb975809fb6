"""Environments, people, tokens and the health of planes."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import Group, User
from django.db.models import Count, Prefetch, QuerySet

from changesets.actor import Actor
from changesets.errors import Forbidden
from changesets.lookup import find_environment
from changesets.models import Destination, Environment, Grant, Membership, MetabaseUpload, Notice, Role, Scope, Token
from changesets.rights import environments_with, is_site_admin, require_site_admin, roles_of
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
    environment = find_environment(actor, name, Role.ADMIN, Scope.ADMIN)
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


def people(actor: Actor) -> QuerySet[User]:
    """For any admin, to give roles to. An agent has the attribute `agent`."""
    administered(actor)
    roles = Prefetch("memberships", Membership.objects.select_related("environment"))
    return User.objects.select_related("agent").prefetch_related("groups", roles).order_by("username")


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
