"""Earlier releases left the group `admins` alone when an admin was made or unmade, and ended no token with its account.

The audit log tells such an oversight from a choice: whoever was put in the group, or taken out, since then stays so.
"""

from collections.abc import Iterable
from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.utils import timezone

ADMINS = "admins"
REASON = "Put right by an upgrade."


def was_overlooked(events: Iterable[Any]) -> bool:
    """Whether the account was made or unmade an admin, and nobody has moved it into or out of the group since."""
    overlooked, is_admin, is_member = False, None, None
    for event in events:
        if event.action.startswith("group."):
            if event.detail.get("group") == ADMINS:
                overlooked, is_member = False, event.action == "group.joined"
            continue
        admin, member = event.detail.get("admin"), ADMINS in event.detail.get("groups", ())
        overlooked = member == is_member and (overlooked or admin != is_admin)
        is_admin, is_member = admin, member
    return overlooked


def follow_the_flag(apps: StateApps, _: BaseDatabaseSchemaEditor) -> None:
    log = apps.get_model("changesets", "AuditEvent").objects
    admins = apps.get_model("auth", "Group").objects.filter(name=ADMINS).first()
    members = set(admins.user_set.values_list("pk", flat=True)) if admins else set()
    told = log.filter(action__in=("account.added", "account.updated", "group.joined", "group.left")).order_by("id")
    for user in apps.get_model("auth", "User").objects.all() if admins else ():
        if user.is_superuser != (user.pk in members) and was_overlooked(told.filter(detail__account=user.username)):
            before = sorted(user.groups.values_list("name", flat=True))
            (user.groups.add if user.is_superuser else user.groups.remove)(admins)
            changes = {"groups": {"from": before, "to": sorted(user.groups.values_list("name", flat=True))}}
            detail = {"group": ADMINS, "account": user.username, "reason": REASON, "changes": changes}
            log.create(via="server", action="group.joined" if user.is_superuser else "group.left", detail=detail)
            apps.get_model("changesets", "Environment").objects.update(inputs_moved=True)


def revoke_tokens_of_inactive_accounts(apps: StateApps, _: BaseDatabaseSchemaEditor) -> None:
    log, now = apps.get_model("changesets", "AuditEvent").objects, timezone.now()
    tokens = apps.get_model("changesets", "Token").objects
    for token in tokens.filter(user__is_active=False, revoked_at=None).exclude(expires_at__lte=now):
        tokens.filter(pk=token.pk).update(revoked_at=now)
        detail = {"account": token.user.username, "name": token.name, "prefix": token.prefix, "scopes": token.scopes}
        detail |= {"reason": REASON, "changes": {"state": {"from": "live", "to": "revoked"}}}
        environment = token.environment.name if token.environment else ""
        log.create(via="server", action="token.revoked", environment=environment, detail=detail)


class Migration(migrations.Migration):
    dependencies = [("changesets", "0005_earlier_merges_and_threads")]

    operations = [
        migrations.RunPython(follow_the_flag, migrations.RunPython.noop),
        migrations.RunPython(revoke_tokens_of_inactive_accounts, migrations.RunPython.noop),
    ]
