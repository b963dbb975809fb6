"""Environments, and who holds which role and grant in each."""

import re
from pathlib import Path

from django.contrib.auth.models import Group
from django.db import IntegrityError

from changesets import sync
from changesets.actor import Actor
from changesets.errors import Invalid, NotFound, Refused
from changesets.life_cycle import move_tip, send_back
from changesets.lookup import find_environment, find_group, find_user, mirror_at
from changesets.models import ChangeSet, Environment, Grant, Membership, Role, Scope
from changesets.models.environment import new_secret
from changesets.repository import GitError
from changesets.repository.address import checked_address, checked_branch
from changesets.rights import require_site_admin
from changesets.text import checked_line
from changesets.writing import audit, locked, locked_everywhere, mark_moved
from gates.models import PlaneRecord

# The first admin's group. Each new environment grants it every table, which can be revoked like any grant.
ADMINS = "admins"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def add_environment(
    actor: Actor,
    name: str,
    repository_url: str,
    branch: str = "main",
    plane_file: str = "",
    required_approvals: int = 1,
    allow_self_approval: bool = False,
) -> Environment:
    """The repository must answer, and have the branch."""
    require_site_admin(actor)
    if not _NAME.fullmatch(name := name.strip()):
        raise Invalid("An environment's name is lower-case letters, digits, - and _, at most 64.", "name")
    environment = Environment(name=name, allow_self_approval=allow_self_approval, plane_file=_plane_path(plane_file))
    environment.required_approvals = _within(required_approvals, "required_approvals", 20)
    environment.repository_url, environment.branch = _reachable(repository_url, branch)
    try:
        with locked_everywhere():
            environment.save()
            audit(actor, "environment.added", environment, **_settings(environment))
            if admins := Group.objects.filter(name=ADMINS).first():
                Grant.objects.create(environment=environment, group=admins, pattern="*")
                audit(actor, "grant.added", environment, group=ADMINS, pattern="*")
    except IntegrityError:
        raise Invalid("There is already an environment of that name.", "name") from None
    return _synced(environment)


def update_environment(
    actor: Actor,
    name: str,
    *,
    repository_url: str | None = None,
    branch: str | None = None,
    plane_file: str | None = None,
    required_approvals: int | None = None,
    allow_self_approval: bool | None = None,
    metabase_stale_hours: int | None = None,
) -> Environment:
    """None leaves a setting alone. The first three reach into the server, so they take an admin of all of it."""
    old = find_environment(actor, name, Role.ADMIN, Scope.ADMIN)
    # A form sends back the address as it was shown, without its credentials.
    address = old.repository_url if repository_url in (None, old.repository) else str(repository_url)
    new: dict[str, object] = {}
    if (address, branch or old.branch) != (old.repository_url, old.branch):
        require_site_admin(actor)
        new["repository_url"], new["branch"] = _reachable(address, branch or old.branch)
    if plane_file is not None and plane_file != old.plane_file:
        require_site_admin(actor)
        new["plane_file"] = _plane_path(plane_file)
    if required_approvals is not None:
        new["required_approvals"] = _within(required_approvals, "required_approvals", 20)
    if metabase_stale_hours is not None:
        new["metabase_stale_hours"] = _within(metabase_stale_hours, "metabase_stale_hours", 24 * 365)
    if allow_self_approval is not None:
        new["allow_self_approval"] = allow_self_approval
    with locked(old.pk) as environment:
        Environment.objects.filter(pk=old.pk).update(inputs_moved=True, **new)
        environment.refresh_from_db()
        if "branch" in new:
            # Results on the old branch must not count while the new one is being fetched.
            move_tip(environment, None)
            for change_set in environment.change_sets.filter(state__in=ChangeSet.IN_REVIEW):
                send_back(change_set, "The environment has another repository or branch now.")
        if "plane_file" in new:
            PlaneRecord.objects.filter(environment=name).delete()
        audit(actor, "environment.updated", environment, **_settings(environment))
    return _synced(environment) if "branch" in new else environment


def remove_environment(actor: Actor, name: str) -> None:
    target = find_environment(actor, name)
    require_site_admin(actor)
    with locked_everywhere():
        if target.change_sets.exists():
            raise Refused("An environment that has change sets is kept, as their record.")
        audit(actor, "environment.removed", target)
        PlaneRecord.objects.filter(environment=name).delete()
        target.delete()


