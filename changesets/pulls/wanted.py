"""The statuses that the host should show, worked out from what is stored.

People with no account read them. So each sentence is fixed, and names no environment, person, group, file or table.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from changesets.access.lookup import change_sets_in_full
from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS, STATUSES, StatusState
from changesets.judging.status import RunStatus, standings
from changesets.models import ChangeSet, GitHost, PullRequest
from changesets.pulls.authors import Author, authors_of, is_disowned
from changesets.pulls.calling import alike
from changesets.review.approvals import approvals_of
from gates.common.words import counted

WAITING = "Redline has yet to take in this commit."
RUNNING = "The gates are running."
CLOSED = "The change set was closed in Redline. Reopen it there."
WENT_IN = "This commit's changes have gone in already. Close the pull request, or push new commits."
BLIND = "Redline cannot read the repository or its pull requests now, so it cannot tell whether its result is current."
WITHDRAWN = "Withdrawn: this commit is not the head of an open pull request that Redline follows."
MERGED = "This commit was merged. Its result does not hold for another pull request."

NOT_PASSED = "It can be submitted and approved once the gates allow it."
NOT_SUBMITTED = "Not submitted yet. Open the change set in Redline, and press Submit to ask for a review."
NEEDS = "Submitted. It needs {approvals} in Redline."
NEEDS_OWNER = "Submitted. It needs approval in Redline by an owner of what it changes."
APPROVED_EARLIER = "Its approvals count only while the gates allow it."
APPROVED = "Approved in Redline."
APPLIED = "Approved in Redline, and applied."

# GitHub's, the shortest.
LONGEST = 140
_MORE = "The change set says more."
_WORST_FIRST = ("failure", "pending", "success")
State = ChangeSet.State


@dataclass(frozen=True)
class Status:
    state: StatusState
    sentence: str
    link: str
    # The pull requests' `statuses_in`, so that a status in a new place counts as another.
    places: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wanted:
    """For one pull request, as if no other had its commit."""

    pull: PullRequest
    # By context.
    statuses: dict[str, Status]
    # None unless the statuses are of its change set's run.
    standing: RunStatus | None = None


def unsettled() -> QuerySet[PullRequest]:
    return PullRequest.objects.filter(settled=False).select_related("host__environment").defer("description")


def wanted_for(pulls: Iterable[PullRequest]) -> list[Wanted]:
    """In a fixed number of queries, and a few more for each change set that is in review."""
    pulls = list(pulls)
    change_sets = change_sets_in_full().in_bulk({pull.change_set_id for pull in pulls if pull.change_set_id})
    runs = standings(list(change_sets.values())) if change_sets else {}
    by_host: dict[GitHost, list[PullRequest]] = defaultdict(list)
    for pull in pulls:
        pull.change_set = change_sets.get(pull.change_set_id or "")
        by_host[pull.host].append(pull)
    found = []
    for host, some in by_host.items():
        authors = authors_of(host.environment, some)
        found += [_wanted(pull, authors[pull.login], runs.get(pull.change_set_id or "")) for pull in some]
    return found


def by_commit(host: GitHost, wanted: Sequence[Wanted]) -> dict[tuple[str, str], tuple[int, Status]]:
    """By commit and context: a number of this host's pull request, and what to show. No other commit may be green.

    A status belongs to its commit, so it is the worst that any open pull request with that head should have.
    """
    live = sorted((each for each in wanted if is_live(each.pull)), key=lambda each: (each.pull.number, each.pull.pk))
    sharing: dict[str, list[Wanted]] = defaultdict(list)
    for each in live:
        sharing[each.pull.head].append(each)
    own = [each for each in wanted if each.pull.host_id == host.pk and each.pull.head]
    merged = [each for each in own if each.pull.state == "merged" and each.pull.head not in sharing]
    # Another environment may be offered this very commit next, and must not find it green.
    is_shared = bool(merged) and alike(host).in_use().exclude(pk=host.pk).exists()
    found = {}
    for context in STATUSES:
        for each in merged:
            status = each.statuses[context]
            if status.state == "success" and (is_shared or host.removed_at or not each.pull.in_target):
                status = replace(status, state="pending", sentence=MERGED)
            found[each.pull.head, context] = each.pull.number, status
        for each in own:
            if is_live(each.pull):
                found[each.pull.head, context] = each.pull.number, _worst(sharing[each.pull.head], context)
    return found


def is_live(pull: PullRequest) -> bool:
    """Open, or merged so lately that its change set has yet to follow."""
    is_landing = pull.state == "merged" and not pull.ended and pull.host.removed_at is None
    return pull.is_followed or (is_landing and pull.target == pull.host.environment.branch)


def is_overdue(last_look: datetime | None) -> bool:
    return last_look is None or timezone.now() - last_look > timedelta(seconds=3 * settings.RL_SYNC_SECONDS + 60)


def withdrawn() -> Status:
    return Status("pending", WITHDRAWN, link_to(None))


def link_to(change_set: ChangeSet | None) -> str:
    return settings.RL_PUBLIC_URL.rstrip("/") + (f"/change-sets/{change_set.pk}/" if change_set else "/")


def _wanted(pull: PullRequest, author: Author, standing: RunStatus | None) -> Wanted:
    change_set = pull.change_set
    link = link_to(change_set)
    if unjudged := _unjudged(pull, author):
        return Wanted(pull, dict.fromkeys(STATUSES, Status(*unjudged, link)))
    assert change_set and standing
    statuses = {GATES_STATUS: Status(*_gates(standing), link)}
    statuses[APPROVAL_STATUS] = Status(*_approval(change_set, standing), link)
    if change_set.is_open and _is_blind(pull.host):
        doubt = Status("pending", BLIND, link)
        statuses = {context: doubt if each.state == "success" else each for context, each in statuses.items()}
    return Wanted(pull, statuses, standing)


def _unjudged(pull: PullRequest, author: Author) -> tuple[StatusState, str] | None:
    """Why no result speaks for its head."""
    change_set = pull.change_set
    if change_set is None or (change_set.state != State.APPLIED and is_disowned(pull, author)):
        return ("pending", WAITING) if author.account else ("failure", author.why_not)
    is_current = change_set.revision.head == pull.head
    if change_set.is_open:
        return None if is_current else ("pending", WAITING)
    if change_set.state == State.CLOSED and not change_set.merged:
        if pull.state == "merged":
            return "pending", MERGED
        return ("pending", WAITING) if pull.closed_it and author.account else ("failure", CLOSED)
    if not is_current:
        return ("pending", WAITING) if author.account else ("failure", author.why_not)
    # An open one could bring its changes again, after a revert. Onto the commit that applied them it brings nothing.
    is_over = pull.state == "merged" or change_set.applied_commit == change_set.environment.tip
    if change_set.state == State.APPLIED and is_over:
        return None
    return "pending", MERGED if pull.state == "merged" else WENT_IN


def _gates(standing: RunStatus) -> tuple[StatusState, str]:
    answer = standing.verdict.submit
    if not standing.verdict.settled:
        return "pending", RUNNING
    return "success" if answer.allowed else "failure", _fitted(answer.sentence)


def _approval(change_set: ChangeSet, standing: RunStatus) -> tuple[StatusState, str]:
    is_allowed = standing.verdict.settled and standing.verdict.approve.allowed
    if change_set.state == State.DRAFT:
        return "pending", NOT_SUBMITTED if is_allowed else NOT_PASSED
    if change_set.state == State.APPLIED:
        return ("success", APPLIED) if is_allowed else ("pending", MERGED)
    if not is_allowed:
        return "pending", APPROVED_EARLIER
    # Counted now: the stored state follows a change of roles or settings only when a worker gets to it.
    approvals = approvals_of(change_set)
    if approvals.is_met and change_set.state == State.APPROVED:
        return "success", APPROVED
    lacking = max(approvals.required, 1) - len(approvals.given_by)
    if lacking > 0:
        return "pending", NEEDS.format(
            approvals=counted(lacking, "more approval" if approvals.given_by else "approval")
        )
    return "pending", WAITING if approvals.is_met else NEEDS_OWNER


def _is_blind(host: GitHost) -> bool:
    """Whether the target may have moved, or a pull request have changed, unseen."""
    has_failed = bool(host.listing_error or host.environment.sync_error)
    return has_failed or is_overdue(host.listed_at) or is_overdue(host.environment.synced_at)


def _worst(sharing: Sequence[Wanted], context: str) -> Status:
    worst = min(sharing, key=lambda each: _WORST_FIRST.index(each.statuses[context].state))
    places = tuple(each.pull.statuses_in for each in sharing if each.pull.statuses_in)
    status = replace(worst.statuses[context], places=places)
    if len({each.pull.number for each in sharing}) == 1 or status.state == "success":
        return status
    return replace(status, sentence=_fitted(status.sentence, f"Shared commit. Pull request {worst.pull.number}: "))


def _fitted(text: str, lead: str = "") -> str:
    """Whole sentences are left off, and that is said: the last may be the one that tells what went unchecked."""
    if len(lead + text) <= LONGEST:
        return lead + text
    parts = [f"{part.rstrip('.')}." for part in text.split(". ")]
    while parts and len(lead + " ".join([*parts, _MORE])) > LONGEST:
        parts.pop()
    return lead + " ".join([*parts, _MORE])
