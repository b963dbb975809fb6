"""What someone may do with a change set now. Pages show these, and actions check the same ones under the lock."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from changesets.actor import Actor
from changesets.approvals import Approvals, approvals_of, is_own
from changesets.errors import Forbidden, Refused
from changesets.judging.standing import Standing, standing_of
from changesets.models import Application, ChangeSet, Environment, Role, Scope
from changesets.repository.mirror import PUSH_SECONDS
from changesets.rights import hindrance, roles_of

NOT_SUBMITTED = "This change set is a draft: it has to be submitted first."
OWN_WORK = "Neither the author nor the submitter may approve a change set."
BEING_APPLIED = "This change set is being applied. Try again in a minute."
State = ChangeSet.State


@dataclass(frozen=True)
class Offer:
    # Whether to show the button at all, and whether it is on.
    offered: bool
    allowed: bool
    sentence: str = ""
    # The refusal is for who is asking, and not for the state of the change set.
    forbidden: bool = False

    def check(self) -> None:
        if not self.allowed:
            raise (Forbidden if self.forbidden else Refused)(self.sentence)


def _no(sentence: str) -> Offer:
    return Offer(True, False, sentence)


def _not_for_you(sentence: str) -> Offer:
    return Offer(False, False, sentence, forbidden=True)


class Offers:
    def __init__(self, actor: Actor, change_set: ChangeSet) -> None:
        self._actor, self._change_set = actor, change_set
        self._role = roles_of(actor).get(change_set.environment_id)
        self._is_author = actor.user is not None and actor.user.pk == change_set.author_id

    @cached_property
    def standing(self) -> Standing:
        return standing_of(self._change_set)

    @cached_property
    def approvals(self) -> Approvals:
        return approvals_of(self._change_set)

    @property
    def submit(self) -> Offer:
        """On beside a refusal too, since pressing it asks again."""
        answer = self.standing.verdict.submit
        offered = self._change_set.state == State.DRAFT or (self.standing.verdict.settled and not answer.allowed)
        return self.barred(Role.AUTHOR, Scope.SUBMIT) or Offer(offered, True, answer.sentence)

    @property
    def approve(self) -> Offer:
        answer = self.standing.verdict.approve
        if barred := self.barred(Role.REVIEWER, Scope.REVIEW):
            return barred
        if not answer.allowed:
            return _no(answer.sentence)
        if is_own(self._change_set, self._actor.account):
            return Offer(True, False, OWN_WORK, forbidden=True)
        if self._change_set.state == State.DRAFT:
            return _no(NOT_SUBMITTED)
        if self._actor.user in self.approvals.given_by:
            return Offer(self._change_set.state != State.APPROVED, False, "You have approved this revision.")
        return Offer(self._change_set.state != State.APPROVED, True, answer.sentence)

    @property
    def request_changes(self) -> Offer:
        if barred := self.barred(Role.REVIEWER, Scope.REVIEW):
            return barred
        if self._change_set.state == State.DRAFT:
            return Offer(False, False, NOT_SUBMITTED)
        return self._unless_being_applied()

    @property
    def apply(self) -> Offer:
        answer, state = self.standing.verdict.approve, self._change_set.state
        if barred := self.barred(Role.REVIEWER, Scope.APPLY):
            return barred
        if not answer.allowed:
            return Offer(state == State.APPROVED, False, answer.sentence)
        if state == State.DRAFT:
            return Offer(False, False, "This change set is a draft: it has to be submitted and approved first.")
        if not self.approvals.is_met:
            return Offer(state == State.APPROVED, False, f"This change set is not approved. {self.approvals.sentence}")
        return Offer(True, True, answer.sentence)

    @property
    def close(self) -> Offer:
        return self.barred(self._role_to_manage, Scope.PROPOSE) or self._unless_being_applied()

    @property
    def reopen(self) -> Offer:
        if self._change_set.state != State.CLOSED:
            return Offer(False, False, "Only a closed change set can be reopened.")
        return self._lacking(self._role_to_manage, Scope.PROPOSE) or Offer(True, True)

    @property
    def describe(self) -> Offer:
        return self.barred(Role.AUTHOR if self._is_author else Role.ADMIN, Scope.PROPOSE) or Offer(True, True)

    @cached_property
    def edit(self) -> Offer:
        if barred := self.barred(Role.AUTHOR, Scope.PROPOSE):
            return barred
        # Another's edit would be judged under the author's grants, and its maker could approve it.
        if not self._is_author:
            return _not_for_you("Only the author may edit a change set's files here.")
        if Environment.objects.filter(branch=self._change_set.branch).exists():
            return Offer(False, False, "This is an environment's own branch, so it changes only by a change set.")
        return Offer(True, True)

    @property
    def comment(self) -> Offer:
        return self._lacking(Role.AUTHOR, Scope.PROPOSE) or Offer(True, True)

    def barred(self, role: Role, scope: Scope) -> Offer | None:
        """What no verdict can mend: who is asking, or that the matter is over."""
        if lacking := self._lacking(role, scope):
            return lacking
        return (
            None if self._change_set.is_open else Offer(False, False, f"This change set is {self._change_set.state}.")
        )

    @property
    def _role_to_manage(self) -> Role:
        return Role.AUTHOR if self._is_author else Role.ADMIN if self._actor.is_agent else Role.REVIEWER

    def _lacking(self, role: Role, scope: Scope) -> Offer | None:
        sentence = hindrance(self._actor, self._role, role, scope)
        return _not_for_you(sentence) if sentence else None

    def _unless_being_applied(self) -> Offer:
        since = timezone.now() - timedelta(seconds=PUSH_SECONDS + 5)
        pushes = Application.objects.filter(revision__change_set=self._change_set, in_doubt=False, started_at__gt=since)
        return _no(BEING_APPLIED) if pushes.exists() else Offer(True, True)