def forget_plane(actor: Actor, environment: str) -> None:
    """For a plane apart that is gone for good. Dry runs then read as unsupported, where they could not run before."""
    with locked(find_environment(actor, environment, Role.ADMIN, Scope.ADMIN).pk) as target:
        planes = PlaneRecord.objects.filter(environment=environment)
        if target.plane_file or any(plane.is_alive for plane in planes):
            raise Refused("That plane is still in use. Stop it, or clear the environment's plane file.")
        planes.delete()
        mark_moved(target)
        audit(actor, "environment.plane_forgotten", target)


def rotate_webhook_secret(actor: Actor, environment: str) -> str:
    with locked(find_environment(actor, environment, Role.ADMIN, Scope.ADMIN).pk) as target:
        target.webhook_secret = new_secret()
        target.save(update_fields=["webhook_secret"])
        audit(actor, "environment.webhook_secret_rotated", target)
    return target.webhook_secret


def set_role(actor: Actor, environment: str, role: str | None, *, user: str = "", group: str = "") -> None:
    """For an account or a group, by name. None takes the role away."""
    target = find_environment(actor, environment, Role.ADMIN, Scope.ADMIN)
    if role and role not in Role.values:
        raise Invalid("A role is author, reviewer or admin.", "role")
    if bool(user) == bool(group):
        raise Invalid("Name an account or a group.", "user")
    holder = {"user": find_user(user)} if user else {"group": find_group(group)}
    with locked(target.pk):
        Membership.objects.filter(environment=target, **holder).delete()
        if role:
            Membership.objects.create(environment=target, role=role, **holder)
        mark_moved(target)
        audit(actor, "role.set" if role else "role.removed", target, role=role, **dict.fromkeys(holder, user or group))


def add_grant(actor: Actor, environment: str, group: str, pattern: str) -> Grant:
    with locked(find_environment(actor, environment, Role.ADMIN, Scope.ADMIN).pk) as target:
        pattern = checked_line(pattern, "pattern", 255)
        if "," in pattern:
            raise Invalid("Give one pattern at a time, such as raw.*.", "pattern")
        grant, is_new = Grant.objects.get_or_create(environment=target, group=find_group(group), pattern=pattern)
        if is_new:
            mark_moved(target)
            audit(actor, "grant.added", target, group=group, pattern=pattern)
    return grant


def remove_grant(actor: Actor, environment: str, group: str, pattern: str) -> None:
    with locked(find_environment(actor, environment, Role.ADMIN, Scope.ADMIN).pk) as target:
        if not target.grants.filter(group=find_group(group), pattern=checked_line(pattern, "pattern", 255)).delete()[0]:
            raise NotFound("That group has no such grant.")
        mark_moved(target)
        audit(actor, "grant.removed", target, group=group, pattern=pattern)


def _reachable(repository_url: str, branch: str) -> tuple[str, str]:
    address, branch = checked_address(repository_url), checked_branch(branch)
    try:
        heads = mirror_at(address).heads()
    except GitError as error:
        raise Invalid(str(error), "repository_url") from None
    if not heads:
        raise Invalid("The repository has no commits yet. Commit the project, and push it.", "repository_url")
    if branch not in heads:
        raise Invalid(f"The repository has no branch {branch}. It has {', '.join(sorted(heads)[:5])}.", "branch")
    return address, branch


def _plane_path(plane_file: str) -> str:
    if not plane_file.strip():
        return ""
    path = Path(checked_line(plane_file, "plane_file", 1000)).absolute()
    try:
        if path.is_file():
            return str(path)
    except OSError:
        pass
    raise Invalid("There is no plane file at that path on the server.", "plane_file")


def _within(number: int, field: str, most: int) -> int:
    if not 1 <= number <= most:
        raise Invalid(f"Give a number from 1 to {most}.", field)
    return number


def _settings(environment: Environment) -> dict[str, object]:
    names = ("repository", "branch", "plane_file", "required_approvals", "allow_self_approval", "metabase_stale_hours")
    return {name: getattr(environment, name) for name in names}


def _synced(environment: Environment) -> Environment:
    sync.sync(environment)
    environment.refresh_from_db()
    return environment
