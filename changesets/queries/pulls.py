"""A change set's pull request, and whether the host shows what Redline knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from changesets.models import ChangeSet, CommitStatus, PullRequest
from changesets.pulls.owed import owed_on

Delivery = Literal["delivered", "waiting", "failed"]


@dataclass(frozen=True)
class Linked:
    number: int
    url: str
    state: str
    draft: bool
    from_fork: bool
    # False once it is over, or goes into another branch.
    is_followed: bool
    delivery: Delivery
    error: str


def pull_requests_of(change_sets: Sequence[ChangeSet]) -> dict[str, Linked]:
    """By change set id, for those that have one. It reads what is stored, and never asks the host."""
    rows = PullRequest.objects.filter(change_set__in=change_sets, host__removed_at=None)
    found = sorted(rows.select_related("host__environment"), key=lambda pull: (pull.is_followed, pull.number))
    latest = {pull.change_set_id or "": pull for pull in found}
    errors: dict[tuple[int, str], str] = {}
    for host in {pull.host for pull in latest.values() if not pull.settled}:
        for write in owed_on(host, [pull.head for pull in latest.values() if pull.host == host and not pull.settled]):
            if write.content and isinstance(row := write.row, CommitStatus) and row.digest != write.digest:
                errors[host.pk, row.commit] = errors.get((host.pk, row.commit)) or row.error or host.error
    return {key: _linked(pull, errors.get((pull.host_id, pull.head))) for key, pull in latest.items()}


def _linked(pull: PullRequest, owed: str | None) -> Linked:
    """`owed` is None if the statuses are delivered, and else the reason why not, if there is one."""
    error = "" if pull.settled else owed or pull.error or pull.host.listing_error
    delivery: Delivery = "failed" if error else "delivered" if owed is None else "waiting"
    return Linked(pull.number, pull.url, pull.state, pull.draft, pull.from_fork, pull.is_followed, delivery, error)
