"""Apply: push exactly the tree that was judged, onto exactly the tip that it was judged on.

Where the git host refuses the push, a worker has it merge the pull request instead (`changesets.pulls.merging`).
"""

import time

from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, mirror_of
from changesets.actions.common import attempt, check_seen, person_of
from changesets.errors import Refused
from changesets.judging.asking import ask, deadline, wait_for_answer, wait_until
from changesets.models import Application, ChangeSet, Environment, GitHost, PullRequest, Role, TokenScope
from changesets.repository import GitError
from changesets.repository.failures import PushRefused, RemoteError
from changesets.review.allowed_actions import AllowedActions
from changesets.review.life_cycle import mark_applied, move_tip
from changesets.storage.writing import audit, locked_change_set
from changesets.syncing.project_folder import folder_after
from changesets.syncing.sync import observe
from gates.models import Outcome

MOVED = "The environment's branch moved during the apply, so nothing was pushed. Apply again."
OTHER_TREE = "The merge is not the one that was judged, so nothing was pushed. All machines need the same git."
NO_PULL_REQUEST = (
    "The git host refused the push, and Redline knows of no open pull request for this branch. "
    "Open one and apply again, or let the server's account push to the environment's branch."
)
NOT_ASKED = "The git host refused the push, and was not asked in time to merge the pull request, so nothing was merged."
NO_ANSWER = "The git host was asked to merge the pull request, and has not answered yet. It reads applied once it has."
MERGED_OTHERWISE = (
    "The git host merged the pull request, but the result is not the tree that was judged: the branch may have moved "
    "at that moment. Redline now checks the branch as after a direct push."
)
# How long an Apply waits for the host to merge.
HOST_SECONDS = 45


def apply(actor: Actor, change_set_id: str, revision: int | None = None) -> ChangeSet:
    """If the branch moves meanwhile, the new merge is judged, and pushed if that is allowed and time is left."""
    until = deadline()
    with attempt(actor, change_set_id, "apply", Role.REVIEWER, TokenScope.APPLY) as seen:
        while True:
            change_set = ask(seen, [Outcome.COULD_NOT_RUN])
            if change_set.state == ChangeSet.State.APPLIED and change_set.applied_by == actor.user:
                # The fetch found this person's push, from an Apply that broke off.
                return change_set
            check_seen(seen, change_set, revision)
            wait_for_answer(change_set, until)
            push = _prepare(actor, seen, revision)
            if push and _push(actor, change_set, push):
                return find_change_set(actor, change_set_id)
            if time.monotonic() > until:
                raise Refused(MOVED)
            observe(seen.environment, [seen.pk])


def _prepare(actor: Actor, seen: ChangeSet, revision: int | None) -> Application | None:
    """The decision to apply, made under the lock and saved. None if the tip has moved since it was fetched."""
    change_set = find_change_set(actor, seen.pk)
    mirror, onto, head = mirror_of(change_set.environment), change_set.environment.tip, change_set.revision.head
    mirror.fetch({onto, head} - {""})
    # Another machine may have judged it, so the tree is built here too.
    tree = mirror.merge(onto, head) if onto else None
    with locked_change_set(change_set) as change_set:
        check_seen(seen, change_set, revision)
        offers = AllowedActions(actor, change_set)
        if change_set.is_open and (change_set.environment.tip != onto or offers.standing.is_stale):
            return None
        offers.apply.check()
        if tree is None or tree != offers.standing.run.tree or head != change_set.revision.head:
            raise Refused(OTHER_TREE)
        commit = mirror.commit(tree, [onto, head], merge_message(actor, change_set, offers), person_of(actor.account))
        audit(actor, "change_set.applying", change_set, commit=commit, tree=tree, onto=onto)
        judged = {"revision": change_set.revision, "run": offers.standing.run, "approvals": offers.approvals.record()}
        return Application.objects.create(user=actor.account, commit=commit, onto=onto, **judged)


def _push(actor: Actor, change_set: ChangeSet, push: Application) -> bool:
    """Outside the lock: the git host may be slow. After a crash in here, the next fetch finds the commit."""
    mirror = mirror_of(change_set.environment)
    try:
        pushed = mirror.push(push.commit, change_set.environment.branch, push.onto)
    except GitError as error:
        pulls = change_set.pull_requests.select_related("host__environment")
        if isinstance(error, RemoteError) and (pull := next((each for each in pulls if each.is_followed), None)):
            return _merge_on_host(actor, change_set, push, pull)
        Application.objects.filter(pk=push.pk).update(in_doubt=True)
        if isinstance(error, PushRefused) and change_set.environment.hosts.in_use().exists():
            raise Refused(NO_PULL_REQUEST) from None
        raise
    if not pushed:
        # Kept all the same: the host may have taken the push, and only its answer been lost.
        Application.objects.filter(pk=push.pk).update(in_doubt=True)
        return False
    tip = mirror.commits([push.commit])[push.commit]
    before = Environment.objects.get(pk=change_set.environment_id)
    folder = folder_after(mirror, before, push.commit)
    with locked_change_set(change_set) as change_set:
        if (change_set.environment.tip, change_set.environment.folder) == (push.onto, before.folder):
            move_tip(change_set.environment, tip, folder)
        mark_applied(actor, change_set, push.commit, push)
    return True


def _merge_on_host(actor: Actor, change_set: ChangeSet, push: Application, pull: PullRequest) -> bool:
    """False if the branch has moved, as for a push."""
    row = Application.objects.filter(pk=push.pk)
    row.update(pull_request=pull, started_at=timezone.now())
    # Its row goes when the change set is applied.
    wait_until(lambda: not row.filter(refusal="").exists(), HOST_SECONDS)
    with locked_change_set(change_set) as change_set:
        row.filter(asked_at=None, refusal="").update(refusal=f"{NOT_ASKED} {_trouble(pull)}".strip(), in_doubt=True)
        refusal = row.values_list("refusal", flat=True).first()
    if change_set.state == ChangeSet.State.APPLIED:
        if change_set.merged == ChangeSet.Merged.WITH_MORE:
            raise Refused(MERGED_OTHERWISE)
        return True
    if refusal == MOVED:
        return False
    raise Refused(refusal or NO_ANSWER)


def _trouble(pull: PullRequest) -> str:
    return next((host.error for host in GitHost.objects.filter(pk=pull.host_id)), "")


def merge_message(actor: Actor, change_set: ChangeSet, offers: AllowedActions) -> str:
    trailers = [
        f"Change-Set: {change_set.pk}",
        f"Revision: {change_set.revision.number}",
        *(f"Approved-by: {user.username}" for user in offers.approvals.given_by),
        *(
            f"Approval-carried-over: {user.username}, from revision {number}"
            for user in offers.approvals.given_by
            if (number := offers.approvals.carried_from.get(user.pk))
        ),
        f"Applied-by: {actor.account.username}",
    ]
    return "\n\n".join([change_set.title, f"Merge branch '{change_set.branch}'.", "\n".join(trailers)]) + "\n"
