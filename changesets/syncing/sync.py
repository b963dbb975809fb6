"""Bring what is stored up to date with the repository: the tip, new revisions, and merges made elsewhere."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from changesets.access.actor import SERVER, Actor
from changesets.access.lookup import change_sets_in_full, mirror_of
from changesets.errors import Refused
from changesets.judging.asking import run_again
from changesets.models import Application, ChangeSet, Environment
from changesets.repository import Commit, GitError
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.review.carrying import is_same_change
from changesets.review.life_cycle import add_revision, mark_applied, mark_merged_on_host, move_tip, send_back
from changesets.review.merged import Merge
from changesets.storage.writing import audit, changed, locked, update
from changesets.syncing.merges import find_merge
from changesets.syncing.project_folder import folder_after
from changesets.syncing.pull_requests import claim_merges, heads_of

NO_BRANCH = "The environment's branch is not in the repository."
REWRITTEN = "The environment's branch was rewritten, so this change now brings more than was reviewed."
_TRIES = 5


@dataclass
class _Sighting:
    """The repository as it was seen once, and what that means for the change sets."""

    # As stored before the look.
    environment: Environment
    tip: Commit | None
    # The project's, at that tip.
    folder: str
    # By change set id: the head that was stored, and the one seen.
    moved: dict[str, tuple[str, Commit | None]] = field(default_factory=dict)
    # Change sets whose branch the host deleted, or moved to the merge, once it had merged them.
    done_with: dict[str, Merge] = field(default_factory=dict)
    # Change sets that hold commits which a rewrite took off the environment's branch.
    grown: list[str] = field(default_factory=list)
    landed: list[Application] = field(default_factory=list)
    # By change set id: the approved head, and how it went in.
    merged: dict[str, tuple[str, Merge]] = field(default_factory=dict)
    # By change set id: the head that the one seen only brings up to date.
    rebased: dict[str, str] = field(default_factory=dict)

    @property
    def tip_id(self) -> str:
        return self.tip.id if self.tip else ""


def observe(environment: Environment, only: Iterable[str] | None = None, actor: Actor = SERVER) -> dict[str, str]:
    """Look at all open change sets, or at some. Returns every branch's commit. Raises GitError."""
    chosen = None if only is None else list(only)
    for _ in range(_TRIES):
        environment = Environment.objects.get(pk=environment.pk)
        stored = _stored_heads(environment, chosen)
        mirror = mirror_of(environment)
        heads = heads_of(mirror, environment)
        try:
            sighting = _look(mirror, environment, stored, heads)
        except MissingCommit:
            # A branch was rewritten between the two calls.
            continue
        is_same = (sighting.tip_id, sighting.folder) == (environment.tip, environment.folder)
        if (is_same and not sighting.moved) or _record(sighting, actor):
            return heads
    raise Refused("The repository's branches keep moving. Try again.")


def sync(environment: Environment) -> str:
    """Observe all, and keep the outcome for the admins. Returns the error's sentence, if any."""
    try:
        error = "" if environment.branch in observe(environment) else NO_BRANCH
    except (GitError, Refused) as failure:
        error = str(failure)
    columns = {} if error else {"synced_at": timezone.now()}
    Environment.objects.filter(pk=environment.pk).update(sync_error=error, **columns)
    return error


def take_due(busy: Iterable[int] = ()) -> list[Environment]:
    """The environments whose turn it is. Of several workers, one gets each."""
    later = timezone.now() + timedelta(seconds=settings.RL_SYNC_SECONDS)
    return [
        environment
        for environment in Environment.objects.filter(next_sync_at__lte=timezone.now()).exclude(pk__in=busy)
        if Environment.objects.filter(pk=environment.pk, next_sync_at=environment.next_sync_at).update(
            next_sync_at=later
        )
    ]


def _stored_heads(environment: Environment, only: list[str] | None) -> dict[str, tuple[str, str]]:
    """By change set id: its branch, and its head or nothing."""
    watched = environment.change_sets.filter(state__in=ChangeSet.OPEN)
    if only is not None:
        watched = watched.filter(Q(pk__in=only) | Q(state=ChangeSet.State.APPROVED))
    rows = watched.values_list("pk", "branch", "current__head", "branch_missing")
    return {key: (branch, "" if missing else head) for key, branch, head, missing in rows}


def _look(
    mirror: Mirror, environment: Environment, stored: dict[str, tuple[str, str]], heads: dict[str, str]
) -> _Sighting:
    tip = heads.get(environment.branch, "")
    moved = {
        key: (head, heads.get(branch, "")) for key, (branch, head) in stored.items() if heads.get(branch, "") != head
    }
    wanted = {tip, *(seen for _, seen in moved.values())} - {""}
    mirror.fetch(wanted)
    commits = mirror.commits(wanted)
    folder = folder_after(mirror, environment, tip) if tip else environment.folder
    sighting = _Sighting(environment, commits.get(tip), folder)
    sighting.moved = {key: (head, commits.get(seen)) for key, (head, seen) in moved.items()}
    if tip and tip != environment.tip:
        # Read after the look, so that any push of ours that it saw is among them.
        pushes = Application.objects.filter(revision__change_set__environment=environment)
        sighting.landed = [
            push for push in pushes.select_related("revision", "user") if mirror.is_ancestor(push.commit, tip)
        ]
        _find_merges(mirror, sighting)
        sighting.landed += claim_merges(mirror, sighting.merged)
        _find_grown(mirror, sighting)
    if tip and moved:
        _find_done_with(mirror, sighting)
        if environment.keep_approvals:
            _find_rebased(mirror, sighting)
    return sighting


