"""A git host's API in memory, over the real repository of a `site`, for what a real host is too slow or too sound for.

Import the fixtures `site` and `forge`. `forge.settle()` does all that the workers would.
"""

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from changesets.actions import proposing, reviewing
from changesets.hosts.interface import STATUSES, Access, Host, HostError, PullRequest, Trouble
from changesets.judging import asking
from changesets.models import ChangeSet, CommitStatus, Environment, GitHost, HostLogin
from changesets.models import PullRequest as StoredPull
from changesets.pulls import calling, delivery, listing
from changesets.storage.writing import locked_everywhere
from changesets.syncing import sync
from tests.support.git import git
from tests.support.site import view

GREEN, PASSED, PENDING = ("success", "success"), ("success", "pending"), ("pending", "pending")
FAILED, REFUSED = ("failure", "pending"), ("failure", "failure")


def set_login(name, login):
    with locked_everywhere():
        HostLogin.objects.filter(login=login).delete()
        HostLogin.objects.update_or_create(user=User.objects.get(username=name), defaults={"login": login})


def read_host():
    GitHost.objects.update(next_listing_at=timezone.now())
    for host in listing.take_due():
        listing.refresh(host)


def read_git():
    for environment in Environment.objects.all():
        sync.sync(environment)


def deliver():
    for _ in range(20):
        if not (hosts := delivery.with_work()):
            return
        for host in hosts:
            delivery.deliver(host)
    raise AssertionError("Delivery does not come to rest.")


def let_pass(**time):
    """As far as deliveries can tell."""
    told = ("retry_at", "doubted_at", "sent_at")
    for model, columns in (
        (GitHost, ("paused_until", "limited_until", "removed_at")),
        (CommitStatus, told),
        (StoredPull, told),
    ):
        model.objects.update(**{column: F(column) - timedelta(**time) for column in columns})


def change_set_of(number, environment="prod"):
    return StoredPull.objects.filter(number=number, host__environment__name=environment).last().change_set


class Forge(Host):
    label = "Forge"

    def __init__(self, site):
        self.site, self.git = site, site.host
        self.pulls, self.statuses, self.comments, self.calls = {}, {}, {}, []
        # Is given each call's name and arguments before it takes effect, and may raise.
        self.before = lambda *call: None
        self.merges_by = "--no-ff"
        self._depth = len(connection.atomic_blocks)

    def attach(self, environment="prod"):
        target = Environment.objects.get(name=environment)
        return target.hosts.create(kind="gitea", url="http://git.test", project="data/shop", token="a-secret-token")

    def settle(self):
        read_git()
        read_host()
        self.site.work()
        deliver()

    @contextmanager
    def undone(self):
        """Puts the database, the refs and the host back afterwards, so that several cases share one start."""
        kept = dict(self.pulls), dict(self.statuses), dict(self.comments)
        refs = git(self.git.path, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        with transaction.atomic():
            self._depth += 1
            yield
            self._depth -= 1
            transaction.set_rollback(True)
        self.pulls, self.statuses, self.comments = kept
        self.mend()
        for ref in refs:
            git(self.git.path, "update-ref", *ref.split())

    def open(self, branch="change", files=None, author="Ann-G", fork=False, target="main", at=None):
        """With `at`, the head is that commit. Returns its number."""
        number = len(self.pulls) + 1
        facts = {"title": f"Add {branch}", "description": "Why.", "author": author, "state": "open", "draft": False}
        place = {"head_commit": "", "head_branch": branch, "from_fork": fork, "target_branch": target}
        url = f"http://git.test/data/shop/pulls/{number}"
        self.pulls[number] = PullRequest(number=number, merge_commit="", url=url, **facts, **place)
        self.move(number, at) if at else self.push(number, files or view(branch))
        return number

    def approved(self, *arguments, **more):
        number = self.open(*arguments, **more)
        self.settle()
        self.approve(number)
        return number

    def approve(self, number, environment="prod"):
        key = change_set_of(number, environment).pk
        proposing.submit(self.site.author, key)
        reviewing.approve(self.site.reviewer, key)
        deliver()

    def push(self, number, files):
        commit = self.git.push("elsewhere", files, start=self.pulls[number].head_commit or "main")
        self.git.delete("elsewhere")
        return self.move(number, commit)

    def move(self, number, commit):
        git(self.git.path, "update-ref", self.head_ref(number), commit)
        if not self.pulls[number].from_fork:
            git(self.git.path, "update-ref", f"refs/heads/{self.pulls[number].head_branch}", commit)
        self.edit(number, head_commit=commit)
        return commit

    def edit(self, number, **changes):
        self.pulls[number] = replace(self.pulls[number], **changes)

    def press_merge(self, number, how="--no-ff"):
        pull = self.pulls[number]
        git(self.git.path, "update-ref", "refs/heads/elsewhere", pull.head_commit)
        commit = self.git.merge("elsewhere", how, pull.target_branch)
        for branch in ("elsewhere", *[pull.head_branch] * (not pull.from_fork)):
            self.git.delete(branch)
        self.edit(number, state="merged", merge_commit=commit)
        return commit

    def shown(self, of):
        """The two states, of a pull request's head or of a commit."""
        return tuple(self._status(of, context)[0] for context in STATUSES)

    def said(self, of):
        return tuple(self._status(of, context)[1] for context in STATUSES)

    def state(self, number):
        return ChangeSet.objects.get(pk=change_set_of(number).pk).state

    def fail(self, kind, only=None, **more):
        def before(name, *_):
            if only in (None, name):
                raise HostError(Trouble(kind), f"Forge says {kind}.", **more)

        self.before = before

    def mend(self):
        self.before = lambda *call: None

    def close(self):
        pass

    def access(self):
        self._call("access")
        return Access(login="redline", can_write=True)

    def open_pull_requests(self, target):
        found = [each for each in self.pulls.values() if (each.state, each.target_branch) == ("open", target)]
        self._call("open_pull_requests", target)
        return found

    def pull_request(self, number):
        self._call("pull_request", number)
        if number not in self.pulls:
            raise HostError(Trouble.NOT_FOUND, "There is none.", status=404)
        return self.pulls[number]

    def head_ref(self, number):
        return f"refs/pull/{number}/head"

    def set_status(self, number, commit, context, state, sentence, link):
        self._call("set_status", commit, context, state, sentence, link)
        assert len(sentence) <= 140
        self.statuses[commit, context] = state, sentence, link

    def put_comment(self, number, body, known_id=None):
        self._call("put_comment", number, body)
        self.comments[number] = body
        return number

    def merge(self, number, head_commit, message):
        self._call("merge", number, head_commit, message)
        if self.pulls[number].head_commit != head_commit or self.shown(number) != GREEN:
            raise HostError(Trouble.REFUSED, "Forge would not merge.", status=405)
        return self.press_merge(number, self.merges_by)

    def protection(self, branch):
        raise NotImplementedError

    def _status(self, of, context):
        return self.statuses.get((self.pulls[of].head_commit if isinstance(of, int) else of, context), (None, None))

    def _call(self, *call):
        assert len(connection.atomic_blocks) == self._depth, "The host was called inside a transaction."
        self.calls.append(call)
        self.before(*call)


@pytest.fixture
def forge(site, monkeypatch):
    made = Forge(site)
    monkeypatch.setattr(calling, "connect", lambda host: made)
    monkeypatch.setattr(asking, "sleep", lambda _: (site.work(), deliver()))
    made.attach()
    set_login("author", "ann-g")
    return made
