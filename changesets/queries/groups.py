"""What a group holds, which is what its removal takes away."""

from collections import defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import Group

from changesets.access.actor import Actor
from changesets.access.lookup import change_sets_in_full
from changesets.access.rights import require_site_admin
from changesets.models import ChangeSet
from changesets.review.approvals import approvals_of, items_of


@dataclass(frozen=True)
class Holdings:
    group: Group
    members: list[str]
    roles: list[str]
    grants: list[str]
    # In review, with no approval yet by a member of this group, which owns something that they touch.
    waiting: list[ChangeSet]


def holdings(actor: Actor) -> dict[str, Holdings]:
    """By group name, in order."""
    require_site_admin(actor)
    waiting = _waiting_by_owner()
    groups = Group.objects.prefetch_related("user_set", "memberships__environment", "grants__environment")
    return {
        group.name: Holdings(
            group,
            members=sorted(user.username for user in group.user_set.all()),
            roles=sorted(f"{held.role} in {held.environment}" for held in group.memberships.all()),
            grants=sorted(f"{grant.pattern} in {grant.environment}" for grant in group.grants.all()),
            waiting=waiting[group.name],
        )
        for group in groups.order_by("name")
    }


def before_removal(held: Holdings) -> str:
    """Empty if nothing waits on the group."""
    if not held.waiting:
        return ""
    return (
        f"Waiting for a member's approval: {_listed(held.waiting)}. "
        "Removing the group drops that need, and so approves each change set that lacks nothing else."
    )


def after_removal(waited: list[ChangeSet]) -> str:
    approved = [each for each in waited if each.state == ChangeSet.State.APPROVED]
    outcomes = {
        "Now approved, with no owner's approval": approved,
        "No longer waiting for the group, but still for other approvals": [e for e in waited if e not in approved],
    }
    return " ".join(f"{outcome}: {_listed(each)}." for outcome, each in outcomes.items() if each)


def _listed(change_sets: list[ChangeSet]) -> str:
    return ", ".join(f"“{each.title}” in {each.environment}" for each in change_sets)


def _waiting_by_owner() -> dict[str, list[ChangeSet]]:
    waiting = defaultdict(list)
    for change_set in change_sets_in_full().filter(state__in=ChangeSet.IN_REVIEW).order_by("pk"):
        if any(item.owners for item in items_of(change_set.revision)):
            for owner in approvals_of(change_set).owners:
                if not owner.is_met:
                    waiting[owner.name].append(change_set)
    return waiting
