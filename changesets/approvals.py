"""Whether a revision has the approvals that it needs, by the roles and groups that people have now."""

from dataclasses import dataclass

from django.contrib.auth.models import Group, User

from changesets.models import ChangeSet, Review, Revision, Role
from changesets.rights import people_with
from gates.report.document import Item
from gates.serial import from_json


@dataclass(frozen=True)
class Owner:
    """A name in `meta.owner` of something that the change touches."""

    name: str
    # An owner that names no group asks for nothing.
    is_group: bool
    approved_by: tuple[User, ...] = ()

    @property
    def is_met(self) -> bool:
        return not self.is_group or bool(self.approved_by)


@dataclass(frozen=True)
class Approvals:
    required: int
    given_by: tuple[User, ...]
    owners: tuple[Owner, ...]

    @property
    def is_met(self) -> bool:
        return len(self.given_by) >= max(self.required, 1) and all(owner.is_met for owner in self.owners)

    @property
    def sentence(self) -> str:
        if (lacking := max(self.required, 1) - len(self.given_by)) > 0:
            return f"It needs {lacking} {'more ' if self.given_by else ''}approval{'s' if lacking > 1 else ''}."
        if groups := [owner.name for owner in self.owners if not owner.is_met]:
            return f"It needs approval by a member of {', and of '.join(groups)}."
        return "It has the approvals that it needs."


def items_of(revision: Revision) -> list[Item]:
    return [from_json(Item, item) for item in revision.items]


def is_own(change_set: ChangeSet, user: User) -> bool:
    """Whether this person's approval would be of their own work, where that is not allowed."""
    own = user.pk in (change_set.author_id, change_set.submitter_id)
    return own and not change_set.environment.allow_self_approval


def approvals_of(change_set: ChangeSet) -> Approvals:
    reviews = change_set.revision.reviews.filter(kind=Review.Kind.APPROVAL, voided_at=None)
    # Who has since lost the role no longer counts, unless the matter is over.
    people = people_with(change_set.environment, Role.REVIEWER) if change_set.is_open else User.objects.all()
    approvers = people.filter(pk__in=reviews.values("reviewer")).prefetch_related("groups").order_by("username")
    given_by = tuple(user for user in approvers if not (change_set.is_open and is_own(change_set, user)))
    groups = {group.name.casefold(): group for group in Group.objects.all()}
    owners = {}
    for name in sorted({owner for item in items_of(change_set.revision) for owner in item.owners}):
        if group := groups.get(name.casefold()) or groups.get(name.strip().removeprefix("@").casefold()):
            members = tuple(user for user in given_by if group in user.groups.all())
            owners[group.name] = Owner(group.name, True, members)
        else:
            owners[name] = Owner(name, False)
    return Approvals(change_set.environment.required_approvals, given_by, tuple(owners.values()))
