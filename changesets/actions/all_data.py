"""Asking for a run on all the data."""

from changesets.access.actor import Actor
from changesets.actions.common import attempt, check_seen
from changesets.judging.asking import run_again
from changesets.models import ChangeSet, Revision, Role, TokenScope
from changesets.review.allowed_actions import AllowedActions
from changesets.storage.writing import audit, locked_change_set
from gates.models import Run


def run_on_all_data(actor: Actor, change_set_id: str, revision: int | None = None) -> ChangeSet:
    """Lifts the plane file's bound for one run of the present revision. It does not wait for the answer."""
    with (
        attempt(actor, change_set_id, "run_whole", Role.AUTHOR, TokenScope.SUBMIT) as before,
        locked_change_set(before) as change_set,
    ):
        check_seen(before, change_set, revision)
        AllowedActions(actor, change_set).run_whole.check()
        present = change_set.revision
        # A second press must not throw away the work that the first began.
        if not (present.whole and present.run.stage in Run.UNDER_WAY):
            present.whole = present.whole or Revision.Whole.ASKED
            present.save(update_fields=["whole"])
            run_again(change_set)
        audit(actor, "change_set.whole_asked", change_set)
        return change_set
