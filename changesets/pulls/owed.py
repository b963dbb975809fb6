"""Where the host differs from what it should show. Nothing here writes."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from changesets.models import CommitStatus, GitHost, PullRequest
from changesets.pulls.calling import alike
from changesets.pulls.comment import Comment, comment_for, grants_shown
from changesets.pulls.wanted import Status, Wanted, by_commit, is_live, unsettled, wanted_for, withdrawn

# A write that got no clear answer may land late, on top of a newer one. So the newest is repeated, this long after it.
REPEATS = (timedelta(seconds=15), timedelta(minutes=2), timedelta(minutes=10))
# GitHub takes 1,000 statuses of one name for a commit. The last must not be a green one.
MOST_WRITES = 900
WORN_OUT = "This commit has had as many statuses as a git host takes. Push a new commit."


@dataclass(frozen=True)
class Write:
    row: CommitStatus | PullRequest
    number: int
    # None: the host has what it should, and only the row is to be brought up to date.
    content: Status | Comment | None
    # Nothing will follow it, unless a pull request comes back to it.
    is_last: bool

    @property
    def digest(self) -> str:
        return digest_of(self.content.version if isinstance(self.content, Comment) else self.content)

    @property
    def commit(self) -> str:
        """Empty for a comment."""
        return self.row.commit if isinstance(self.row, CommitStatus) else ""

    @property
    def is_green(self) -> bool:
        return isinstance(self.content, Status) and self.content.state == "success"

    @property
    def urgency(self) -> tuple[bool, int]:
        """First what takes a green back, and last what the host has failed at, which may be that write's own fault."""
        takes_back = isinstance(self.row, CommitStatus) and self.row.state == "success"
        order = 3 if isinstance(self.content, Comment) else 2 if self.is_green else 0 if takes_back else 1
        return self.row.refused == self.digest, order

    def is_due(self, host: GitHost) -> bool:
        if self.content is None or self.row.refused != self.digest:
            return True
        return all(at is None or at <= timezone.now() for at in (self.row.retry_at, host.paused_until))


def digest_of(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def owed(host: GitHost) -> list[Write]:
    """The most urgent first."""
    wanted = wanted_for(unsettled().filter(host__in=alike(host)))
    rows = host.statuses.filter(Q(settled=False) | Q(commit__in=unsettled().filter(host=host).values("head")))
    writes = [*_statuses(host, wanted, list(rows))]
    # A pull request is watched until its statuses are, since a merged one's come from it.
    open_commits = {write.commit for write in writes}
    writes += _comments(host, wanted, open_commits)
    return sorted(writes, key=lambda write: write.urgency)


def owed_on(host: GitHost, commits: Sequence[str]) -> list[Write]:
    """The statuses of these commits alone."""
    wanted = wanted_for(unsettled().filter(host__in=alike(host), head__in=commits))
    return list(_statuses(host, wanted, list(host.statuses.filter(commit__in=commits))))


def _statuses(host: GitHost, wanted: Sequence[Wanted], stored: Sequence[CommitStatus]) -> Iterator[Write]:
    shown, rows = by_commit(host, wanted), {(row.commit, row.context): row for row in stored}
    live = {each.pull.head for each in wanted if each.pull.host_id == host.pk and is_live(each.pull)}
    counts: Counter[tuple[str, str]] = Counter()
    used = CommitStatus.objects.filter(host__in=alike(host), commit__in=live)
    for commit, context, writes in used.values_list("commit", "context", "writes"):
        counts[commit, context] += writes
    for key in sorted(shown.keys() | {key for key, row in rows.items() if not row.settled}):
        row, is_last = rows.get(key), key[0] not in live
        number, status = shown[key] if key in shown else (rows[key].number, withdrawn())
        if counts[key] >= MOST_WRITES:
            status = replace(status, state="failure", sentence=WORN_OUT)
        if row is None:
            if not is_last:
                yield Write(
                    CommitStatus(host=host, commit=key[0], context=key[1], number=number), number, status, False
                )
            continue
        # What is not green may stay on a commit that is left behind, as its history.
        may_stay = is_last and status.state != "success" and row.state != "success" and row.doubted_at is None
        if not may_stay and _differs(row, digest_of(status)):
            yield Write(row, number, status, is_last)
        elif row.settled != (is_over := is_last and _next_repeat(row) is None) or row.error:
            yield Write(row, number, None, is_over)


def _comments(host: GitHost, wanted: Sequence[Wanted], open_commits: set[str]) -> Iterator[Write]:
    grants = grants_shown(host)
    # After a change of target, or of the host's row, the comment is another environment's or row's to write.
    taken = {(each.pull.host.url, each.pull.number) for each in wanted if is_live(each.pull)}
    for each in wanted:
        pull = each.pull
        if pull.host_id != host.pk:
            continue
        is_last = not is_live(pull)
        is_silent = is_last and ((host.url, pull.number) in taken or not (pull.comment_id or pull.doubted_at))
        write = Write(pull, pull.number, None if is_silent else comment_for(each, grants), is_last)
        if write.content and _differs(pull, write.digest):
            yield write
        elif is_last and pull.ended and pull.head not in open_commits and (is_silent or not _next_repeat(pull)):
            yield replace(write, content=None)
        elif pull.error:
            yield replace(write, content=None, is_last=False)


def _differs(row: CommitStatus | PullRequest, digest: str) -> bool:
    repeat = _next_repeat(row)
    return row.digest != digest or (repeat is not None and repeat <= timezone.now())


def _next_repeat(row: CommitStatus | PullRequest) -> datetime | None:
    times = [row.doubted_at + delay for delay in REPEATS] if row.doubted_at else []
    return next((at for at in times if row.sent_at is None or row.sent_at < at), None)
