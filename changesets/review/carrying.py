"""Approvals that outlive a rebase, where the environment keeps them. They count only once the new revision passes."""

from django.utils import timezone

from changesets.access.actor import SERVER
from changesets.models import ChangeSet, Review, Revision
from changesets.repository import Commit
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.review.approvals import standing_reviews
from changesets.storage.writing import audit


def is_same_change(mirror: Mirror, tip: str, old: str, new: Commit) -> bool:
    """Whether the new head is the old one, brought up to date by git alone. Raises GitError.

    Whole trees are compared, so white space, modes, names, binary files and the place of each line all count. A patch
    id would overlook some of those. Where the old head conflicts, a person has chosen lines that nobody reviewed.
    """
    try:
        mirror.fetch([tip, old, new.id])
    except MissingCommit:
        return False
    merged = mirror.merge(tip, new.id)
    if merged in (None, mirror.commits([tip])[tip].tree) or merged != mirror.merge(tip, old):
        return False
    # A copy of one of the tip's commits hides in today's merge, and would come back if the tip reverted it.
    fork = mirror.merge_base(tip, new.id)
    return fork is not None and mirror.merge(fork, old) == new.tree


def carry_approvals(change_set: ChangeSet, revision: Revision) -> list[Review]:
    """From the current revision to the one that replaces it. The caller voids those that stay behind."""
    copies = (
        Review(
            revision=revision,
            reviewer=review.reviewer,
            kind=Review.Kind.APPROVAL,
            carried_from_id=review.carried_from_id or review.revision_id,
            awaits_pass=True,
        )
        for review in standing_reviews(change_set)
    )
    return Review.objects.bulk_create(copies)


def count_carried(change_set: ChangeSet) -> None:
    """Under the lock, when the revision has passed and so its owners are known."""
    awaiting = change_set.revision.reviews.filter(awaits_pass=True, voided_at=None)
    if not awaiting.exists():
        return
    for review in standing_reviews(change_set):
        if review.carried_from and awaiting.filter(pk=review.pk).update(awaits_pass=False):
            given_to = {"from_revision": review.carried_from.number, "from_head": review.carried_from.head}
            audit(SERVER, "change_set.approval_carried", change_set, reviewer=review.reviewer.username, **given_to)
    # A role or the setting has gone since the push. If it comes back, nothing must count that the log does not tell of.
    awaiting.update(voided_at=timezone.now())
