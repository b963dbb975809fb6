"""Keep a change set beside each pull request: make or link it, and close and reopen it with the pull request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from changesets.access.actor import SERVER, Actor
from changesets.access.lookup import change_sets_in_full, mirror_of
from changesets.models import ChangeSet, Environment, GitHost, PullRequest
from changesets.pulls.authors import Author, authors_of, is_disowned
from changesets.repository import Commit
from changesets.repository.address import is_branch_name
from changesets.repository.mirror import MissingCommit
from changesets.review.life_cycle import add_revision, mark_closed, mark_merged_on_host, mark_reopened
from changesets.storage.writing import audit, locked, update
from changesets.syncing.merges import find_merge
from changesets.syncing.sync import observe

CLOSED = "Its pull request was closed."
RETARGETED = "Its pull request no longer goes into the environment's branch."
MERGED_OTHERWISE = "Its pull request was merged, and what went in is not this revision."
DISOWNED = "The login of its pull request's author no longer belongs to this account, or the account may not propose."
HOST_REMOVED = "It comes from a fork, and the environment no longer has that git host."


class _Repository:
    """As it is after the listing. git is asked once, and only if a pull request needs it."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self.mirror = environment, mirror_of(environment)

    @cached_property
    def heads(self) -> dict[str, str]:
        return observe(self._environment)

    @property
    def tip(self) -> str:
        return self.heads.get(self._environment.branch, "")

    def head_of(self, pull: PullRequest) -> Commit | None:
        head = self.mirror.refs([pull.ref]).get(pull.ref) if _is_apart(pull) else self.heads.get(pull.branch)
        with suppress(MissingCommit):
            if head and self.tip:
                self.mirror.fetch([head, self.tip])
                return self.mirror.commits([head])[head]
        return None


def follow(host: GitHost) -> None:
    """Acts on what is stored of its pull requests. Raises GitError and Refused."""
    pulls = list(_pulls().filter(Q(ended=False) | Q(state="open"), host=host))
    if not pulls:
        return
    environment = pulls[0].host.environment
    authors, repository = authors_of(environment, pulls), _Repository(environment)
    # What needs no git comes first, so that it is done while the repository is out of reach.
    for pull in sorted(pulls, key=lambda each: (each.is_followed, each.state == "merged", each.number)):
        if pull.is_followed:
            _keep_up(pull, authors[pull.login], repository)
        elif not pull.ended:
            _end(pull, authors[pull.login], repository)


def reword(pull: PullRequest, wording: Mapping[str, object]) -> None:
    """Under the lock, with what was edited on the host. So an edit here stands until the next one there."""
    change_set = change_sets_in_full().filter(pk=pull.change_set_id or "", state__in=ChangeSet.OPEN).first()
    if wording and change_set and authors_of(change_set.environment, [pull])[pull.login].account == change_set.author:
        update(change_set, **wording)
        audit(SERVER, "change_set.described", change_set, title=change_set.title)


def _keep_up(pull: PullRequest, author: Author, repository: _Repository) -> None:
    change_set = pull.change_set
    if change_set and change_set.is_open and not (pull.ended or pull.closed_it or is_disowned(pull, author)):
        if pull.head != change_set.revision.head:
            _ = repository.heads  # takes in the push
        return
    if change_set is None and author.account is None and not (pull.ended or _open_for(pull)):
        return
    with _locked(pull) as now:
        if now is None:
            return
        _link(now, author)
    if (now.change_set is None or not now.change_set.is_open) and author.account:
        _propose(now, author.account, repository)


def _link(pull: PullRequest, author: Author) -> None:
    was_over, earlier = pull.ended, pull.change_set
    if existing := _open_for(pull):
        if existing != earlier:
            audit(SERVER, "change_set.linked", existing, number=pull.number, url=pull.url)
            _note(pull, proposed=_is_apart(pull))
        _note(pull, change_set=existing, closed_it=False)
        if is_disowned(pull, author):
            mark_closed(SERVER, existing, DISOWNED)
            _note(pull, closed_it=True)
    elif was_over and earlier and earlier.state == ChangeSet.State.CLOSED and author.account == earlier.author:
        _note(pull, closed_it=True)
    if was_over:
        _note(pull, ended=False, settled=False)


