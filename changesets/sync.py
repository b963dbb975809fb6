"""Bring what is stored up to date with the repository: the tip, new revisions, and merges made elsewhere."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from changesets.actor import SERVER, Actor
from changesets.errors import Refused
from changesets.judging.asking import run_again
from changesets.life_cycle import add_revision, mark_applied, mark_merged_on_host, move_tip, send_back
from changesets.lookup import change_sets_in_full, mirror_of
from changesets.models import Application, ChangeSet, Environment
from changesets.repository import Commit, GitError
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.writing import audit, locked, update

NO_BRANCH = "The environment's branch is not in the repository."
REWRITTEN = "The environment's branch was rewritten, so this change now brings more than was reviewed."
_TRIES = 5
# How far back a merge is looked for, when the branch has moved on since.
_RECENT_COMMITS = 30


@dataclass
class _Sighting:
    """The repository as it was seen once, and what that means for the change sets."""

    # As stored before the look.
    environment: Environment
    tip: Commit | None
    # By change set id: the head that was stored, and the one seen.
    moved: dict[str, tuple[str, Commit | None]] = field(default_factory=dict)
    # Change sets whose branch was deleted after the host had merged it.
    done_with: set[str] = field(default_factory=set)
    # Change sets that hold commits which a rewrite took off the environment's branch.
    grown: list[str] = field(default_factory=list)
    landed: list[Application] = field(default_factory=list)
    # By change set id: the approved head, and the commit that brought it in.
    merged: dict[str, tuple[str, str]] = field(default_factory=dict)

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
        heads = mirror.heads()
        try:
            sighting = _look(mirror, environment, stored, heads)
        except MissingCommit:
            # A branch was rewritten between the two calls.
            continue
        if (sighting.tip_id == environment.tip and not sighting.moved) or _record(sighting, actor):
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
    sighting = _Sighting(environment, commits.get(tip))
    sighting.moved = {key: (head, commits.get(seen)) for key, (head, seen) in moved.items()}
    if tip and tip != environment.tip:
        # Read after the look, so that any push of ours that it saw is among them.
        pushes = Application.objects.filter(revision__change_set__environment=environment)
        sighting.landed = [
            push for push in pushes.select_related("revision", "user") if mirror.is_ancestor(push.commit, tip)
        ]
        _find_merges(mirror, sighting)
        _find_grown(mirror, sighting)
    for key, (head, seen) in moved.items():
        if tip and not seen:
            with suppress(MissingCommit):
                mirror.fetch([head])
                sighting.done_with |= {key} if mirror.holds(tip, head) else set()
    return sighting


def _find_merges(mirror: Mirror, sighting: _Sighting) -> None:
    """Of approved change sets, now: the SQL that they bring must not be taken for a direct push."""
    environment = sighting.environment
    approved = environment.change_sets.filter(state=ChangeSet.State.APPROVED).values_list("pk", "current__head")
    ours = {push.revision.change_set_id for push in sighting.landed}
    if not (waiting := [(key, head) for key, head in approved if key not in ours]):
        return
    since = environment.tip if mirror.resolve(environment.tip or "-") else None
    pushed = {push.commit for push in sighting.landed}
    recent = [commit for commit in mirror.history(sighting.tip_id, _RECENT_COMMITS, since) if commit.id not in pushed]
    for key, head in waiting:
        with suppress(MissingCommit):
            mirror.fetch([head])
            merge = next((each.id for each in reversed(recent) if mirror.merge(each.id, head) == each.tree), None)
            newer = sighting.moved.get(key, ("", None))[1]
            # If a later head went in too, what was merged is not what was approved.
            if merge and not (newer and newer.id not in (head, merge) and mirror.holds(sighting.tip_id, newer.id)):
                sighting.merged[key] = (head, merge)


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
        if environment.tip != sighting.tip_id:
            if environment.tip != before.tip:
                return False
            move_tip(environment, sighting.tip)
            audit(SERVER, "environment.moved", environment, old=before.tip, new=environment.tip)
        for push in sighting.landed:
            change_set = change_sets_in_full().get(pk=push.revision.change_set_id)
            mark_applied(Actor(push.user, part="server"), change_set, push.commit, push)
        for change_set in change_sets_in_full().filter(pk__in=sighting.merged, state=ChangeSet.State.APPROVED):
            head, commit = sighting.merged[change_set.pk]
            if change_set.revision.head == head:
                mark_applied(SERVER, change_set, commit)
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
    if seen and seen.id != change_set.revision.head:
        add_revision(actor, change_set, seen, sighting.environment.tip)
    elif change_set.pk in sighting.done_with:
        mark_merged_on_host(change_set)
    else:
        update(change_set, branch_missing=seen is None)
        audit(SERVER, "change_set.branch_restored" if seen else "change_set.branch_deleted", change_set)
        run_again(change_set)
    return True
