"""Environments, and who holds which role and grant in each."""

import re

from django.contrib.auth.models import Group
from django.db import IntegrityError

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment, find_group, find_user, mirror_at
from changesets.access.rights import require_site_admin
from changesets.actions.plane_file import checked_plane_file
from changesets.errors import Invalid, NotFound, Refused
from changesets.models import ChangeSet, Environment, Grant, Membership, Role, TokenScope
from changesets.models.environment import new_secret
from changesets.repository import GitError
from changesets.repository.address import checked_address, checked_branch
from changesets.review.life_cycle import move_tip, send_back
from changesets.storage.text import checked_line
from changesets.storage.writing import audit, changed, locked, locked_everywhere, mark_moved
from changesets.syncing import sync
from changesets.syncing.project_folder import chosen_folder
from gates.grants import is_several_patterns
from gates.models import PlaneRecord

# The group of the server's admins. Each new environment grants it every table, which can be revoked like any grant.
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
    folder: str = "",
    keep_approvals: bool = False,
) -> Environment:
    """The repository must answer, and have the branch, with a project. `folder` says which, where it has several."""
    require_site_admin(actor)
    if not _NAME.fullmatch(name := name.strip()):
        raise Invalid("An environment's name is lower-case letters, digits, - and _, at most 64.", "name")
    environment = Environment(name=name, allow_self_approval=allow_self_approval, keep_approvals=keep_approvals)
    environment.plane_file = checked_plane_file(plane_file)
    environment.required_approvals = _within(required_approvals, "required_approvals", 20)
    environment.repository_url, environment.branch, environment.folder = _reachable(repository_url, branch, folder)
    try:
        with locked_everywhere():
            environment.save()
            audit(actor, "environment.added", environment, **_settings(environment))
            environment.grants.create(group=Group.objects.get_or_create(name=ADMINS)[0], pattern="*")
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
    folder: str | None = None,
    keep_approvals: bool | None = None,
    keep_reports_days: int | None = None,
) -> Environment:
    """None leaves a setting alone. Where the project and the plane file are takes an admin of the whole server."""
    old = find_environment(actor, name, Role.ADMIN, TokenScope.ADMIN)
    # A form sends back the address as it was shown, without its credentials.
    address = old.repository_url if repository_url in (None, old.repository) else str(repository_url)
    new: dict[str, object] = {}
    was, keeps_folder = (old.repository_url, old.branch, old.folder), folder in (None, old.folder)
    if (address, branch or old.branch) != was[:2] or not keeps_folder:
        require_site_admin(actor)
        given, present = ("", old.folder) if keeps_folder else (folder or "", "")
        if (place := _reachable(address, branch or old.branch, given, present)) != was:
            new["repository_url"], new["branch"], new["folder"] = place
            new["scanned_tip"] = new["followed_tip"] = ""
    if plane_file is not None and plane_file != old.plane_file:
        require_site_admin(actor)
        new["plane_file"] = checked_plane_file(plane_file)
    if required_approvals is not None:
        new["required_approvals"] = _within(required_approvals, "required_approvals", 20)
    if metabase_stale_hours is not None:
        new["metabase_stale_hours"] = _within(metabase_stale_hours, "metabase_stale_hours", 24 * 365)
    if keep_reports_days is not None:
        new["keep_reports_days"] = _within(keep_reports_days, "keep_reports_days", 100 * 365, least=0)
    if allow_self_approval is not None:
        new["allow_self_approval"] = allow_self_approval
    if keep_approvals is not None:
        new["keep_approvals"] = keep_approvals
    with locked(old.pk) as environment:
        before, address_before = _settings(environment), environment.repository_url
        Environment.objects.filter(pk=old.pk).update(inputs_moved=True, **new)
        environment.refresh_from_db()
        if "branch" in new:
            # Results on the old branch must not count while the new one is being fetched.
            move_tip(environment, None)
            for change_set in environment.change_sets.filter(state__in=ChangeSet.IN_REVIEW):
                send_back(change_set, "The environment has another repository, branch or folder now.")
        if "plane_file" in new:
            PlaneRecord.objects.filter(environment=name).delete()
        changes = changed(before, _settings(environment))
        if environment.repository_url != address_before and "repository" not in changes:
            changes |= changed({"credentials": "old"}, {"credentials": "new"})
        if changes:
            audit(actor, "environment.updated", environment, **_settings(environment), changes=changes)
    return _synced(environment) if "branch" in new else environment


