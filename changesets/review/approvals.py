"""Whether a revision has the approvals that it needs: by today's roles and groups, or by those at its Apply."""

from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group, User

from changesets.access.rights import people_with
from changesets.models import ChangeSet, Review, Revision, Role
from gates.common.serial import from_json
from gates.report.document import Item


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
    # 0 where nothing is asked any more, or what was asked is not on record.
    required: int
    given_by: tuple[User, ...]
    owners: tuple[Owner, ...]
    # Of a closed change set: each name that had approved, and the latest revision that it approved.
    voided: tuple[tuple[str, int], ...] = ()
    # By account id: the earlier revision that an approval was given to.
    carried_from: dict[int, int] = field(default_factory=dict)
    # Those whose approval is carried over once this revision passes.
    awaiting_pass: tuple[User, ...] = ()

    @property
    def standing(self) -> tuple[User, ...]:
        """Whose approval an edit or a Close would void."""
        return (*self.given_by, *self.awaiting_pass)

    @property
    def with_revisions(self) -> list[tuple[User, int | None]]:
        return [(user, self.carried_from.get(user.pk)) for user in self.standing]

    @property
    def is_met(self) -> bool:
        return len(self.given_by) >= max(self.required, 1) and all(owner.is_met for owner in self.owners)

    @property
    def sentence(self) -> str:
        if (lacking := max(self.required, 1) - len(self.standing)) > 0:
            return f"It needs {lacking} {'more ' if self.standing else ''}approval{'s' if lacking > 1 else ''}."
        if self.awaiting_pass:
            return "An approval of an earlier revision counts only once this one has passed."
        if groups := [owner.name for owner in self.owners if not owner.is_met]:
            return f"It needs approval by a member of {', and of '.join(groups)}."
        return "It has the approvals that it needs."

    def record(self) -> dict[str, Any]:
        """As JSON, to be kept with an applied change set."""
        owners = [[owner.name, owner.is_group, [user.pk for user in owner.approved_by]] for owner in self.owners]
        record = {"required": self.required, "given_by": [user.pk for user in self.given_by], "owners": owners}
        return record | {"carried_from": list(self.carried_from.items())}


def items_of(revision: Revision) -> list[Item]:
    return [from_json(Item, item) for item in revision.items]


def is_own(change_set: ChangeSet, user: User) -> bool:
    """Whether this person's approval would be of their own work, where that is not allowed."""
    own = user.pk in (change_set.author_id, change_set.submitter_id)
    return own and not change_set.environment.allow_self_approval


def standing_reviews(change_set: ChangeSet) -> list[Review]:
    """The current revision's approvals that today's roles and settings allow: each person's latest, by name."""
    reviews = change_set.revision.reviews.filter(kind=Review.Kind.APPROVAL, voided_at=None)
    if not change_set.environment.keep_approvals:
        reviews = reviews.filter(carried_from=None)
    # Who has since lost the role no longer counts.
    reviews = reviews.filter(reviewer__in=people_with(change_set.environment, Role.REVIEWER))
    loaded = reviews.select_related("reviewer", "carried_from").prefetch_related("reviewer__groups")
    latest = {review.reviewer_id: review for review in loaded.order_by("reviewer__username", "id")}
    return [review for review in latest.values() if not is_own(change_set, review.reviewer)]


def approvals_of(change_set: ChangeSet) -> Approvals:
    if not change_set.is_open:
        return _recorded(change_set.approvals) if change_set.approvals else _given(change_set)
    reviews = standing_reviews(change_set)
    given_by = tuple(review.reviewer for review in reviews if not review.awaits_pass)
    groups = {group.name.casefold(): group for group in Group.objects.all()}
    owners = {}
    for name in sorted({owner for item in items_of(change_set.revision) for owner in item.owners}):
        if group := groups.get(name.casefold()) or groups.get(name.strip().removeprefix("@").casefold()):
            members = tuple(user for user in given_by if group in user.groups.all())
            owners[group.name] = Owner(group.name, True, members)
        else:
            owners[name] = Owner(name, False)
    return Approvals(
        change_set.environment.required_approvals,
        given_by,
        tuple(owners.values()),
        carried_from={review.reviewer_id: review.carried_from.number for review in reviews if review.carried_from},
        awaiting_pass=tuple(review.reviewer for review in reviews if review.awaits_pass),
    )


def _recorded(record: dict[str, Any]) -> Approvals:
    users = User.objects.in_bulk(record["given_by"])
    owners = (Owner(name, is_group, tuple(users[key] for key in by)) for name, is_group, by in record["owners"])
    given_by = tuple(users[key] for key in record["given_by"])
    return Approvals(record["required"], given_by, tuple(owners), carried_from=dict(record.get("carried_from", ())))


def _given(change_set: ChangeSet) -> Approvals:
    """Only who approved: today's settings say nothing of a matter that is over."""
    reviews = Review.objects.filter(revision__change_set=change_set, kind=Review.Kind.APPROVAL)
    standing = User.objects.filter(pk__in=reviews.filter(voided_at=None).values("reviewer")).order_by("username")
    if standing:
        return Approvals(0, tuple(standing), ())
    latest = dict(
        reviews.filter(carried_from=None).order_by("id").values_list("reviewer__username", "revision__number")
    )
    return Approvals(0, (), (), tuple(sorted(latest.items())))
