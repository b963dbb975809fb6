"""What changed since an earlier revision. Both are merged into one tip, so that others' commits do not show."""

from dataclasses import dataclass, field

from changesets.access.lookup import mirror_of
from changesets.judging.inputs import inputs_in
from changesets.models import ChangeSet, Revision
from changesets.repository.mirror import MissingCommit
from changesets.repository.reading import Difference
from changesets.review.diff_sides import base_of, compare


@dataclass(frozen=True)
class Changes:
    differences: list[Difference]
    # Where the earlier revision conflicts with the tip. The old side of these holds both versions, between markers.
    conflicts: frozenset[str] = frozenset()
    # What to call the commits that those markers name.
    labels: dict[str, str] = field(default_factory=dict)


def can_compare(change_set: ChangeSet, earlier: Revision) -> bool:
    """Not if the target branch has dropped commits that the earlier revision stood on: its diff never showed them."""
    mirror, base = mirror_of(change_set.environment), base_of(change_set, change_set.revision)
    judged = inputs_in(earlier.run)
    tips = {earlier.earlier_tip, judged.tip if judged else ""} - {""}
    try:
        mirror.fetch([earlier.head, *tips])
    except MissingCommit:
        return False
    forks = (mirror.merge_base(tip, earlier.head) for tip in tips)
    kept = (change_set.environment.tip, base) if change_set.is_open else (base,)
    return all(fork and any(mirror.is_ancestor(fork, tip) for tip in kept) for fork in forks)


def changes_since(change_set: ChangeSet, earlier: Revision | None) -> Changes:
    """With None, or where the two cannot be compared, the whole diff. Raises GitError."""
    mirror, revision = mirror_of(change_set.environment), change_set.revision
    old, new = compare(change_set, revision)
    if earlier is None or not can_compare(change_set, earlier):
        return Changes(mirror.differences(old, new))
    base = base_of(change_set, revision)
    tree, conflicts = mirror.merge_with_conflicts(base, earlier.head) or (old, frozenset())
    differences = mirror.differences(tree, new)
    # A conflict over a whole file, as when one side deletes it, leaves no markers to differ from.
    for side in (old, earlier.head) if conflicts else ():
        lacking = conflicts - {path for each in differences for path in each.paths}
        differences += [each for each in mirror.differences(side, new) if each.paths & lacking]
    labels = {base: change_set.environment.branch, earlier.head: f"revision {earlier.number}"}
    return Changes(sorted(differences, key=lambda each: min(each.paths)), conflicts, labels)
