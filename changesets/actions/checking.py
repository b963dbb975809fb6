"""Asking the gates again, without becoming the submitter of what one has not seen."""

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set
from changesets.actions.common import attempt
from changesets.actions.proposing import submit
from changesets.judging.asking import ask, deadline, run_again, wait_for_answer
from changesets.judging.reuse import forget_answer, has_answer
from changesets.judging.status import STOPPED
from changesets.models import ChangeSet, Role, TokenScope
from changesets.review.allowed_actions import AllowedActions
from changesets.storage.writing import audit, locked_change_set
from gates.models import Run


def check_again(actor: Actor, change_set_id: str) -> ChangeSet:
    """Fetch, ask again and wait a few seconds, as Submit does. It never submits."""
    until = deadline()
    with attempt(actor, change_set_id, "check_again", Role.AUTHOR, TokenScope.SUBMIT) as change_set:
        with locked_change_set(change_set) as change_set:
            audit(actor, "change_set.checked_again", change_set)
            # Whoever asks for this wants today's data, and no answer that the plane gave earlier.
            run = change_set.revision.run
            if change_set.is_open and (run.data_read_at or (run.stage in Run.UNDER_WAY and has_answer(change_set))):
                run_again(change_set)
            forget_answer(change_set)
        wait_for_answer(ask(change_set, STOPPED), until)
        return find_change_set(actor, change_set_id)


def submit_seen(actor: Actor, change_set_id: str, revision: int | None = None) -> ChangeSet:
    """Submit, unless that would cost a reviewer their approval of a revision that they have not seen.

    One who names no revision of a draft means its latest, as after a push of their own.
    """
    before = find_change_set(actor, change_set_id)
    if AllowedActions(actor, before).submit_costs_approval and (revision or before.state in ChangeSet.IN_REVIEW):
        return submit(actor, change_set_id, revision or before.revision.number)
    return submit(actor, change_set_id)