def _propose(pull: PullRequest, account: User, repository: _Repository) -> None:
    earlier = pull.change_set
    went_in = earlier is not None and (earlier.state == ChangeSet.State.APPLIED or bool(earlier.merged))
    if earlier and (
        pull.head == earlier.revision.head if went_in else earlier.author == account and not pull.closed_it
    ):
        # Nothing new has come, or a person closed it here.
        return
    if earlier and not (went_in or pull.proposed or pull.closed_it) and pull.head == earlier.revision.head:
        # Closing another's change set holds for the commit that was refused.
        return
    head = repository.head_of(pull)
    # The listing may be older than the commit that went in.
    if head is None or (earlier and went_in and head.id == earlier.revision.head):
        return
    with _locked(pull) as now:
        if now is None or now.change_set != earlier or _open_for(now):
            return
        if authors_of(now.host.environment, [now])[now.login].account != account:
            return
        if now.change_set and now.change_set.author == account and now.change_set.state == "closed" and not went_in:
            mark_reopened(SERVER, now.change_set, head, repository.tip)
            _note(now, closed_it=False)
            return
        change_set = ChangeSet.objects.create(
            environment=now.host.environment,
            branch=_branch_of(now),
            fork_ref=now.ref if _is_apart(now) else "",
            title=now.title,
            description=now.description,
            author=account,
        )
        by = Actor(account, part="server")
        add_revision(by, change_set, head, repository.tip)
        audit(by, "change_set.proposed", change_set, title=now.title, branch=change_set.branch, head=head.id)
        audit(SERVER, "change_set.linked", change_set, number=now.number, url=now.url)
        _note(now, change_set=change_set, proposed=True, closed_it=False)


def _end(pull: PullRequest, author: Author, repository: _Repository) -> None:
    is_merged = pull.state == "merged" and pull.target == pull.host.environment.branch and not pull.host.removed_at
    merge, in_target = None, False
    if is_merged and pull.change_set:
        mirror, tip = repository.mirror, repository.tip
        if not tip or (pull.merge_commit and not mirror.is_ancestor(pull.merge_commit, tip)):
            # git is behind the host's API.
            return
        in_target = bool(pull.head) and mirror.is_ancestor(pull.head, tip)
        pull.change_set = change_sets_in_full().get(pk=pull.change_set.pk)
        if pull.change_set.is_open and pull.change_set.revision.head == pull.head:
            merge = find_merge(pull.change_set, tip)
    with _locked(pull) as now:
        if now is None:
            return
        _note(now, ended=True, in_target=in_target)
        change_set = now.change_set
        if change_set is None or not change_set.is_open:
            return
        if merge and change_set.revision.head == now.head:
            mark_merged_on_host(change_set, merge)
        elif is_merged:
            mark_closed(SERVER, change_set, MERGED_OTHERWISE)
        elif reason := _reason_to_close(now, change_set, author):
            mark_closed(SERVER, change_set, reason)
            _note(now, closed_it=True)


def _reason_to_close(pull: PullRequest, change_set: ChangeSet, author: Author) -> str:
    if pull.host.removed_at:
        return HOST_REMOVED if change_set.fork_ref else ""
    # Anyone may open and close a pull request for another's branch.
    if not pull.proposed and author.account != change_set.author:
        return ""
    if any(other.is_followed for other in _pulls().filter(change_set=change_set)):
        return ""
    return CLOSED if pull.state == "closed" else RETARGETED


@contextmanager
def _locked(pull: PullRequest) -> Iterator[PullRequest | None]:
    """As it is once the lock is held. None if a later listing has changed it, which will be followed in its turn."""
    with locked(pull.host.environment_id):
        now = _pulls().filter(pk=pull.pk, state=pull.state, head=pull.head, login=pull.login).first()
        yield now if now and now.is_followed == pull.is_followed else None


def _pulls() -> QuerySet[PullRequest]:
    related = ("host__environment", "change_set__environment", "change_set__author", "change_set__current")
    return PullRequest.objects.select_related(*related)


def _note(pull: PullRequest, **columns: object) -> None:
    for name, value in columns.items():
        setattr(pull, name, value)
    pull.save(update_fields=list(columns))


def _is_apart(pull: PullRequest) -> bool:
    """Whether its branch's name must not be looked up in the repository."""
    return pull.from_fork or not is_branch_name(pull.branch) or pull.branch == pull.target


def _branch_of(pull: PullRequest) -> str:
    return f"#{pull.number}:{pull.branch}"[:255] if _is_apart(pull) else pull.branch


def _open_for(pull: PullRequest) -> ChangeSet | None:
    same = Q(fork_ref=pull.ref) if _is_apart(pull) else Q(branch=pull.branch)
    return change_sets_in_full().filter(same, environment=pull.host.environment, state__in=ChangeSet.OPEN).first()
