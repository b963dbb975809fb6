"""An environment's git host. The server calls its address with a secret, so it takes an admin of the whole server."""

from django.contrib.auth.models import Group

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment, find_group
from changesets.access.rights import require_site_admin
from changesets.errors import Invalid, NotFound, Refused
from changesets.hosts import registry
from changesets.hosts.interface import HostError, Trouble
from changesets.models import Environment, GitHost, Role, TokenScope
from changesets.storage.writing import audit, changed, locked

# For each call, while somebody waits.
PATIENCE = 10.0
REMOVED = "The git host is removed. A worker takes back its green statuses, and then forgets the token."
_FIELD_AT_FAULT = {Trouble.UNAUTHORISED: "token", Trouble.FORBIDDEN: "token", Trouble.NOT_FOUND: "project"}


def set_host(
    actor: Actor,
    environment: str,
    *,
    kind: str | None = None,
    url: str | None = None,
    project: str | None = None,
    token: str | None = None,
    comment_group: str | None = None,
) -> GitHost:
    """None leaves a setting alone, and so does an empty token. New settings must open the project."""
    target = find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN)
    require_site_admin(actor)
    old = host_of(target) or GitHost()
    new = GitHost(environment=target, kind=old.kind if kind is None else kind.strip().lower())
    new.url = registry.checked_url(new.kind, old.url if url is None else url)
    new.project = registry.checked_project(new.kind, old.project if project is None else project)
    if not token and (new.kind, new.url) != (old.kind, old.url):
        again = "Give the token again: the stored one is never sent to another kind of host or address."
        raise Invalid(again if old.pk else "Give the token that Redline is to call the host with.", "token")
    new.token = registry.checked_token(token or old.token)
    group = _group(comment_group) if comment_group else None
    if _connection(new) != _connection(old):
        _check_access(new)

    with locked(target.pk):
        now = host_of(target) or GitHost()
        if _connection(now) != _connection(old):
            raise Refused("Somebody changed the git host just now. Look at it, and try again.")
        new.comment_group = now.comment_group if comment_group is None else group
        changes = changed(host_facts(now), host_facts(new))
        if new.token != now.token:
            changes |= changed({"token": "old" if now.pk else None}, {"token": "new"})
        if (new.kind, new.url, new.project) == (now.kind, now.url, now.project):
            target.hosts.filter(pk=now.pk).update(token=new.token, comment_group=new.comment_group)
            target.hosts.filter(pk=now.pk).try_now()
        else:
            target.hosts.in_use().retire()
            new.save()
        if changes:
            audit(actor, "git_host.updated" if now.pk else "git_host.added", target, **host_facts(new), changes=changes)
        return target.hosts.in_use().get()


def remove_host(actor: Actor, environment: str) -> None:
    target = find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN)
    require_site_admin(actor)
    with locked(target.pk):
        audit(actor, "git_host.removed", target, removed=host_facts(_present(target)))
        target.hosts.in_use().retire()


def start_test(actor: Actor, environment: str) -> GitHost:
    """For any admin of the environment: a test only reads, and only from the stored address."""
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        host = _present(target)
        audit(actor, "git_host.tested", target, project=host.project)
    return host


def host_of(environment: Environment) -> GitHost | None:
    return environment.hosts.in_use().first()


def host_facts(host: GitHost) -> dict[str, object]:
    """All that may be shown."""
    group = host.comment_group.name if host.comment_group else None
    return {"kind": host.kind or None, "url": host.url or None, "project": host.project or None, "comment_group": group}


def _present(environment: Environment) -> GitHost:
    if (host := host_of(environment)) is None:
        raise NotFound("The environment has no git host.")
    return host


def _group(name: str) -> Group:
    try:
        return find_group(name)
    except NotFound as missing:
        raise Invalid(str(missing), "comment_group") from None


def _connection(host: GitHost) -> tuple[str, str, str, str]:
    return host.kind, host.url, host.project, host.token


def _check_access(host: GitHost) -> None:
    try:
        with registry.connect(*_connection(host), seconds=PATIENCE) as client:
            access = client.access()
    except HostError as error:
        raise Invalid(str(error), _FIELD_AT_FAULT.get(error.kind, "url")) from None
    if access.can_write is False:
        raise Invalid(
            f"The token is of {access.login}, who may not write to the project, and so set no status.", "token"
        )
