"""Rows by the names that people give. What the actor may not see does not exist."""

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet

from changesets.actor import Actor
from changesets.errors import NotFound
from changesets.models import ChangeSet, Environment, Revision, Role, Scope
from changesets.repository.mirror import Mirror
from changesets.rights import require, roles_of
from changesets.text import storable


def find_environment(actor: Actor, name: str, role: Role = Role.AUTHOR, scope: Scope = Scope.READ) -> Environment:
    environment = Environment.objects.filter(name=storable(name), pk__in=roles_of(actor)).first()
    if environment is None:
        raise NotFound("There is no environment of that name.")
    require(actor, environment, role, scope)
    return environment


def change_sets_in_full() -> QuerySet[ChangeSet]:
    """With all that a verdict needs, but the report itself."""
    related = ("environment", "author__agent", "submitter", "current__run")
    return ChangeSet.objects.select_related(*related).defer("current__run__report", "current__failures")


def find_change_set(actor: Actor, change_set_id: str, *, with_report: bool = False) -> ChangeSet:
    """A report that is to be shown comes in the same query, or it could be of a later moment than its verdict."""
    rows = change_sets_in_full().defer(None) if with_report else change_sets_in_full()
    change_set = rows.filter(pk=storable(change_set_id), environment__in=roles_of(actor)).first()
    if change_set is None:
        raise NotFound("There is no change set with that id.")
    return change_set


def find_revision(change_set: ChangeSet, number: int | None) -> Revision:
    """None is the current one."""
    revision = change_set.revision if number is None else change_set.revisions.filter(number=number).first()
    if revision is None:
        raise NotFound("There is no such revision.")
    return revision


def find_user(name: str) -> User:
    user = User.objects.filter(username=storable(name)).first()
    if user is None:
        raise NotFound("There is no account of that name.")
    return user


def find_group(name: str) -> Group:
    group = Group.objects.filter(name=storable(name)).first()
    if group is None:
        raise NotFound("There is no group of that name.")
    return group


def mirror_at(address: str) -> Mirror:
    return Mirror(settings.RL_HOME / "git", address)


def mirror_of(environment: Environment) -> Mirror:
    return mirror_at(environment.repository_url)
