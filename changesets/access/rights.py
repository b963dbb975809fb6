"""Roles, token scopes and grants. Each is read from the database when it is asked for."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from changesets.access.actor import OPERATOR, Actor
from changesets.errors import Forbidden
from changesets.models import Environment, Grant, Membership, Role, TokenScope
from gates.grants import EVERYTHING, Grants

FOR_PEOPLE = {
    TokenScope.SUBMIT: "An agent cannot submit: a person does.",
    TokenScope.REVIEW: "An agent cannot approve or request changes: a person does.",
    TokenScope.APPLY: "An agent cannot apply: a person does.",
    TokenScope.ADMIN: "An agent cannot administer: a person does.",
}


def is_site_admin(actor: Actor) -> bool:
    if actor.user is None:
        return actor is OPERATOR
    return actor.user.is_active and actor.user.is_superuser and not (actor.token and actor.token.environment_id)


def roles_of(actor: Actor) -> dict[int, Role]:
    """By environment id."""
    if actor is OPERATOR or (actor.user and actor.user.is_active and actor.user.is_superuser):
        roles = dict.fromkeys(Environment.objects.values_list("pk", flat=True), Role.ADMIN)
    elif actor.user and actor.user.is_active:
        held = Membership.objects.filter(Q(user=actor.user) | Q(group__in=actor.user.groups.all()))
        pairs = [(environment, Role(role)) for environment, role in held.values_list("environment_id", "role")]
        roles = dict(sorted(pairs, key=lambda pair: list(Role).index(pair[1])))
    else:
        roles = {}
    only = actor.token.environment_id if actor.token else None
    return {environment: role for environment, role in roles.items() if only in (None, environment)}


def environments_with(actor: Actor, role: Role) -> list[int]:
    return [environment for environment, held in roles_of(actor).items() if held.covers(role)]


def hindrance(actor: Actor, held: Role | None, role: Role, scope: TokenScope) -> str | None:
    """Why this actor, holding this role, may not do what takes another role and a scope."""
    if scope in FOR_PEOPLE and actor.is_agent:
        return FOR_PEOPLE[scope]
    if held is None or not held.covers(role):
        return f"That takes the {role} role in this environment."
    if actor.token and scope != TokenScope.READ and scope not in actor.token.scopes:
        return f"This token lacks the {scope} scope."
    return None


def require(actor: Actor, environment: Environment, role: Role, scope: TokenScope) -> None:
    if sentence := hindrance(actor, roles_of(actor).get(environment.pk), role, scope):
        raise Forbidden(sentence)


def require_site_admin(actor: Actor, scope: TokenScope = TokenScope.ADMIN) -> None:
    if not is_site_admin(actor):
        raise Forbidden("That takes an admin of the whole server.")
    if sentence := hindrance(actor, Role.ADMIN, Role.ADMIN, scope):
        raise Forbidden(sentence)


def people_with(environment: Environment, role: Role) -> QuerySet[User]:
    """Active accounts that are no agents."""
    held = environment.memberships.filter(role__in=[each for each in Role if each.covers(role)])
    in_groups = User.groups.through.objects.filter(group__in=held.values("group")).values("user")
    holders = Q(is_superuser=True) | Q(pk__in=held.values("user")) | Q(pk__in=in_groups)
    return User.objects.filter(holders, is_active=True, agent=None)


def grants_by_account(users: Iterable[int]) -> dict[tuple[int, int], Grants]:
    """By environment id and user id. No grant, no table: that holds for admins too."""
    rows = Grant.objects.filter(group__user__in=set(users), group__user__is_active=True)
    patterns: dict[tuple[int, int], set[str]] = {}
    for environment, user, pattern in rows.values_list("environment_id", "group__user", "pattern"):
        patterns.setdefault((environment, user), set()).add(pattern)
    return {key: Grants(tuple(sorted(each))) for key, each in patterns.items()}


def grants_of(actor: Actor, environment: Environment) -> Grants:
    if actor is OPERATOR:
        return EVERYTHING
    return grants_by_account([actor.account.pk]).get((environment.pk, actor.account.pk), Grants())
