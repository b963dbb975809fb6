"""What someone may do with a change set now. Pages show these, and actions check the same ones under the lock."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.rights import hindrance, roles_of
from changesets.errors import Forbidden, Refused
from changesets.judging.status import RunStatus, standing_of
from changesets.models import Application, ChangeSet, Environment, Role, TokenScope
from changesets.repository.mirror import PUSH_SECONDS
from changesets.review.approvals import Approvals, approvals_of, is_own
from gates.report import gate

NOT_SUBMITTED = "This change set is a draft: it has to be submitted first."
OWN_WORK = "Neither the author nor the submitter may approve a change set."
CARRIED_OVER = "Your approval of revision {number} was carried over to this one."
BEING_APPLIED = "This change set is being applied. Try again in a minute."
NO_SAMPLE_PASSED = "A run on all the data takes a dry run that passed on the sample."
State = ChangeSet.State


@dataclass(frozen=True)
class ActionState:
    # Whether to show the button at all, and whether it is on.
    offered: bool
    allowed: bool
    sentence: str = ""
    # The refusal is for who is asking, and not for the state of the change set.
    forbidden: bool = False

    def check(self) -> None:
        if not self.allowed:
            raise (Forbidden if self.forbidden else Refused)(self.sentence)


def _no(sentence: str) -> ActionState:
    return ActionState(True, False, sentence)


def _not_for_you(sentence: str) -> ActionState:
    return ActionState(False, False, sentence, forbidden=True)


class AllowedActions:
    def __init__(self, actor: Actor, change_set: ChangeSet) -> None:
        self._actor, self._change_set = actor, change_set
        self._role = roles_of(actor).get(change_set.environment_id)
        self._is_author = actor.user is not None and actor.user.pk == change_set.author_id

    @cached_property
    def standing(self) -> RunStatus:
        return standing_of(self._change_set)

    @cached_property
    def approvals(self) -> Approvals:
        return approvals_of(self._change_set)

    @property
    def submit(self) -> ActionState:
        """On beside a refusal too, since pressing it asks again."""
        answer = self.standing.verdict.submit
        offered = self._change_set.state == State.DRAFT or (self.standing.verdict.settled and not answer.allowed)
        return self.barred(Role.AUTHOR, TokenScope.SUBMIT) or ActionState(offered, True, answer.sentence)

    @property
    def submit_costs_approval(self) -> bool:
        """Whether becoming the submitter would take from this person the right to approve."""
        may_approve = self._role is not None and self._role.covers(Role.REVIEWER) and not self._actor.is_agent
        return may_approve and not self._is_author and not self._change_set.environment.allow_self_approval

    @property
    def check_again(self) -> ActionState:
        """Beside Submit, for all but the author, who loses nothing by that."""
        offered = self.submit.offered and not self._is_author
        return self.barred(Role.AUTHOR, TokenScope.SUBMIT) or ActionState(offered, True)

    @property
    def run_whole(self) -> ActionState:
        """Shown beside the figures of a sample. A script may also ask before those are in, or once more."""
        if barred := self.barred(Role.AUTHOR, TokenScope.SUBMIT):
            return barred
        summary = self.standing.summary
        ran = any((each.gate, each.state) == (gate.Gate.DRY_RUN, gate.State.PASSED) for each in summary.gates)
        if summary.verdict.settled and not ran and not self._change_set.revision.whole:
            return ActionState(False, False, NO_SAMPLE_PASSED)
        offer = self._unless_being_applied()
        return ActionState(summary.sampled, offer.allowed, offer.sentence)

    @property
    def approve(self) -> ActionState:
        answer = self.standing.verdict.approve
        if barred := self.barred(Role.REVIEWER, TokenScope.REVIEW):
            return barred
        if not answer.allowed:
            return _no(answer.sentence)
        if is_own(self._change_set, self._actor.account):
            return ActionState(True, False, OWN_WORK, forbidden=True)
        if self._change_set.state == State.DRAFT:
            return _no(NOT_SUBMITTED)
        if self._actor.user in self.approvals.given_by:
            earlier = self.approvals.carried_from.get(self._actor.account.pk)
            said = CARRIED_OVER.format(number=earlier) if earlier else "You have approved this revision."
            return ActionState(self._change_set.state != State.APPROVED, False, said)
        return ActionState(self._change_set.state != State.APPROVED, True, answer.sentence)

    @property
    def request_changes(self) -> ActionState:
        if barred := self.barred(Role.REVIEWER, TokenScope.REVIEW):
            return barred
        if self._change_set.state == State.DRAFT:
            return ActionState(False, False, NOT_SUBMITTED)
        return self._unless_being_applied()

    @property
    def apply(self) -> ActionState:
        answer, state = self.standing.verdict.approve, self._change_set.state
        if barred := self.barred(Role.REVIEWER, TokenScope.APPLY):
            return barred
        if not answer.allowed:
            return ActionState(state == State.APPROVED, False, answer.sentence)
        if state == State.DRAFT:
            return ActionState(False, False, "This change set is a draft: it has to be submitted and approved first.")
        if not self.approvals.is_met:
            return ActionState(
                state == State.APPROVED, False, f"This change set is not approved. {self.approvals.sentence}"
            )
        return ActionState(True, True, answer.sentence)

    @property
    def close(self) -> ActionState:
        return self.barred(self._role_to_manage, TokenScope.PROPOSE) or self._unless_being_applied()

    @property
    def reopen(self) -> ActionState:
        if self._change_set.state != State.CLOSED:
            return ActionState(False, False, "Only a closed change set can be reopened.")
        return self._lacking(self._role_to_manage, TokenScope.PROPOSE) or ActionState(True, True)

    @property
    def describe(self) -> ActionState:
        return self.barred(Role.AUTHOR if self._is_author else Role.ADMIN, TokenScope.PROPOSE) or ActionState(
            True, True
        )

    @cached_property
    def edit(self) -> ActionState:
        if barred := self.barred(Role.AUTHOR, TokenScope.PROPOSE):
            return barred
        # Another's edit would be judged under the author's grants, and its maker could approve it.
        if not self._is_author:
            return _not_for_you("Only the author may edit a change set's files here.")
        if self._change_set.fork_ref:
            return ActionState(False, False, "This branch is in a fork, so edit it there.")
        if Environment.objects.filter(branch=self._change_set.branch).exists():
            return ActionState(False, False, "This is an environment's own branch, so it changes only by a change set.")
        return ActionState(True, True)

    @property
    def comment(self) -> ActionState:
        return self._lacking(Role.AUTHOR, TokenScope.PROPOSE) or ActionState(True, True)

    def barred(self, role: Role, scope: TokenScope) -> ActionState | None:
        """What no verdict can mend: who is asking, or that the matter is over."""
        if lacking := self._lacking(role, scope):
            return lacking
        return (
            None
            if self._change_set.is_open
            else ActionState(False, False, f"This change set is {self._change_set.state}.")
        )

    @property
    def _role_to_manage(self) -> Role:
        return Role.AUTHOR if self._is_author else Role.ADMIN if self._actor.is_agent else Role.REVIEWER

    def _lacking(self, role: Role, scope: TokenScope) -> ActionState | None:
        sentence = hindrance(self._actor, self._role, role, scope)
        return _not_for_you(sentence) if sentence else None

    def _unless_being_applied(self) -> ActionState:
        since = timezone.now() - timedelta(seconds=PUSH_SECONDS + 5)
        pushes = Application.objects.filter(revision__change_set=self._change_set, in_doubt=False, started_at__gt=since)
        return _no(BEING_APPLIED) if pushes.exists() else ActionState(True, True)
