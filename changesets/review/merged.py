"""How a change went in without an Apply of its own."""

from dataclasses import dataclass

from changesets.models import ChangeSet

How = ChangeSet.Merged
_WAYS = {
    How.MERGE_COMMIT: "It was merged on the git host, by a merge commit.",
    How.FAST_FORWARD: "It was merged on the git host, by a fast-forward.",
    How.REWRITTEN: "It was merged on the git host, by a squash or a rebase.",
    How.WITH_MORE: "It was merged on the git host, along with changes that this report does not cover.",
    How.BENEATH: "It went in beneath another change set, which held its changes.",
    How.UNKNOWN: "It reached the target branch without being applied here.",
}


@dataclass(frozen=True)
class Merge:
    how: ChangeSet.Merged
    # The first on the target branch that holds the change. Empty if that is not known.
    commit: str = ""
    # The id of the change set that brought it along.
    beneath: str | None = None
    # A tip that did not hold it yet.
    onto: str = ""

    @property
    def sentence(self) -> str:
        return _WAYS[self.how]


def merge_of(change_set: ChangeSet) -> Merge | None:
    if change_set.is_open or not change_set.merged:
        return None
    return Merge(How(change_set.merged), change_set.merged_commit, change_set.merged_beneath_id)


def how_it_went_in(change_set: ChangeSet) -> str:
    """Empty unless it was merged without an Apply of its own."""
    if (merge := merge_of(change_set)) is None:
        return ""
    was_approved = change_set.state == ChangeSet.State.APPLIED
    return f"{merge.sentence} It {'had been' if was_approved else 'was not'} approved here."