def _find_merges(mirror: Mirror, sighting: _Sighting) -> None:
    """Of approved change sets, now: the SQL that they bring must not be taken for a direct push."""
    environment, tip = sighting.environment, sighting.tip_id
    approved = change_sets_in_full().filter(environment=environment, state=ChangeSet.State.APPROVED)
    since = environment.tip if mirror.resolve(environment.tip or "-") else ""
    for change_set in approved.exclude(pk__in=[push.revision.change_set_id for push in sighting.landed]):
        if merge := find_merge(change_set, tip, since):
            head, newer = change_set.revision.head, sighting.moved.get(change_set.pk, ("", None))[1]
            # If a later head went in too, what was merged is not what was approved.
            if not newer or newer.id == head or not mirror.holds(tip, newer.id) or _is_merge(newer, merge):
                sighting.merged[change_set.pk] = (head, merge)


def _find_done_with(mirror: Mirror, sighting: _Sighting) -> None:
    seen = {key: commit for key, (_, commit) in sighting.moved.items()}
    ahead = mirror.not_in(sighting.tip_id, (commit.id for commit in seen.values() if commit))
    over = [key for key, commit in seen.items() if commit is None or commit.id not in ahead]
    for change_set in change_sets_in_full().filter(pk__in=over):
        commit, merge = seen[change_set.pk], find_merge(change_set, sighting.tip_id)
        if merge and (commit is None or _is_merge(commit, merge)):
            sighting.done_with[change_set.pk] = merge


def _find_rebased(mirror: Mirror, sighting: _Sighting) -> None:
    in_review = ChangeSet.objects.filter(pk__in=sighting.moved, state__in=ChangeSet.IN_REVIEW)
    for key, head in in_review.values_list("pk", "current__head"):
        if (seen := sighting.moved[key][1]) and is_same_change(mirror, sighting.tip_id, head, seen):
            sighting.rebased[key] = head


def _is_merge(newer: Commit, merge: Merge) -> bool:
    """Whether a branch's newer head is only what the host made of the older one, and so no new revision."""
    return newer.id == merge.commit and merge.how != ChangeSet.Merged.WITH_MORE


def _find_grown(mirror: Mirror, sighting: _Sighting) -> None:
    """Applying one of these would bring back commits that no reviewer saw in its diff."""
    old, new = sighting.environment.tip, sighting.tip_id
    if not old or mirror.is_ancestor(old, new):
        return
    in_review = sighting.environment.change_sets.filter(state__in=ChangeSet.IN_REVIEW)
    for key, head in in_review.values_list("pk", "current__head"):
        with suppress(MissingCommit):
            mirror.fetch([old, head])
            if mirror.is_ancestor(mirror.merge_base(old, head) or new, new):
                continue
        sighting.grown.append(key)


def _record(sighting: _Sighting, actor: Actor) -> bool:
    """False if another process stored something meanwhile, which may be newer than what was seen."""
    before = sighting.environment
    with locked(before.pk) as environment:
        if (environment.repository_url, environment.branch) != (before.repository_url, before.branch):
            return False
        if (environment.tip, environment.folder) != (sighting.tip_id, sighting.folder):
            if (environment.tip, environment.folder) != (before.tip, before.folder):
                return False
            move_tip(environment, sighting.tip, sighting.folder)
            changes = changed({"folder": before.folder}, {"folder": sighting.folder})
            tips = {"old": before.tip, "new": environment.tip}
            audit(SERVER, "environment.moved", environment, **tips, folder=sighting.folder, changes=changes)
        for push in sighting.landed:
            change_set = change_sets_in_full().get(pk=push.revision.change_set_id)
            mark_applied(Actor(push.user, part="server"), change_set, push.commit, push)
        for change_set in change_sets_in_full().filter(pk__in=sighting.merged, state=ChangeSet.State.APPROVED):
            head, merge = sighting.merged[change_set.pk]
            if change_set.revision.head == head:
                mark_merged_on_host(change_set, merge)
        for change_set in change_sets_in_full().filter(pk__in=sighting.grown, state__in=ChangeSet.IN_REVIEW):
            send_back(change_set, REWRITTEN)
        moved = change_sets_in_full().filter(pk__in=sighting.moved, state__in=ChangeSet.OPEN)
        lost = [each for each in moved if not _move_head(actor, each, sighting)]
        return not lost


def _move_head(actor: Actor, change_set: ChangeSet, sighting: _Sighting) -> bool:
    stored, seen = sighting.moved[change_set.pk]
    now = "" if change_set.branch_missing else change_set.revision.head
    if now != stored:
        return now == (seen.id if seen else "")
    if merge := sighting.done_with.get(change_set.pk):
        mark_merged_on_host(change_set, merge)
    elif seen and seen.id != change_set.revision.head:
        may_stay = change_set.state in ChangeSet.IN_REVIEW and change_set.environment.keep_approvals
        is_same = may_stay and sighting.rebased.get(change_set.pk) == change_set.revision.head
        add_revision(actor, change_set, seen, sighting.environment.tip, is_same)
    else:
        update(change_set, branch_missing=seen is None)
        audit(SERVER, "change_set.branch_restored" if seen else "change_set.branch_deleted", change_set)
        run_again(change_set)
    return True