def remove_environment(actor: Actor, name: str) -> None:
    target = find_environment(actor, name)
    require_site_admin(actor)
    with locked_everywhere():
        if target.change_sets.exists():
            raise Refused("An environment that has change sets is kept, as their record.")
        removed = _settings(target) | {
            "roles": sorted(map(str, target.memberships.all())),
            "grants": sorted(map(str, target.grants.all())),
            "destinations": [f"{each.name}: {each.shown_address}" for each in target.destinations.all()],
            "tokens": [f"{each.user}: {each.name}" for each in target.tokens.all()],
        }
        if host := target.hosts.in_use().first():
            removed["git_host"] = str(host)
        audit(actor, "environment.removed", target, removed=removed)
        PlaneRecord.objects.filter(environment=name).delete()
        target.delete()


def forget_plane(actor: Actor, environment: str) -> None:
    """For a plane apart that is gone for good. Dry runs then read as unsupported, where they could not run before."""
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        planes = PlaneRecord.objects.filter(environment=environment)
        if target.plane_file or any(plane.is_alive for plane in planes):
            raise Refused("That plane is still in use. Stop it, or clear the environment's plane file.")
        if plane := planes.first():
            engines = [f"{each.name} {each.version}" for each in plane.info.engines] if plane.info else []
            planes.delete()
            mark_moved(target)
            removed = {"engines": engines, "last_seen": plane.seen_at.isoformat(timespec="seconds")}
            audit(actor, "environment.plane_forgotten", target, removed=removed)


def rotate_webhook_secret(actor: Actor, environment: str) -> str:
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        target.webhook_secret = new_secret()
        target.save(update_fields=["webhook_secret"])
        audit(
            actor, "environment.webhook_secret_rotated", target, changes=changed({"secret": "old"}, {"secret": "new"})
        )
    return target.webhook_secret


def set_role(actor: Actor, environment: str, role: str | None, *, user: str = "", group: str = "") -> None:
    """For an account or a group, by name. None takes the role away."""
    target = find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN)
    if role and role not in Role.values:
        raise Invalid("A role is author, reviewer or admin.", "role")
    if bool(user) == bool(group):
        raise Invalid("Name an account or a group.", "user")
    holder = {"user": find_user(user)} if user else {"group": find_group(group)}
    with locked(target.pk):
        held = Membership.objects.filter(environment=target, **holder)
        if not (changes := changed(held.values("role").first() or {}, {"role": role or None})):
            return
        held.delete()
        if role:
            Membership.objects.create(environment=target, role=role, **holder)
        mark_moved(target)
        names = {kind: str(each) for kind, each in holder.items()}
        audit(actor, "role.set" if role else "role.removed", target, role=role, **names, changes=changes)


def add_grant(actor: Actor, environment: str, group: str, pattern: str) -> Grant:
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        pattern = checked_line(pattern, "pattern", 255)
        # Never split: the slip `raw. *` would then grant every table.
        if is_several_patterns(pattern):
            raise Invalid('Give one pattern at a time, such as raw.*. A name with a space takes "quotes".', "pattern")
        grant, is_new = Grant.objects.get_or_create(environment=target, group=find_group(group), pattern=pattern)
        if is_new:
            mark_moved(target)
            audit(actor, "grant.added", target, group=grant.group.name, pattern=pattern)
    return grant


def remove_grant(actor: Actor, environment: str, group: str, pattern: str) -> None:
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        holder, pattern = find_group(group), checked_line(pattern, "pattern", 255)
        if not target.grants.filter(group=holder, pattern=pattern).delete()[0]:
            raise NotFound("That group has no such grant.")
        mark_moved(target)
        audit(actor, "grant.removed", target, group=holder.name, pattern=pattern)


def _reachable(repository_url: str, branch: str, folder: str, present: str = "") -> tuple[str, str, str]:
    address, branch = checked_address(repository_url), checked_branch(branch)
    mirror = mirror_at(address)
    try:
        heads = mirror.heads()
        if branch in heads:
            mirror.fetch([heads[branch]])
            return address, branch, chosen_folder(mirror, heads[branch], folder, present)
    except GitError as error:
        raise Invalid(str(error), "repository_url") from None
    if not heads:
        raise Invalid("The repository has no commits yet. Commit the project, and push it.", "repository_url")
    raise Invalid(f"The repository has no branch {branch}. It has {', '.join(sorted(heads)[:5])}.", "branch")


def _within(number: int, field: str, most: int, least: int = 1) -> int:
    if not least <= number <= most:
        raise Invalid(f"Give a number from {least} to {most}.", field)
    return number


def _settings(environment: Environment) -> dict[str, object]:
    names = ("repository", "branch", "plane_file", "required_approvals", "allow_self_approval", "metabase_stale_hours")
    return {name: getattr(environment, name) for name in (*names, "folder", "keep_approvals", "keep_reports_days")}


def _synced(environment: Environment) -> Environment:
    sync.sync(environment)
    environment.refresh_from_db()
    return environment
