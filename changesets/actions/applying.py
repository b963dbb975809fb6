"""Apply: push exactly the tree that was judged, onto exactly the tip that it was judged on."""

import time

from changesets.actions.common import attempt, check_seen, person_of
from changesets.actor import Actor
from changesets.errors import Refused
from changesets.judging.asking import ask, deadline, wait_for_answer
from changesets.life_cycle import mark_applied, move_tip
from changesets.lookup import find_change_set, mirror_of
from changesets.models import Application, ChangeSet, Role, Scope
from changesets.offers import Offers
from changesets.repository import GitError
from changesets.sync import observe
from changesets.writing import audit, locked_change_set
from gates.models import Outcome

MOVED = "The environment's branch moved during the apply, so nothing was pushed. Apply again."
OTHER_TREE = "The merge is not the one that was judged, so nothing was pushed. All machines need the same git."


def apply(actor: Actor, change_set_id: str, revision: int | None = None) -> ChangeSet:
    """If the branch moves meanwhile, the new merge is judged, and pushed if that is allowed and time is left."""
    until = deadline()
    with attempt(actor, change_set_id, "apply", Role.REVIEWER, Scope.APPLY) as seen:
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
        offers = Offers(actor, change_set)
        if change_set.is_open and (change_set.environment.tip != onto or offers.standing.is_stale):
            return None
        offers.apply.check()
        if tree is None or tree != offers.standing.run.tree or head != change_set.revision.head:
            raise Refused(OTHER_TREE)
        commit = mirror.commit(tree, [onto, head], _message(actor, change_set, offers), person_of(actor.account))
        audit(actor, "change_set.applying", change_set, commit=commit, tree=tree, onto=onto)
        judged = {"revision": change_set.revision, "run": offers.standing.run}
        return Application.objects.create(user=actor.account, commit=commit, onto=onto, **judged)


def _push(actor: Actor, change_set: ChangeSet, push: Application) -> bool:
    """Outside the lock: the git host may be slow. After a crash in here, the next fetch finds the commit."""
    mirror = mirror_of(change_set.environment)
    try:
        pushed = mirror.push(push.commit, change_set.environment.branch, push.onto)
    except GitError:
        Application.objects.filter(pk=push.pk).update(in_doubt=True)
        raise
    if not pushed:
        # Kept all the same: the host may have taken the push, and only its answer been lost.
        Application.objects.filter(pk=push.pk).update(in_doubt=True)
        return False
    tip = mirror.commits([push.commit])[push.commit]
    with locked_change_set(change_set) as change_set:
        if change_set.environment.tip == push.onto:
            move_tip(change_set.environment, tip)
        mark_applied(actor, change_set, push.commit, push)
    return True


def _message(actor: Actor, change_set: ChangeSet, offers: Offers) -> str:
    trailers = [
        f"Change-Set: {change_set.pk}",
        f"Revision: {change_set.revision.number}",
        *(f"Approved-by: {user.username}" for user in offers.approvals.given_by),
        f"Applied-by: {actor.account.username}",
    ]
    return "\n\n".join([change_set.title, f"Merge branch '{change_set.branch}'.", "\n".join(trailers)]) + "\n"
