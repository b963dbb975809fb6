"""Rows by the names that people give. What the actor may not see does not exist."""

import unicodedata
from typing import TypeVar

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db.models import Model, QuerySet

from changesets.access.actor import Actor
from changesets.access.rights import require, roles_of
from changesets.errors import Invalid, NotFound
from changesets.models import ChangeSet, Environment, Revision, Role, TokenScope
from changesets.repository.mirror import Mirror
from changesets.storage.text import storable

M = TypeVar("M", bound=Model)


def find_environment(
    actor: Actor, name: str, role: Role = Role.AUTHOR, scope: TokenScope = TokenScope.READ
) -> Environment:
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
    return _only(named(User.objects.all(), "username", name), "account")


def find_group(name: str) -> Group:
    return _only(named(Group.objects.all(), "name", name), "group")


def named(rows: QuerySet[M], field: str, name: str) -> list[M]:
    """The row with exactly that name, or else all whose name differs from it only by case."""
    if exact := list(rows.filter(**{field: storable(name)})):
        return exact
    # Not `iexact`, which on SQLite knows only ASCII. So a database may hold both Émile and émile.
    alike = [key for key, each in rows.values_list("pk", field) if folded(each) == folded(name)]
    return list(rows.filter(pk__in=alike).order_by(field))


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _only(found: list[M], kind: str) -> M:
    if not found:
        raise NotFound(f"There is no {kind} of that name.")
    if len(found) > 1:
        raise Invalid(f"That could be the {kind} {' or '.join(map(str, found))}. Spell it exactly.")
    return found[0]


def mirror_at(address: str) -> Mirror:
    return Mirror(settings.RL_HOME / "git", address)


def mirror_of(environment: Environment) -> Mirror:
    return mirror_at(environment.repository_url)
