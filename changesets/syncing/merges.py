"""Whether a change reached its target branch without an Apply of its own, and how."""

from collections.abc import Sequence
from contextlib import suppress

from django.db.models import Q

from changesets.access.lookup import mirror_of
from changesets.models import Application, ChangeSet, Revision
from changesets.repository import Commit
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.review.merged import Merge
from gates.common.cache import SizedCache

How = ChangeSet.Merged
# How far back a merge is looked for, and among how many change sets one that is stacked on this.
_RECENT_COMMITS = 100
_NEIGHBOURS = 500

# A change set in conflict is asked about the same commits each time that the tip moves.
_held: SizedCache[bool] = SizedCache(50_000)


def find_merge(change_set: ChangeSet, tip: str, since: str = "") -> Merge | None:
    """Of the current revision. With `since`, only the commits after that one are looked at. Raises GitError."""
    mirror, head = mirror_of(change_set.environment), change_set.revision.head
    revisions = list(change_set.revisions.only("change_set", "head", "earlier_tip").order_by("-number"))
    with suppress(MissingCommit):
        mirror.fetch([tip, head])
        tips = [since] if since else [each.earlier_tip for each in revisions if each.earlier_tip]
        if onto := next((each for each in tips if not _holds(mirror, each, head)), None):
            merge = _among_recent(mirror, change_set, tip, onto)
            if merge and (merge.how == How.MERGE_COMMIT or not _was_emptied(mirror, revisions, onto)):
                return merge
    return None


def _among_recent(mirror: Mirror, change_set: ChangeSet, tip: str, onto: str) -> Merge | None:
    head = change_set.revision.head
    recent = mirror.history(tip, _RECENT_COMMITS, onto)[::-1]
    commit = _first_holding(mirror, recent, head)
    if commit and commit.parents and _holds(mirror, commit.parents[0], head):
        return Merge(How.UNKNOWN, onto=onto)
    if commit and (applied := _applied_as(change_set, commit)):
        return Merge(How.BENEATH, commit.id, applied, onto)
    if commit and head in (commit.id, *commit.parents):
        return Merge(How.FAST_FORWARD if head == commit.id else How.MERGE_COMMIT, commit.id, onto=onto)
    for other, above in _stacked_on(mirror, change_set):
        # Where the upper change edits the same lines, a squash of it leaves no trace of the lower one.
        carrier = _first_holding(mirror, [commit] if commit else recent, above)
        if carrier and not _holds(mirror, onto, above):
            return Merge(How.BENEATH, carrier.id, other, onto)
    if commit is None:
        return None
    # A rebase spreads the change over several commits, and started from any that came before.
    starts = [*(each.id for each in reversed(recent[: recent.index(commit)])), onto]
    is_alone = any(mirror.merge(start, head) == commit.tree for start in starts)
    return Merge(How.REWRITTEN if is_alone else How.WITH_MORE, commit.id, onto=onto)


def _first_holding(mirror: Mirror, commits: Sequence[Commit], head: str) -> Commit | None:
    return next((commit for commit in commits if _holds(mirror, commit.id, head)), None)


def _holds(mirror: Mirror, commit: str, head: str) -> bool:
    if (known := _held.get((commit, head))) is not None:
        return known
    mirror.fetch([commit, head])
    return _held.put((commit, head), mirror.holds(commit, head))


def _applied_as(change_set: ChangeSet, commit: Commit) -> str | None:
    """The other change set whose Apply made this commit."""
    pushes = Application.objects.filter(commit=commit.id).values("revision__change_set")
    made = Q(applied_commit=commit.id, applied_by__isnull=False) | Q(pk__in=pushes)
    others = change_set.environment.change_sets.exclude(pk=change_set.pk)
    return others.filter(made).values_list("pk", flat=True).first()


def _stacked_on(mirror: Mirror, change_set: ChangeSet) -> list[tuple[str, str]]:
    """The ids and heads of the change sets that were branched from this one's head."""
    others = change_set.environment.change_sets.exclude(pk=change_set.pk).order_by("-updated_at")
    heads = list(others.values_list("pk", "current__head")[:_NEIGHBOURS])
    above = mirror.descendants(change_set.revision.head, (head for _, head in heads))
    return [(key, head) for key, head in heads if head in above]


def _was_emptied(mirror: Mirror, revisions: Sequence[Revision], onto: str) -> bool:
    """A branch that was reset to the target branch is held by it too, but brought none of its own files."""
    if len(revisions) < 2 or not revisions[1].earlier_tip:
        return False
    now, before = revisions[:2]
    try:
        mirror.fetch([before.earlier_tip, before.head])
    except MissingCommit:
        return False
    if not _holds(mirror, now.earlier_tip or onto, now.head) and mirror.is_ancestor(before.head, now.head):
        return False
    return _paths(mirror, onto, now.head).isdisjoint(_paths(mirror, before.earlier_tip, before.head))


def _paths(mirror: Mirror, tip: str, head: str) -> set[str]:
    differences = mirror.differences(mirror.merge_base(tip, head) or tip, head)
    return {path for each in differences for path in each.paths}
